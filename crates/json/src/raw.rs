//! JSON that is passed along as text, and looked into only one level at a time.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::parse::{MAX_DEPTH, ParseError, parse, repeated};
use crate::split::{Parts, first_special};
use crate::text::clip;
use crate::value::Json;

/// The text of one JSON value, on one line. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawJson(pub(crate) Arc<String>);

/// The text of one JSON value, borrowed from a larger text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw<'a>(pub(crate) &'a str);

/// An object's members, their values still text.
#[derive(Debug, Default)]
pub struct Members<'a>(Vec<(Cow<'a, str>, Raw<'a>)>);

impl Default for RawJson {
    fn default() -> Self {
        static NULL: LazyLock<RawJson> = LazyLock::new(|| RawJson(Arc::new("null".into())));
        NULL.clone()
    }
}

impl RawJson {
    /// The JSON text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A view through which it can be looked into.
    pub fn as_raw(&self) -> Raw<'_> {
        Raw(&self.0)
    }

    /// The JSON text. It is copied only if a clone shares it.
    pub fn into_string(self) -> String {
        Arc::unwrap_or_clone(self.0)
    }

    /// See [`Raw::parse`].
    pub fn parse(&self) -> Result<Json, ParseError> {
        self.as_raw().parse()
    }
}

impl<'a> Raw<'a> {
    /// Checks the syntax only: repeated keys and lone surrogates are left for [`parse`] to find.
    pub fn new(text: &'a str) -> Result<Self, String> {
        serde_json::from_str::<&RawValue>(text)
            .map(|raw| Raw(raw.get()))
            .map_err(|error| error.to_string())
    }

    /// The JSON text, in which a string still has its quotes and escapes.
    pub fn text(self) -> &'a str {
        self.0
    }

    /// Whether it is `null`.
    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    /// Whether it is the boolean `true`.
    pub fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// Whether it is an object, even one with a repeated key.
    pub fn is_object(self) -> bool {
        self.0.starts_with('{')
    }

    /// Whether it is a string, even one with a lone surrogate.
    pub fn is_string(self) -> bool {
        self.0.starts_with('"')
    }

    /// The string that this value holds, if it is one.
    pub fn string(self) -> Option<Cow<'a, str>> {
        let inside = self.0.strip_prefix('"')?.strip_suffix('"')?;
        match first_special(inside.as_bytes()) {
            None => Some(Cow::Borrowed(inside)),
            Some(_) => serde_json::from_str(self.0).ok().map(Cow::Owned),
        }
    }

    /// The value of a number that fits, and is written with no fraction or exponent.
    pub fn integer(self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// `None` unless it is an object that [`Members::of`] accepts.
    pub fn members(self) -> Option<Members<'a>> {
        self.is_object().then(|| Members::of(self).ok())?
    }

    /// One member. Each call splits the object anew, so use [`Raw::members`] for several.
    pub fn get(self, name: &str) -> Option<Raw<'a>> {
        self.members()?.get(name)
    }

    /// The items of an array, still as text.
    pub fn items(self) -> Option<Vec<Raw<'a>>> {
        Some(Parts::of(self.0, '[')?.map(Raw).collect())
    }

    /// Parses it strictly, which refuses repeated keys, lone surrogates and nesting beyond [`MAX_DEPTH`].
    pub fn parse(self) -> Result<Json, ParseError> {
        parse(self.0, MAX_DEPTH)
    }

    /// In valid JSON a line break is only ever white space, and on stdio it would end the message.
    pub(crate) fn append_on_one_line(self, out: &mut String) {
        // Unlike `any`, a fold does not stop early, and so is vectorised.
        let has_control = self
            .0
            .bytes()
            .fold(false, |found, byte| found | (byte < b' '));
        if has_control {
            out.extend(self.0.split(['\n', '\r']).map(str::trim_ascii_start));
        } else {
            out.push_str(self.0);
        }
    }
}

impl<'a> Members<'a> {
    /// Checks the syntax of `text`, and splits it as [`Members::of`] does.
    pub fn parse(text: &'a str) -> Result<Self, String> {
        Members::of(Raw::new(text)?)
    }

    /// Splits an object. A repeated key is an error, since readers would disagree about its value.
    pub fn of(object: Raw<'a>) -> Result<Self, String> {
        let mut parts = Parts::of(object.0, '{').ok_or("it is not a JSON object")?;
        let mut members = Members(Vec::with_capacity(6));
        while let Some((name, value)) = parts.next().zip(parts.next()) {
            members.0.push((
                Raw(name).string().ok_or("a key holds a lone surrogate")?,
                Raw(value),
            ));
        }
        match repeated(&members.0) {
            Some(name) => Err(format!("the key {:?} is repeated", clip(name, 64))),
            None => Ok(members),
        }
    }

    /// A member's value, even if that is `null`.
    pub fn get(&self, name: &str) -> Option<Raw<'a>> {
        self.0
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| *value)
    }

    /// Like [`Members::get`], but `null` counts as absent.
    pub fn given(&self, name: &str) -> Option<Raw<'a>> {
        self.get(name).filter(|value| !value.is_null())
    }

    /// A member's string, unescaped. `None` if it is absent or no string.
    pub fn string(&self, name: &str) -> Option<Cow<'a, str>> {
        self.get(name)?.string()
    }

    /// The names and values, in the order in which they were written.
    pub fn iter(&self) -> impl Iterator<Item = (&str, Raw<'a>)> {
        self.0.iter().map(|(name, value)| (name.as_ref(), *value))
    }

    /// The members of a member. There are none unless it is an object.
    pub fn object(&self, name: &str) -> Members<'a> {
        self.get(name).and_then(Raw::members).unwrap_or_default()
    }

    /// The items of a member. There are none unless it is an array.
    pub fn list(&self, name: &str) -> Vec<Raw<'a>> {
        self.get(name).and_then(Raw::items).unwrap_or_default()
    }

    /// A member that is written as plain digits and fits, such as an index or a number of tokens.
    pub fn count(&self, name: &str) -> Option<u64> {
        self.get(name)?.text().parse().ok()
    }
}

impl Serialize for RawJson {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::from_str::<&RawValue>(&self.0)
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RawJson {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Raw(<&RawValue>::deserialize(deserializer)?.get());
        let mut text = String::with_capacity(raw.0.len());
        raw.append_on_one_line(&mut text);
        Ok(RawJson(Arc::new(text)))
    }
}

impl fmt::Display for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
