//! Lets the validator read our own values, so that arguments are parsed once.

use std::borrow::Cow;
use std::collections::HashSet;
use std::iter::Map;
use std::slice::Iter;

use interlock_json::{Json, Number};
use jsonschema::JsonType;
use jsonschema::json::{self, NodeIdentity};
use serde_json::Value;

#[derive(Debug)]
pub(super) struct ExactJson;

pub(super) struct Digits<'a>(&'a Number);

type Member = (String, Json);

/// `convert` says what becomes of each number.
pub(super) fn to_serde(value: &Json, convert: &mut impl FnMut(&Number) -> Value) -> Value {
    match value {
        Json::Null => Value::Null,
        Json::Bool(value) => (*value).into(),
        Json::Number(number) => convert(number),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(|item| to_serde(item, convert)).collect(),
        Json::Object(object) => object
            .members()
            .iter()
            .map(|(name, value)| (name.clone(), to_serde(value, convert)))
            .collect(),
    }
}

/// The number, if it is written as an integer and has 64 bits.
pub(super) fn plain_integer(number: &Number) -> Option<Value> {
    match number.as_str().parse::<i64>() {
        Ok(signed) => Some(signed.into()),
        Err(_) => number.as_str().parse::<u64>().ok().map(Value::from),
    }
}

/// For errors, which show only a value's type. No verdict rests on it.
fn rounded(number: &Number) -> serde_json::Number {
    number.as_str().parse().unwrap_or_else(|_| 0.into())
}

impl json::Json for ExactJson {
    type Node<'a> = &'a Json;
    type PreparedKey = String;
    type StringBuffer = Json;

    fn prepare_key(key: &str) -> String {
        key.into()
    }

    fn with_string_node<T>(buffer: &mut Json, text: &str, visit: impl FnOnce(&Json) -> T) -> T {
        *buffer = text.into();
        visit(buffer)
    }
}

impl json::JsonNumber for Digits<'_> {
    fn as_u64(&self) -> Option<u64> {
        self.0.as_str().parse().ok()
    }

    fn as_i64(&self) -> Option<i64> {
        self.0.as_str().parse().ok()
    }

    fn as_f64(&self) -> Option<f64> {
        self.0.as_f64()
    }

    fn as_str(&self) -> Cow<'_, str> {
        self.0.as_str().into()
    }

    fn to_number(&self) -> Cow<'_, serde_json::Number> {
        Cow::Owned(rounded(self.0))
    }

    fn is_integer(&self) -> bool {
        self.0.is_whole()
    }
}

impl<'a> json::Node<'a, ExactJson> for &'a Json {
    type Object = &'a [Member];
    type Array = &'a [Json];
    type Number = Digits<'a>;

    fn as_object(&self) -> Option<&'a [Member]> {
        Json::as_object(self).map(|object| object.members())
    }

    fn as_array(&self) -> Option<&'a [Json]> {
        Json::as_array(self)
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        Json::as_str(self).map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<Digits<'a>> {
        if let Json::Number(number) = self {
            Some(Digits(number))
        } else {
            None
        }
    }

    fn as_boolean(&self) -> Option<bool> {
        if let Json::Bool(value) = self {
            Some(*value)
        } else {
            None
        }
    }

    fn is_null(&self) -> bool {
        matches!(self, Json::Null)
    }

    fn json_type(&self) -> JsonType {
        match self {
            Json::Null => JsonType::Null,
            Json::Bool(_) => JsonType::Boolean,
            Json::Number(_) => JsonType::Number,
            Json::String(_) => JsonType::String,
            Json::Array(_) => JsonType::Array,
            Json::Object(_) => JsonType::Object,
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Owned(to_serde(self, &mut |number| rounded(number).into()))
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(std::ptr::from_ref::<Json>(self).addr()))
    }
}

impl<'a> json::Object<'a, ExactJson> for &'a [Member] {
    type Node = &'a Json;
    type MemberName = &'a str;
    type MembersIter = Map<Iter<'a, Member>, fn(&'a Member) -> (&'a str, &'a Json)>;

    fn len(&self) -> usize {
        <[Member]>::len(self)
    }

    fn get(&self, wanted: &String) -> Option<&'a Json> {
        self.iter()
            .find_map(|(name, value)| (name == wanted).then_some(value))
    }

    fn members(&self) -> Self::MembersIter {
        self.iter().map(|(name, value)| (name, value))
    }
}

impl<'a> json::Array<'a, ExactJson> for &'a [Json] {
    type Node = &'a Json;
    type ElementsIter = Iter<'a, Json>;

    fn len(&self) -> usize {
        <[Json]>::len(self)
    }

    fn elements(&self) -> Iter<'a, Json> {
        self.iter()
    }

    fn is_unique(&self) -> bool {
        let mut seen = HashSet::new();
        self.iter().all(|item| seen.insert(item.canonical()))
    }
}
