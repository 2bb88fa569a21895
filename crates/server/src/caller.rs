//! Who is calling, by a request's path and headers.

use http::HeaderMap;
use interlock_engine::Caller;
use interlock_json::clip;

use crate::Doors;
use crate::rejection::Rejection;

impl Doors {
    pub(crate) fn caller(&self, agent: String, headers: &HeaderMap) -> Result<Caller, Rejection> {
        let generation = self.engine().generation();
        if !generation.catalog.agents.contains_key(&agent) {
            return Err(Rejection::not_found(format!(
                "There is no agent {:?}. The catalog has: {}.",
                clip(&agent, 128),
                generation.catalog.agent_names()
            )));
        }
        Ok(Caller::anonymous(label(headers, "Interlock-Tenant")?.unwrap_or(Caller::DEFAULT_TENANT), agent))
    }
}

/// A header in which a caller names something. It is never guessed at: a wrong tenant or key would
/// make a retry a new operation.
pub(crate) fn label<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, Rejection> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else { return Ok(None) };
    if values.next().is_some() {
        return Err(Rejection::bad_request(format!("The header {name} is given twice.")));
    }
    let text = std::str::from_utf8(value.as_bytes()).unwrap_or_default();
    Caller::check_label(text).map_err(|rule| Rejection::bad_request(format!("The header {name} {rule}.")))?;
    Ok(Some(text))
}
