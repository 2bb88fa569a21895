//! Who is calling, by a request's path and headers.

use http::HeaderMap;
use interlock_engine::{Caller, RunName};
use interlock_json::clip;

use crate::Doors;
use crate::rejection::Rejection;

pub(crate) const RUN_HEADER: &str = "Interlock-Run";
const TENANT_HEADER: &str = "Interlock-Tenant";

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
        let is_ours =
            |name: &str| [RUN_HEADER, TENANT_HEADER].iter().any(|ours| ours.eq_ignore_ascii_case(name));
        if let Some(name) =
            headers.keys().find(|name| name.as_str().starts_with("interlock-") && !is_ours(name.as_str()))
        {
            return Err(Rejection::bad_request(format!(
                "There is no header {name}. Ours are {TENANT_HEADER} and {RUN_HEADER}."
            )));
        }
        Ok(Caller::anonymous(label(headers, TENANT_HEADER)?.unwrap_or(Caller::DEFAULT_TENANT), agent))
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

/// The run that a request names in its body or, failing that, in its header.
pub(crate) fn named_run(in_body: Option<String>, in_header: Option<&str>) -> Result<Option<RunName>, String> {
    in_body.or(in_header.map(String::from)).map(|id| run_id(id).map(RunName::Named)).transpose()
}

pub(crate) fn run_id(id: String) -> Result<String, String> {
    Caller::check_label(&id).map(|()| id).map_err(|rule| format!("A run's id {rule}."))
}
