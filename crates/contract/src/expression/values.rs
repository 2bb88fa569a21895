//! JSON to CEL and back. No number is rounded on the way.

use std::collections::HashMap;
use std::sync::Arc;

use cel::Value;
use cel::objects::{Key, Map, Opaque};
use interlock_json::{Json, Number, Object, parse};

/// What an expression can see.
#[derive(Clone, Debug, Default)]
pub struct Variables(Vec<(&'static str, Value)>);

impl Variables {
    #[must_use]
    pub fn with(self, name: &'static str, value: &Json) -> Self {
        self.with_value(name, to_cel(value))
    }

    #[must_use]
    pub fn with_object(self, name: &'static str, object: &Object) -> Self {
        self.with_value(name, object_to_cel(object))
    }

    fn with_value(mut self, name: &'static str, value: Value) -> Self {
        self.0.retain(|(known, _)| *known != name);
        self.0.push((name, value));
        self
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.0.iter().map(|(name, value)| (*name, value))
    }
}

/// A number that no CEL type holds exactly. It can be passed on and tested for equality; ordering
/// and arithmetic fail, and so take the safe side.
#[derive(Debug)]
struct LongNumber(Number);

impl PartialEq for LongNumber {
    fn eq(&self, other: &Self) -> bool {
        self.0.canonical() == other.0.canonical()
    }
}

impl Eq for LongNumber {}

impl Opaque for LongNumber {
    fn runtime_type_name(&self) -> &str {
        "long_number"
    }
}

fn to_cel(value: &Json) -> Value {
    match value {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => number_to_cel(number),
        Json::String(text) => Value::String(Arc::new(text.clone())),
        Json::Array(items) => Value::List(Arc::new(items.iter().map(to_cel).collect())),
        Json::Object(object) => object_to_cel(object),
    }
}

fn object_to_cel(object: &Object) -> Value {
    let entry =
        |(name, value): &(String, Json)| (Key::String(Arc::new(name.clone())), to_cel(value));
    Value::Map(Map {
        map: Arc::new(
            object
                .members()
                .iter()
                .map(entry)
                .collect::<HashMap<_, _>>(),
        ),
    })
}

fn number_to_cel(number: &Number) -> Value {
    let exact_double = || {
        number.as_f64().filter(|double| {
            double_to_json(*double).is_ok_and(|back| back.canonical() == number.canonical())
        })
    };
    let value = number
        .as_i64()
        .map(Value::Int)
        .or_else(|| number.as_u64().map(Value::UInt));
    value
        .or_else(|| exact_double().map(Value::Float))
        .unwrap_or_else(|| Value::Opaque(Arc::new(LongNumber(number.clone()))))
}

fn double_to_json(double: f64) -> Result<Json, String> {
    parse(&format!("{double:?}"), 1)
        .map_err(|_| format!("it gives {double}, which JSON cannot hold"))
}

pub(super) fn to_json(value: &Value) -> Result<Json, String> {
    const NOT_JSON: &str = "it gives a value that JSON cannot hold";
    Ok(match value {
        Value::Null => Json::Null,
        Value::Bool(value) => Json::Bool(*value),
        Value::Int(value) => Json::from(*value),
        Value::UInt(value) => parse(&value.to_string(), 1).map_err(|_| NOT_JSON)?,
        Value::Float(value) => double_to_json(*value)?,
        Value::String(text) => Json::from(text.as_str()),
        Value::Timestamp(time) => Json::from(time.to_rfc3339()),
        Value::List(items) => Json::Array(items.iter().map(to_json).collect::<Result<_, _>>()?),
        Value::Map(map) => {
            let member = |(key, value): (&Key, &Value)| match key {
                Key::String(name) => Ok((name.to_string(), to_json(value)?)),
                _ => Err(NOT_JSON.to_owned()),
            };
            let mut members = map.map.iter().map(member).collect::<Result<Vec<_>, _>>()?;
            members.sort_unstable_by(|a, b| a.0.cmp(&b.0));
            Json::Object(members.into_iter().collect())
        }
        Value::Opaque(opaque) => Json::Number(
            opaque
                .downcast_ref::<LongNumber>()
                .ok_or(NOT_JSON)?
                .0
                .clone(),
        ),
        _ => return Err(NOT_JSON.into()),
    })
}
