//! Arrays and objects as the names and values of a query or a form.

use interlock_json::Json;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// How an argument is written where it cannot be JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// The items, joined by this text.
    Joined(&'static str),
    /// `name[key][0]=value`.
    Deep,
    /// An object's members, as if they were arguments.
    Spread,
    /// A file in a multipart body.
    File,
}

/// One name and value. A list keeps its items apart until they are escaped.
pub(super) struct Pair {
    pub name: String,
    items: Vec<String>,
    gap: &'static str,
}

/// Gathers the pairs of some arguments.
pub(super) struct Pairs {
    pub all: Vec<Pair>,
    /// Whether an empty list is sent, as an empty value. Left out, it would clear nothing.
    pub sends_empty: bool,
}

impl Pair {
    pub fn of(name: String, value: &Json, gap: &'static str) -> Self {
        let text = |item: &Json| item.to_plain_text().into_owned();
        let items = match value {
            Json::Array(items) => items.iter().map(text).collect(),
            other => vec![text(other)],
        };
        Pair { name, items, gap }
    }

    fn single(name: String, text: String) -> Self {
        Pair {
            name,
            items: vec![text],
            gap: "",
        }
    }

    pub fn value(&self) -> String {
        self.items.join(self.gap)
    }

    /// A comma between items stays, so that it can be told from one inside an item.
    pub fn escaped_value(&self) -> String {
        let items: Vec<_> = self.items.iter().map(|item| escape(item)).collect();
        match self.gap {
            "," => items.join(","),
            other => items.join(&escape(other)),
        }
    }
}

impl Pairs {
    /// Without a style, an array repeats its name and an object travels as JSON. Null is left out.
    pub fn add(&mut self, name: String, value: &Json, style: Option<Style>) {
        let is_empty = match (value, style) {
            (Json::Array(items), _) => items.is_empty(),
            (Json::Object(object), Some(Style::Deep)) => object.is_empty(),
            _ => false,
        };
        match (value, style) {
            (Json::Null, _) => {}
            (Json::Array(_), Some(Style::Joined(gap))) => self.all.push(Pair::of(name, value, gap)),
            _ if is_empty && self.sends_empty => self.all.push(Pair::single(name, String::new())),
            (Json::Array(items), Some(Style::Deep)) => {
                for (at, item) in items.iter().enumerate() {
                    self.add(format!("{name}[{at}]"), item, style);
                }
            }
            (Json::Array(items), _) => {
                for item in items {
                    self.all
                        .push(Pair::single(name.clone(), item.to_plain_text().into()));
                }
            }
            (Json::Object(object), Some(Style::Deep)) => {
                for (key, member) in object.members() {
                    self.add(format!("{name}[{key}]"), member, style);
                }
            }
            (Json::Object(object), Some(Style::Spread)) => {
                for (key, member) in object.members() {
                    self.add(key.clone(), member, None);
                }
            }
            _ => self
                .all
                .push(Pair::single(name, value.to_plain_text().into())),
        }
    }

    /// As a query, or the body of a form.
    pub fn escaped(&self) -> String {
        let write = |pair: &Pair| format!("{}={}", escape(&pair.name), pair.escaped_value());
        self.all.iter().map(write).collect::<Vec<_>>().join("&")
    }
}

fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
