//! The fields of a request's JSON body.

use std::time::Duration;

use interlock_contract::parse_duration;
use interlock_json::{Members, clip};

use crate::rejection::Rejection;

/// A JSON body whose fields are ours. One that is not known is refused: a misspelt `stop_reason`
/// must not vanish.
pub(crate) struct Fields<'a>(pub Members<'a>);

impl<'a> Fields<'a> {
    pub fn parse(body: &'a str, known: &[&str]) -> Result<Self, Rejection> {
        let body = if body.trim().is_empty() { "{}" } else { body };
        let members = Members::parse(body).map_err(|reason| {
            Rejection::bad_request(format!("The body is not one JSON object: {reason}."))
        })?;
        let unknown = members
            .iter()
            .map(|(name, _)| name)
            .find(|name| !known.contains(name));
        match unknown.map(|name| clip(name, 64).into_owned()) {
            Some(name) => Err(Rejection::bad_request(format!(
                "The body has no field {name:?}. Its fields are: {}.",
                known.join(", ")
            ))),
            None => Ok(Fields(members)),
        }
    }

    pub fn string(&self, name: &str) -> Result<Option<String>, Rejection> {
        let text = |value: interlock_json::Raw| {
            value
                .string()
                .map(String::from)
                .ok_or_else(|| Rejection::bad_request(format!("{name} must be a string.")))
        };
        self.0.given(name).map(text).transpose()
    }

    pub fn boolean(&self, name: &str) -> Result<Option<bool>, Rejection> {
        let unfit = |_| Rejection::bad_request(format!("{name} must be true or false."));
        let given = self.0.given(name);
        given
            .map(|value| value.text().parse().map_err(unfit))
            .transpose()
    }

    pub fn required_string(&self, name: &str) -> Result<String, Rejection> {
        self.string(name)?
            .ok_or_else(|| Rejection::bad_request(format!("The body lacks {name}.")))
    }
}

/// The `wait` of a query.
pub(crate) fn wait_of(given: Option<&str>) -> Result<Duration, Rejection> {
    const LONGEST: Duration = Duration::from_secs(60);
    match given.map_or(Some(Duration::ZERO), parse_duration) {
        Some(wait) => Ok(wait.min(LONGEST)),
        None => Err(Rejection::bad_request(
            "wait must be a duration such as 10s.",
        )),
    }
}
