//! The names that a request gives in its headers or its body.

use http::HeaderMap;
use interlock_engine::{Caller, RunName};

use crate::rejection::Rejection;

pub(crate) const RUN_HEADER: &str = "Interlock-Run";

/// A header in which a caller names something. It is never guessed at: a wrong tenant or key would
/// make a retry a new operation.
pub(crate) fn label<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, Rejection> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else {
        return Ok(None);
    };
    if values.next().is_some() {
        return Err(Rejection::bad_request(format!(
            "The header {name} is given twice."
        )));
    }
    let text = std::str::from_utf8(value.as_bytes()).unwrap_or_default();
    Caller::check_label(text)
        .map_err(|rule| Rejection::bad_request(format!("The header {name} {rule}.")))?;
    Ok(Some(text))
}

/// The run that a request names in its body or, failing that, in its header.
pub(crate) fn named_run(
    in_body: Option<String>,
    in_header: Option<&str>,
) -> Result<Option<RunName>, String> {
    in_body
        .or(in_header.map(String::from))
        .map(|id| run_id(id).map(RunName::Named))
        .transpose()
}

pub(crate) fn run_id(id: String) -> Result<String, String> {
    Caller::check_label(&id)
        .map(|()| id)
        .map_err(|rule| format!("A run's id {rule}."))
}
