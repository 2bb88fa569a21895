//! How arguments become an HTTP request.

use interlock_json::{Json, Object, ObjectWriter, WriteJson, pointer_token};
use percent_encoding::{AsciiSet, utf8_percent_encode};

use super::file::{content_of, files_in};
use super::interpolation::Interpolation;
use super::style::{Pair, Pairs, Style};
use crate::schema::Violation;

/// What may not stand in a path or query as it is.
const UNSAFE: &AsciiSet = &percent_encoding::CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'`')
    .add(b'#');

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
    /// A body that would have no members is not sent.
    pub(crate) is_body_optional: bool,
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
    /// `multipart/form-data`.
    Multipart,
    /// Only with `body_from`.
    Text,
}

/// The body of one request.
#[derive(Debug, PartialEq, Eq)]
pub enum RequestBody {
    /// It is ready to be sent.
    Text {
        /// Unless a header says otherwise.
        content_type: &'static str,
        /// The body.
        text: String,
    },
    /// Its parts, each with its name.
    Multipart(Vec<(String, Part)>),
}

/// A part of a multipart body.
#[derive(Debug, PartialEq, Eq)]
pub enum Part {
    /// A field.
    Text(String),
    /// A file.
    File {
        /// The part's own name, unless the call gives one.
        filename: String,
        /// If the call gives one.
        content_type: Option<String>,
        /// What it holds.
        content: Vec<u8>,
    },
}

type Members<'a> = Vec<(&'a str, &'a Json)>;

impl HttpRoute {
    /// The methods that a route may have.
    pub const METHODS: [&str; 8] = [
        "GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "QUERY",
    ];

    /// Whether a route with this method has a JSON body, unless it says otherwise.
    pub fn usually_has_body(method: &str) -> bool {
        matches!(method, "POST" | "PUT" | "PATCH" | "QUERY")
    }

    /// Values that would make the request go elsewhere, or that no request can carry.
    pub(crate) fn violations(&self, values: &Object) -> Vec<Violation> {
        let mut violations = Vec::new();
        let mut note = |pointer: String, problem: Option<&str>| {
            violations.extend(problem.map(|message| Violation {
                pointer,
                message: message.into(),
            }));
        };
        for name in self.target.names() {
            if let Some(problem) = values.get(name).and_then(problem_in_path) {
                note(pointer_token(name), Some(problem));
            }
        }
        for name in self.headers.iter().flat_map(|(_, value)| value.names()) {
            let text = values.get(name).map(|value| self.in_header(name, value));
            note(pointer_token(name), text.and_then(problem_in_header));
        }

        let whole = self.body_from.as_ref().and_then(|name| values.get(name));
        for (name, style) in &self.styles {
            if let Some(value) = values.get(name) {
                note(pointer_token(name), self.problem_of(*style, value, values));
                note(
                    pointer_token(name),
                    self.problem_of_items(name, *style, value),
                );
            }
            if let (Some(member), Some(body), Style::File) = (
                whole.and_then(|whole| whole.get(name)),
                &self.body_from,
                style,
            ) {
                let pointer = pointer_token(body) + &pointer_token(name);
                note(pointer, self.problem_of(*style, member, values));
            }
        }
        violations
    }

