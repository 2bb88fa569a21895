//! How a tool is run, and for HTTP, how arguments become a request.

use interlock_json::{Json, Object, ObjectWriter, WriteJson, pointer_token};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::command::CommandLine;
use crate::digest::Digest;
use crate::schema::Violation;

/// A contract's `run`: what a call becomes on its plugin.
#[derive(Clone, Debug)]
pub enum Run {
    /// One HTTP request.
    Http {
        /// The name of an `http` plugin.
        plugin: String,
        /// How the arguments become the request.
        route: HttpRoute,
    },
    /// One `tools/call`.
    Mcp {
        /// The name of an `mcp` plugin.
        plugin: String,
        /// The server's own name for the tool.
        tool: String,
    },
    /// One run of a program.
    Command {
        /// The name of a `command` plugin.
        plugin: String,
        /// How the arguments become the command line.
        line: CommandLine,
    },
}

/// Where each argument goes in a request: its path, its query, a header or its body.
#[derive(Clone, Debug)]
pub struct HttpRoute {
    /// The HTTP method, such as `POST`.
    pub method: String,
    /// The path, and any fixed query.
    pub(crate) target: Interpolation,
    pub(crate) headers: Vec<(String, Interpolation)>,
    /// Arguments that go in the query although the request has a body.
    pub(crate) query: Vec<String>,
    /// `None` puts every remaining argument in the query.
    pub body: Option<BodyFormat>,
    /// The one argument that is the whole body. All others are then in the query.
    pub(crate) body_from: Option<String>,
    pub(crate) styles: Vec<(String, Style)>,
    /// The names of all declared and bound arguments, if some are spread.
    pub(crate) reserved: Vec<String>,
}

/// How a request's body is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BodyFormat {
    /// `application/json`.
    Json,
    /// `application/x-www-form-urlencoded`.
    Form,
    /// `multipart/form-data`, with text parts only.
    Multipart,
    /// Only with `body_from`.
    Text,
}

/// How an array or an object is written in a query or a form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// The items, joined by this text.
    Joined(&'static str),
    /// `name[key][0]=value`.
    Deep,
    /// An object's members, as if they were arguments.
    Spread,
}

/// Text with `{argument}` in it. Even pieces are literal and odd ones are names.
#[derive(Clone, Debug)]
pub(crate) struct Interpolation(Vec<String>);

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// What may not stand in a path or query as it is.
const UNSAFE: &AsciiSet = &percent_encoding::CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'`')
    .add(b'#');

