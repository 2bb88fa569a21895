//! The HTTP headers in which a modern request repeats parts of its body.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderName, HeaderValue};
use interlock_json::{Json, Raw};

use crate::message::RpcError;

/// The revision that a request speaks.
pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
/// Names a legacy session.
pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
/// Repeats the request's method.
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
/// Repeats the name of the tool or prompt, or the URI of the resource.
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");

/// The member of a request's params that `Mcp-Name` repeats.
pub(crate) fn named_by(method: &str) -> Option<&'static str> {
    match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => None,
    }
}

/// The arguments that a tool's schema marks with `x-mcp-header`, each with its path.
#[derive(Clone, Debug, Default)]
pub struct MirroredArguments(Vec<(HeaderName, Vec<String>)>);

impl MirroredArguments {
    /// Finds the marks in a tool's input schema, through nested `properties`.
    pub fn of(schema: &Json) -> Self {
        let mut found = MirroredArguments::default();
        found.collect(schema, &mut Vec::new());
        found
    }

    fn collect(&mut self, schema: &Json, path: &mut Vec<String>) {
        for (name, property) in schema
            .get("properties")
            .and_then(Json::as_object)
            .map_or(&[][..], |all| all.members())
        {
            path.push(name.clone());
            let header = property
                .get("x-mcp-header")
                .and_then(Json::as_str)
                .and_then(|name| format!("mcp-param-{name}").parse().ok());
            self.0.extend(header.map(|header| (header, path.clone())));
            self.collect(property, path);
            path.pop();
        }
    }

    /// Each header with the text that it must carry, or `None` where it must be absent.
    fn expected<'a>(
        &'a self,
        arguments: Option<Raw<'a>>,
    ) -> impl Iterator<Item = (&'a HeaderName, Option<String>)> {
        self.0.iter().map(move |(header, path)| {
            let value = arguments
                .and_then(|root| path.iter().try_fold(root, |value, name| value.get(name)));
            let text = value
                .and_then(|value| value.parse().ok())
                .and_then(|value| match &value {
                    Json::Number(number) => Some(
                        number
                            .as_i64()
                            .map_or_else(|| number.as_str().into(), |whole| whole.to_string()),
                    ),
                    Json::String(_) | Json::Bool(_) => Some(value.to_plain_text().into_owned()),
                    _ => None,
                });
            (header, text)
        })
    }

    /// An `Mcp-Param-` header for each marked argument that is a string, a number or a boolean.
    pub fn headers(&self, arguments: Raw<'_>) -> HeaderMap {
        self.expected(Some(arguments))
            .filter_map(|(header, text)| Some((header.clone(), encode(&text?))))
            .collect()
    }

    /// Fails unless each marked argument and its header agree, or both are absent.
    pub fn verify(&self, arguments: Option<Raw<'_>>, headers: &HeaderMap) -> Result<(), RpcError> {
        self.expected(arguments)
            .try_for_each(|(header, text)| verify_one(headers, header, text.as_deref()))
    }
}

/// Fails unless the header says what the body says.
pub(crate) fn verify_one(
    headers: &HeaderMap,
    name: &HeaderName,
    expected: Option<&str>,
) -> Result<(), RpcError> {
    let mut values = headers.get_all(name).iter().map(decode);
    match (values.next(), values.next(), expected) {
        (None, _, None) => Ok(()),
        (Some(Some(found)), None, Some(expected)) if found == expected => Ok(()),
        (None, ..) => Err(RpcError::new(
            RpcError::HEADER_MISMATCH,
            format!("The header {name} is missing."),
        )),
        _ => Err(RpcError::new(
            RpcError::HEADER_MISMATCH,
            format!("The header {name} does not match the body."),
        )),
    }
}

/// Any text as a header's value: as it is if it would survive, and as `=?base64?…?=` if not.
pub fn encode(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && wrapped(text).is_none();
    let value = if is_plain {
        text.into()
    } else {
        format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
    };
    HeaderValue::try_from(value).unwrap_or(HeaderValue::from_static(""))
}

fn decode(value: &HeaderValue) -> Option<String> {
    let text = value.to_str().ok()?;
    match wrapped(text) {
        Some(encoded) => String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok(),
        None => Some(text.into()),
    }
}

fn wrapped(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_a_header() {
        for text in [
            "plain",
            " padded ",
            "línea\r\nX-Evil: 1",
            "=?base64?YQ==?=",
            "",
        ] {
            assert_eq!(decode(&encode(text)).as_deref(), Some(text));
        }
    }

    #[test]
    fn mirrored_arguments_are_sent_and_checked() {
        let schema = r#"{"properties":{"to":{"properties":{"region":{"x-mcp-header":"Region"}}},"n":{"x-mcp-header":"N"}}}"#;
        let mirrored = MirroredArguments::of(&Raw::new(schema).unwrap().parse().unwrap());
        let [eu, us] = [
            r#"{"to":{"region":"eu"},"n":null}"#,
            r#"{"to":{"region":"us"}}"#,
        ]
        .map(|text| Raw::new(text).unwrap());
        let headers = mirrored.headers(eu);
        assert_eq!(
            (headers.len(), &headers["mcp-param-region"]),
            (1, &HeaderValue::from_static("eu"))
        );
        assert!(mirrored.verify(Some(eu), &headers).is_ok());
        assert_eq!(
            mirrored.verify(Some(us), &headers).unwrap_err().code,
            RpcError::HEADER_MISMATCH
        );
    }
}