    /// Only a comma in a URL or a form can be escaped so that it differs from a separator.
    fn problem_of_items(&self, name: &str, style: Style, list: &Json) -> Option<&'static str> {
        let Style::Joined(gap) = style else {
            return None;
        };
        let mut in_headers = self.headers.iter().flat_map(|(_, value)| value.names());
        let is_in_url = self.in_query(name) || self.target.names().any(|used| used == name);
        let is_escaped =
            !in_headers.any(|used| used == name) && (is_in_url || !self.is_multipart());
        let would_split = list
            .as_array()?
            .iter()
            .any(|item| item.to_plain_text().contains(gap));
        (would_split && !(gap == "," && is_escaped))
            .then_some("must not have an item that holds the list's separator")
    }

    fn problem_of(&self, style: Style, value: &Json, values: &Object) -> Option<&'static str> {
        // A member must not pass itself off as an argument that a check has seen, or as a bound one.
        let is_taken =
            |key: &str| values.get(key).is_some() || self.reserved.iter().any(|name| name == key);
        let is_no_file = |file| content_of(file).is_none();
        match style {
            Style::Spread if value.as_object()?.names().any(is_taken) => {
                Some("must not have a member that is named like an argument")
            }
            Style::File if files_in(value).iter().any(is_no_file) => {
                Some("must be a file's text, or an object with either `text` or padded `base64`")
            }
            _ => None,
        }
    }

    /// The path and query. `None` if an argument of the path is missing.
    pub fn target(&self, arguments: &Object) -> Option<String> {
        let mut target = self.target.fill(
            arguments,
            |text| utf8_percent_encode(text, UNSAFE).to_string(),
            |name, value| {
                let gap = self.gap_of(name).unwrap_or(",");
                Pair::of(String::new(), value, gap).escaped_value()
            },
        )?;
        let mut in_query = self.remaining(arguments);
        in_query.retain(|(name, _)| self.in_query(name));
        // To a read, an empty list is no filter.
        let sends_empty = !matches!(self.method.as_str(), "GET" | "HEAD");
        let query = self.pairs(&in_query, sends_empty).escaped();
        if !query.is_empty() {
            target.push(if target.contains('?') { '&' } else { '?' });
            target += &query;
        }
        Some(target)
    }

    /// A header whose argument is absent is left out.
    pub fn headers<'a>(&'a self, arguments: &'a Object) -> impl Iterator<Item = (&'a str, String)> {
        self.headers.iter().filter_map(|(header, value)| {
            let write = |name: &str, value: &Json| self.in_header(name, value);
            Some((
                header.as_str(),
                value.fill(arguments, str::to_owned, write)?,
            ))
        })
    }

    /// Whether its body has parts.
    pub fn is_multipart(&self) -> bool {
        self.body == Some(BodyFormat::Multipart)
    }

    /// `None` if none is to be sent.
    pub fn body(&self, arguments: &Object) -> Option<RequestBody> {
        let format = self.body?;
        let whole = match &self.body_from {
            Some(name) => Some(arguments.get(name)?),
            None => None,
        };
        let members = match whole {
            Some(whole) => members_of(whole.as_object().map_or(&[][..], Object::members)),
            None => {
                let mut members = self.remaining(arguments);
                members.retain(|(name, _)| !self.in_query(name));
                if members.is_empty() && self.is_body_optional {
                    return None;
                }
                members
            }
        };
        let (content_type, text) = match (format, whole) {
            (BodyFormat::Json, Some(whole)) => ("application/json", whole.to_raw().into_string()),
            (BodyFormat::Json, None) => {
                let object = ObjectWriter::new().fields(members).finish();
                ("application/json", object.into_string())
            }
            (BodyFormat::Text, _) => ("text/plain; charset=utf-8", whole?.to_plain_text().into()),
            (BodyFormat::Form, _) => {
                let form = self.pairs(&members, true).escaped();
                ("application/x-www-form-urlencoded", form)
            }
            (BodyFormat::Multipart, _) => {
                return Some(RequestBody::Multipart(self.parts(&members)));
            }
        };
        Some(RequestBody::Text { content_type, text })
    }

    fn parts(&self, members: &Members) -> Vec<(String, Part)> {
        let mut parts = Vec::new();
        for &(name, value) in members {
            if self.style_of(name) == Some(Style::File) {
                let files = files_in(value)
                    .iter()
                    .filter_map(|file| file_part(name, file));
                parts.extend(files.map(|file| (name.to_owned(), file)));
                continue;
            }
            for pair in self.pairs(&vec![(name, value)], true).all {
                let text = Part::Text(pair.value());
                parts.push((pair.name, text));
            }
        }
        parts
    }

    fn pairs(&self, members: &Members, sends_empty: bool) -> Pairs {
        let mut pairs = Pairs {
            all: Vec::new(),
            sends_empty,
        };
        for &(name, value) in members {
            pairs.add(name.into(), value, self.style_of(name));
        }
        pairs
    }

    fn in_header(&self, name: &str, value: &Json) -> String {
        match self.gap_of(name) {
            Some(gap) => Pair::of(String::new(), value, gap).value(),
            None => value.to_plain_text().into(),
        }
    }

    fn style_of(&self, name: &str) -> Option<Style> {
        let found = self.styles.iter().find(|(styled, _)| styled == name);
        found.map(|(_, style)| *style)
    }

    fn gap_of(&self, name: &str) -> Option<&'static str> {
        match self.style_of(name)? {
            Style::Joined(gap) => Some(gap),
            _ => None,
        }
    }

    fn in_query(&self, name: &str) -> bool {
        match &self.body_from {
            Some(whole) => whole != name,
            None => self.body.is_none() || self.query.iter().any(|listed| listed == name),
        }
    }

    /// The arguments that stand neither in the path nor in a header.
    fn remaining<'a>(&self, arguments: &'a Object) -> Members<'a> {
        let is_placed = |name: &str| {
            let in_headers = self.headers.iter().flat_map(|(_, value)| value.names());
            self.target
                .names()
                .chain(in_headers)
                .any(|used| used == name)
        };
        let all = arguments.members().iter();
        let remaining = all.filter(|(name, _)| !is_placed(name));
        remaining
            .map(|(name, value)| (name.as_str(), value))
            .collect()
    }
}

fn members_of(object: &[(String, Json)]) -> Members<'_> {
    let members = object.iter().map(|(name, value)| (name.as_str(), value));
    members.collect()
}

fn file_part(name: &str, file: &Json) -> Option<Part> {
    let filename = file.text("filename").filter(|given| !given.is_empty());
    Some(Part::File {
        filename: filename.unwrap_or(name).into(),
        content_type: file.text("content_type").map(String::from),
        content: content_of(file)?,
    })
}

fn problem_in_path(value: &Json) -> Option<&'static str> {
    match value {
        Json::String(text) if matches!(text.as_str(), "" | "." | "..") => {
            Some(r#"must not be empty, "." or "..""#)
        }
        Json::Array(items) if items.is_empty() => Some("must not be empty"),
        Json::Array(items) if items.iter().all(|item| item.as_array().is_none()) => {
            items.iter().find_map(problem_in_path)
        }
        Json::Null | Json::Array(_) | Json::Object(_) => {
            Some("must be a string, a number, a boolean or a list of those")
        }
        _ => None,
    }
}

fn problem_in_header(text: String) -> Option<&'static str> {
    let is_changed_by_http = text.contains(char::is_control) || text.trim_ascii() != text;
    is_changed_by_http
        .then_some("must not hold a line break or control character, or start or end with a space")
}
