//! A schema in the validator's own representation, whose numbers have 64 bits.
//!
//! Each number that is not a plain integer of that size gets a float of its own, by which a keyword
//! finds it again. The float is whole, zero or negative if the number is, which is all that a
//! metaschema asks.

use std::collections::HashMap;

use interlock_json::{Json, Number};
use serde_json::Value;

use super::instance::{plain_integer, to_serde};

#[derive(Default)]
pub(super) struct NumberPlaceholders {
    by_value: HashMap<String, f64>,
    by_float: HashMap<u64, Number>,
    spares_used: u32,
}

impl NumberPlaceholders {
    pub fn convert(&mut self, schema: &Json) -> Value {
        to_serde(schema, &mut |number| {
            plain_integer(number).unwrap_or_else(|| self.float_for(number).into())
        })
    }

    /// A part of a converted schema, as it was written.
    pub fn restore(&self, part: &Value) -> Json {
        match part {
            Value::Null => Json::Null,
            Value::Bool(value) => Json::Bool(*value),
            Value::Number(number) => self.restore_number(number),
            Value::String(text) => text.as_str().into(),
            Value::Array(items) => {
                Json::Array(items.iter().map(|item| self.restore(item)).collect())
            }
            Value::Object(members) => {
                let members = members
                    .iter()
                    .map(|(name, value)| (name.clone(), self.restore(value)));
                Json::Object(members.collect())
            }
        }
    }

    fn restore_number(&self, number: &serde_json::Number) -> Json {
        if number.is_f64()
            && let Some(float) = number.as_f64()
            && let Some(written) = self.by_float.get(&float.to_bits())
        {
            return Json::Number(written.clone());
        }
        interlock_json::parse(&number.to_string(), 1).unwrap_or_default()
    }

    fn float_for(&mut self, number: &Number) -> f64 {
        let value = number.canonical();
        if let Some(known) = self.by_value.get(&value) {
            return *known;
        }
        let is_like = |float: &f64| {
            (float.fract() == 0.0) == number.is_whole() && (*float == 0.0) == (value == "0")
        };
        let mut float = number
            .as_f64()
            .filter(is_like)
            .unwrap_or_else(|| self.spare_like(number));
        while self.by_float.contains_key(&float.to_bits()) {
            float = self.spare_like(number);
        }
        self.by_float.insert(float.to_bits(), number.clone());
        self.by_value.insert(value, float);
        float
    }

    fn spare_like(&mut self, number: &Number) -> f64 {
        self.spares_used += 1;
        let count = f64::from(self.spares_used);
        // A whole one may be a `maxLength`, and must stay beyond any length.
        let size = if number.is_whole() {
            count * 1e20
        } else {
            count + 0.5
        };
        if number.as_str().starts_with('-') {
            -size
        } else {
            size
        }
    }
}
