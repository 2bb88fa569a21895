//! Makes each visit of a schema that applies others a step of [`crate::cost_limit`].

use interlock_json::Json;
use jsonschema::{Keyword, ValidationError};
use serde_json::Value;

use super::instance::ExactJson;

pub(super) const KEYWORD: &str = "x-interlock-step";
const APPLY_OTHERS: [&str; 10] = [
    "$ref",
    "anyOf",
    "oneOf",
    "allOf",
    "not",
    "if",
    "properties",
    "items",
    "prefixItems",
    "additionalProperties",
];

pub(super) struct Step;

impl<'i> Keyword<'i, ExactJson> for Step {
    fn validate(&self, _: &'i Json) -> Result<(), ValidationError<'i>> {
        crate::cost_limit::spend();
        Ok(())
    }

    fn is_valid(&self, _: &'i Json) -> bool {
        crate::cost_limit::spend()
    }
}

/// Without one of these, the work is at most the schema's size times the value's.
pub(super) fn can_blow_up(schema: &Value) -> bool {
    match schema {
        Value::Object(keywords) => keywords.iter().any(|(name, inner)| {
            name.starts_with("unevaluated")
                || name.ends_with("Ref")
                || name == "$ref"
                || can_blow_up(inner)
        }),
        Value::Array(all) => all.iter().any(can_blow_up),
        _ => false,
    }
}

pub(super) fn add_steps(schema: &mut Value) {
    let keywords = match schema {
        Value::Array(all) => return all.iter_mut().for_each(add_steps),
        Value::Object(keywords) => keywords,
        _ => return,
    };
    for (keyword, inner) in keywords.iter_mut() {
        match (keyword.as_str(), inner) {
            ("const" | "enum" | "default" | "examples" | "dependentRequired", _) => {}
            (
                "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas"
                | "dependencies",
                Value::Object(by_name),
            ) => by_name.values_mut().for_each(add_steps),
            (_, inner) => add_steps(inner),
        }
    }
    if APPLY_OTHERS
        .iter()
        .any(|keyword| keywords.contains_key(*keyword))
    {
        keywords.insert(KEYWORD.into(), true.into());
    }
}