impl Run {
    /// The name of the plugin, of whichever kind.
    pub fn plugin(&self) -> &str {
        match self {
            Run::Http { plugin, .. } | Run::Mcp { plugin, .. } | Run::Command { plugin, .. } => {
                plugin
            }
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
        let in_path = self
            .target
            .names()
            .filter_map(|name| match values.get(name)? {
                Json::String(text) if matches!(text.as_str(), "" | "." | "..") => {
                    Some((name, r#"must not be empty, "." or "..""#))
                }
                Json::Null | Json::Array(_) | Json::Object(_) => {
                    Some((name, "must be a string, a number or a boolean"))
                }
                _ => None,
            });
        let in_headers = self
            .headers
            .iter()
            .flat_map(|(_, value)| value.names())
            .filter_map(|name| {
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
        // A member must not pass itself off as an argument that a check has seen, or as a bound one.
        let spread = self
            .styles
            .iter()
            .filter(|(_, style)| *style == Style::Spread)
            .filter_map(|(name, _)| {
                let is_taken = |key: &str| {
                    values.get(key).is_some()
                        || self.reserved.iter().any(|reserved| reserved == key)
                };
                values
                    .get(name)?
                    .as_object()?
                    .names()
                    .any(is_taken)
                    .then_some((
                        name.as_str(),
                        "must not have a member that is named like an argument",
                    ))
            });
        in_path
            .chain(in_headers)
            .chain(spread)
            .map(violation)
            .collect()
    }

    /// The path and query. `None` if an argument of the path is missing.
    pub fn target(&self, arguments: &Object) -> Option<String> {
        let mut target = self.target.fill(
            arguments,
            |text| utf8_percent_encode(text, UNSAFE).to_string(),
            encode,
        )?;
        let query = form(
            self.pairs(
                self.remaining(arguments)
                    .filter(|(name, _)| self.in_query(name)),
            ),
        );
        if !query.is_empty() {
            target.push(if target.contains('?') { '&' } else { '?' });
            target += &query;
        }
        Some(target)
    }

    /// A header whose argument is absent is left out.
    pub fn headers<'a>(&'a self, arguments: &'a Object) -> impl Iterator<Item = (&'a str, String)> {
        self.headers.iter().filter_map(|(name, value)| {
            Some((
                name.as_str(),
                value.fill(arguments, str::to_owned, str::to_owned)?,
            ))
        })
    }

    /// The content type and the body.
    pub fn body(&self, arguments: &Object) -> Option<(String, String)> {
        let whole = match &self.body_from {
            Some(name) => Some(arguments.get(name)?),
            None => None,
        };
        let members: Vec<_> = match whole {
            Some(whole) => whole
                .as_object()
                .map_or(&[][..], Object::members)
                .iter()
                .map(|(name, value)| (name.as_str(), value))
                .collect(),
            None => self
                .remaining(arguments)
                .filter(|(name, _)| !self.in_query(name))
                .collect(),
        };
        let (kind, body) = match (self.body?, whole) {
            (BodyFormat::Json, Some(whole)) => ("application/json", whole.to_raw().into_string()),
            (BodyFormat::Json, None) => (
                "application/json",
                ObjectWriter::new().fields(members).finish().into_string(),
            ),
            (BodyFormat::Text, whole) => {
                ("text/plain; charset=utf-8", whole?.to_plain_text().into())
            }
            (BodyFormat::Form, _) => (
                "application/x-www-form-urlencoded",
                form(self.pairs(members.into_iter())),
            ),
            (BodyFormat::Multipart, _) => return Some(multipart(self.pairs(members.into_iter()))),
        };
        Some((kind.into(), body))
    }

    fn in_query(&self, name: &str) -> bool {
        match &self.body_from {
            Some(whole) => whole != name,
            None => self.body.is_none() || self.query.iter().any(|listed| listed == name),
        }
    }

    /// Without a style, an array repeats its name and an object travels as JSON. Null is left out.
    fn pairs<'a>(
        &self,
        members: impl Iterator<Item = (&'a str, &'a Json)>,
    ) -> Vec<(String, String)> {
        let mut pairs = Vec::new();
        for (name, value) in members {
            let style = self
                .styles
                .iter()
                .find(|(styled, _)| styled == name)
                .map(|(_, style)| *style);
            add_pairs(name.into(), value, style, &mut pairs);
        }
        pairs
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

fn add_pairs(name: String, value: &Json, style: Option<Style>, pairs: &mut Vec<(String, String)>) {
    match (value, style) {
        (Json::Null, _) => {}
        (Json::Array(items), Some(Style::Joined(gap))) => {
            pairs.push((
                name,
                items
                    .iter()
                    .map(Json::to_plain_text)
                    .collect::<Vec<_>>()
                    .join(gap),
            ));
        }
        (Json::Array(items), Some(Style::Deep)) => {
            items
                .iter()
                .enumerate()
                .for_each(|(at, item)| add_pairs(format!("{name}[{at}]"), item, style, pairs));
        }
        (Json::Array(items), _) => pairs.extend(
            items
                .iter()
                .map(|item| (name.clone(), item.to_plain_text().into())),
        ),
        (Json::Object(object), Some(Style::Deep)) => {
            object
                .members()
                .iter()
                .for_each(|(key, value)| add_pairs(format!("{name}[{key}]"), value, style, pairs));
        }
        (Json::Object(object), Some(Style::Spread)) => {
            object
                .members()
                .iter()
                .for_each(|(key, value)| add_pairs(key.clone(), value, None, pairs));
        }
        _ => pairs.push((name, value.to_plain_text().into())),
    }
}

fn form(pairs: Vec<(String, String)>) -> String {
    pairs
        .iter()
        .map(|(name, value)| format!("{}={}", encode(name), encode(value)))
        .collect::<Vec<_>>()
        .join("&")
}

fn multipart(pairs: Vec<(String, String)>) -> (String, String) {
    // No text can hold its own digest.
    let boundary = Digest::of(
        &pairs
            .iter()
            .flat_map(|(name, value)| [name.as_str(), value])
            .collect::<Vec<_>>(),
    );
    let part = |(name, value): &(String, String)| {
        let name = name
            .replace('"', "%22")
            .replace('\r', "%0D")
            .replace('\n', "%0A");
        format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n"
        )
    };
    (
        format!("multipart/form-data; boundary={boundary}"),
        pairs.iter().map(part).collect::<String>() + &format!("--{boundary}--\r\n"),
    )
}
