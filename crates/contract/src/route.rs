//! How a tool is run, and for HTTP, how arguments become a request.

use interlock_json::{Json, Object, ObjectWriter, pointer_token};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Violation;

#[derive(Clone, Debug)]
pub enum Run {
    Http { plugin: String, route: HttpRoute },
    Mcp { plugin: String, tool: String },
    Command { plugin: String, line: crate::CommandLine },
}

#[derive(Clone, Debug)]
pub struct HttpRoute {
    pub method: String,
    /// The path, and any fixed query.
    pub(crate) target: Interpolation,
    pub(crate) headers: Vec<(String, Interpolation)>,
    /// Arguments that go in the query although the request has a body.
    pub(crate) query: Vec<String>,
    /// `None` puts every remaining argument in the query.
    pub body: Option<BodyFormat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyFormat {
    Json,
    Form,
}

/// Text with `{argument}` in it. Even pieces are literal and odd ones are names.
#[derive(Clone, Debug)]
pub(crate) struct Interpolation(Vec<String>);

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// What may not stand in a path or query as it is.
const UNSAFE: &AsciiSet =
    &percent_encoding::CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'#');

impl Run {
    pub fn plugin(&self) -> &str {
        match self {
            Run::Http { plugin, .. } | Run::Mcp { plugin, .. } | Run::Command { plugin, .. } => plugin,
        }
    }
}

impl Interpolation {
    /// `None` if the braces do not pair.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let braces: String = text.matches(['{', '}']).collect();
        let paired = braces == "{}".repeat(braces.len() / 2);
        paired.then(|| Interpolation(text.split(['{', '}']).map(String::from).collect()))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().skip(1).step_by(2).map(String::as_str)
    }

    /// `None` if an argument is absent or null.
    fn fill(
        &self,
        arguments: &Object,
        literal: fn(&str) -> String,
        value: fn(&str) -> String,
    ) -> Option<String> {
        let piece = |(index, piece): (usize, &String)| match index % 2 {
            0 => Some(literal(piece)),
            _ => arguments
                .get(piece)
                .filter(|found| **found != Json::Null)
                .map(|found| value(&found.to_plain_text())),
        };
        self.0.iter().enumerate().map(piece).collect()
    }
}

impl HttpRoute {
    /// Values that would make the request go elsewhere, or that no request can carry.
    pub(crate) fn violations(&self, values: &Object) -> Vec<Violation> {
        let in_path = self.target.names().filter_map(|name| match values.get(name)? {
            Json::String(text) if matches!(text.as_str(), "" | "." | "..") => {
                Some((name, r#"must not be empty, "." or "..""#))
            }
            Json::Null | Json::Array(_) | Json::Object(_) => {
                Some((name, "must be a string, a number or a boolean"))
            }
            _ => None,
        });
        let in_headers = self.headers.iter().flat_map(|(_, value)| value.names()).filter_map(|name| {
            let text = values.get(name)?.to_plain_text();
            let changed_by_http = text.contains(char::is_control) || text.trim_ascii() != text;
            changed_by_http.then_some((
                name,
                "must not hold a line break or control character, or start or end with a space",
            ))
        });
        let violation = |(name, message): (&str, &str)| Violation {
            pointer: pointer_token(name),
            message: message.into(),
        };
        in_path.chain(in_headers).map(violation).collect()
    }

    /// The path and query. `None` if an argument of the path is missing.
    pub fn target(&self, arguments: &Object) -> Option<String> {
        let mut target =
            self.target.fill(arguments, |text| utf8_percent_encode(text, UNSAFE).to_string(), encode)?;
        let query = form(self.remaining(arguments).filter(|(name, _)| self.in_query(name)));
        if !query.is_empty() {
            target.push(if target.contains('?') { '&' } else { '?' });
            target += &query;
        }
        Some(target)
    }

    /// A header whose argument is absent is left out.
    pub fn headers<'a>(&'a self, arguments: &'a Object) -> impl Iterator<Item = (&'a str, String)> {
        self.headers.iter().filter_map(|(name, value)| {
            Some((name.as_str(), value.fill(arguments, str::to_owned, str::to_owned)?))
        })
    }

    /// The content type and the body.
    pub fn body(&self, arguments: &Object) -> Option<(&'static str, String)> {
        let members = self.remaining(arguments).filter(|(name, _)| !self.in_query(name));
        Some(match self.body? {
            BodyFormat::Json => {
                ("application/json", ObjectWriter::new().fields(members).finish().into_string())
            }
            BodyFormat::Form => ("application/x-www-form-urlencoded", form(members)),
        })
    }

    fn in_query(&self, name: &str) -> bool {
        self.body.is_none() || self.query.iter().any(|listed| listed == name)
    }

    fn remaining<'a>(&'a self, arguments: &'a Object) -> impl Iterator<Item = (&'a str, &'a Json)> {
        let placed = |name: &str| {
            self.target
                .names()
                .chain(self.headers.iter().flat_map(|(_, value)| value.names()))
                .any(|used| used == name)
        };
        arguments
            .members()
            .iter()
            .map(|(name, value)| (name.as_str(), value))
            .filter(move |(name, _)| !placed(name))
    }
}

fn encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// An array repeats its name, an object travels as JSON, and null is left out.
fn form<'a>(members: impl Iterator<Item = (&'a str, &'a Json)>) -> String {
    let pairs = members.filter(|(_, value)| **value != Json::Null).flat_map(|(name, value)| {
        let values = value.as_array().unwrap_or(std::slice::from_ref(value));
        values.iter().map(move |value| format!("{}={}", encode(name), encode(&value.to_plain_text())))
    });
    pairs.collect::<Vec<_>>().join("&")
}
