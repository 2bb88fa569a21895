//! The fields of a request's JSON body.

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

    pub fn required_string(&self, name: &str) -> Result<String, Rejection> {
        self.string(name)?
            .ok_or_else(|| Rejection::bad_request(format!("The body lacks {name}.")))
    }
}
