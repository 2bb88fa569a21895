//! Writing JSON, with raw parts copied as they are.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

use crate::raw::{Members, Raw, RawJson};
use crate::split::first_special;
use crate::value::{Json, Object};

/// A value that can append itself to JSON text. What it appends never holds a line break.
pub trait WriteJson {
    /// Appends exactly one JSON value.
    fn write_json(&self, out: &mut String);

    /// The value as a text of its own.
    fn to_raw(&self) -> RawJson {
        let mut out = String::with_capacity(96);
        self.write_json(&mut out);
        RawJson(Arc::new(out))
    }
}

/// Builds an object's text, member by member.
#[derive(Clone, Default)]
#[must_use]
pub struct ObjectWriter(String);

impl ObjectWriter {
    /// An object with no member yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a member. Nothing checks that its name is new.
    pub fn field(mut self, name: &str, value: impl WriteJson) -> Self {
        if self.is_empty() {
            self.0.reserve(448);
        }
        self.0.push(if self.is_empty() { '{' } else { ',' });
        name.write_json(&mut self.0);
        self.0.push(':');
        value.write_json(&mut self.0);
        self
    }

    /// Appends a member if there is a value. Given `None`, [`ObjectWriter::field`] would write `null`.
    pub fn optional(self, name: &str, value: Option<impl WriteJson>) -> Self {
        match value {
            Some(value) => self.field(name, value),
            None => self,
        }
    }

    /// Appends each member in turn.
    pub fn fields<'a, V: WriteJson>(self, members: impl IntoIterator<Item = (&'a str, V)>) -> Self {
        members
            .into_iter()
            .fold(self, |writer, (name, value)| writer.field(name, value))
    }

    /// Whether no member has been appended.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Closes the object, and gives its text.
    pub fn finish(mut self) -> RawJson {
        self.0.push_str(if self.is_empty() { "{}" } else { "}" });
        RawJson(Arc::new(self.0))
    }
}

impl WriteJson for ObjectWriter {
    fn write_json(&self, out: &mut String) {
        out.push_str(&self.0);
        out.push_str(if self.is_empty() { "{}" } else { "}" });
    }
}

impl WriteJson for str {
    fn write_json(&self, out: &mut String) {
        out.reserve(self.len() + 2);
        out.push('"');
        let mut rest = self;
        while let Some(index) = first_special(rest.as_bytes()) {
            out.push_str(&rest[..index]);
            match rest.as_bytes()[index] {
                b'"' => out.push_str("\\\""),
                b'\\' => out.push_str("\\\\"),
                b'\n' => out.push_str("\\n"),
                b'\r' => out.push_str("\\r"),
                b'\t' => out.push_str("\\t"),
                byte => out.push_str(&format!("\\u{byte:04x}")),
            }
            rest = &rest[index + 1..];
        }
        out.push_str(rest);
        out.push('"');
    }
}

impl WriteJson for Raw<'_> {
    fn write_json(&self, out: &mut String) {
        self.append_on_one_line(out);
    }
}

impl WriteJson for RawJson {
    fn write_json(&self, out: &mut String) {
        out.push_str(&self.0);
    }
}

impl WriteJson for Json {
    fn write_json(&self, out: &mut String) {
        match self {
            Json::Null => out.push_str("null"),
            Json::Bool(value) => value.write_json(out),
            Json::Number(number) => out.push_str(number.as_str()),
            Json::String(text) => text.write_json(out),
            Json::Array(items) => items.write_json(out),
            Json::Object(object) => object.write_json(out),
        }
    }
}

impl WriteJson for Object {
    fn write_json(&self, out: &mut String) {
        write_joined(out, ['{', '}'], self.members(), |out, (name, value)| {
            name.write_json(out);
            out.push(':');
            value.write_json(out);
        });
    }
}

impl<T: WriteJson> WriteJson for [T] {
    fn write_json(&self, out: &mut String) {
        write_joined(out, ['[', ']'], self, |out, item| item.write_json(out));
    }
}

impl<T: WriteJson> WriteJson for Option<T> {
    fn write_json(&self, out: &mut String) {
        match self {
            Some(value) => value.write_json(out),
            None => out.push_str("null"),
        }
    }
}

impl<T: WriteJson> WriteJson for Vec<T> {
    fn write_json(&self, out: &mut String) {
        self.as_slice().write_json(out);
    }
}

impl<T: WriteJson + ?Sized> WriteJson for &T {
    fn write_json(&self, out: &mut String) {
        (**self).write_json(out);
    }
}

macro_rules! write_as {
    (text: $($kind:ty),*) => {$(
        impl WriteJson for $kind {
            fn write_json(&self, out: &mut String) {
                str::write_json(self, out);
            }
        }
    )*};
    (display: $($kind:ty),*) => {$(
        impl WriteJson for $kind {
            fn write_json(&self, out: &mut String) {
                write!(out, "{self}").ok();
            }
        }
    )*};
}
write_as!(text: String, Cow<'_, str>);
write_as!(display: bool, i32, i64, u16, u32, u64, usize);

fn write_joined<T>(
    out: &mut String,
    brackets: [char; 2],
    items: &[T],
    write: impl Fn(&mut String, &T),
) {
    out.push(brackets[0]);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push(',');
        }
        write(out, item);
    }
    out.push(brackets[1]);
}

impl Members<'_> {
    /// A copy, to which other values for the names `left_out` can be added.
    pub fn without(&self, left_out: &[&str]) -> ObjectWriter {
        ObjectWriter::new().fields(self.iter().filter(|(name, _)| !left_out.contains(name)))
    }
}

impl Json {
    /// A string as it is, and anything else as JSON.
    pub fn to_plain_text(&self) -> Cow<'_, str> {
        match self {
            Json::String(text) => Cow::Borrowed(text),
            other => Cow::Owned(other.to_raw().into_string()),
        }
    }

    /// For files that people read and compare: a member or an item a line.
    pub fn pretty(&self) -> String {
        let mut out = String::new();
        self.write_pretty(&mut out, "\n");
        out + "\n"
    }

    fn write_pretty(&self, out: &mut String, margin: &str) {
        let inner = format!("{margin}  ");
        match self {
            Json::Array(items)
                if items
                    .iter()
                    .any(|item| matches!(item, Json::Array(_) | Json::Object(_))) =>
            {
                write_joined(out, ['[', ']'], items, |out, item| {
                    out.push_str(&inner);
                    item.write_pretty(out, &inner);
                });
            }
            Json::Object(object) if !object.is_empty() => {
                write_joined(out, ['{', '}'], object.members(), |out, (name, value)| {
                    out.push_str(&inner);
                    name.write_json(out);
                    out.push_str(": ");
                    value.write_pretty(out, &inner);
                })
            }
            other => return other.write_json(out),
        }
        out.insert_str(out.len() - 1, margin);
    }

    /// One text for all equal values: keys are sorted, and `1` is `1.0`. Ledgers hold digests of it,
    /// so its form must never change.
    pub fn canonical(&self) -> String {
        let mut out = String::new();
        self.write_canonical(&mut out);
        out
    }

    fn write_canonical(&self, out: &mut String) {
        match self {
            Json::Number(number) => out.push_str(&number.canonical()),
            Json::Array(items) => write_joined(out, ['[', ']'], items, |out, item| {
                item.write_canonical(out)
            }),
            Json::Object(object) => {
                let mut members: Vec<_> = object.members().iter().collect();
                members.sort_unstable_by_key(|(name, _)| name);
                write_joined(out, ['{', '}'], &members, |out, (name, value)| {
                    name.write_json(out);
                    out.push(':');
                    value.write_canonical(out);
                });
            }
            other => other.write_json(out),
        }
    }
}
