//! The keywords and property names that each provider takes. A constraint that it does not is said in words.

use interlock_json::{Json, Object, WriteJson};

use super::flatten::{describe, inner, list, properties};
use super::names::legal_property_name;
use crate::format::Format;

const STRUCTURE: [&str; 9] = [
    "type",
    "title",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "anyOf",
    "enum",
];
const CONSTRAINTS: [&str; 17] = [
    "default",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "examples",
];
const OPENAI_FORMATS: [&str; 9] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];

pub(super) fn narrow(mut schema: Object, format: Format, is_strict: bool) -> Object {
    narrow_in_place(&mut schema, format, is_strict);
    schema
}

fn narrow_in_place(schema: &mut Object, format: Format, is_strict: bool) {
    inner(schema)
        .into_iter()
        .for_each(|inner| narrow_in_place(inner, format, is_strict));
    let mut in_words = Vec::new();
    schema.retain(|keyword, value| {
        let is_constraint = CONSTRAINTS.contains(&keyword);
        let is_kept = is_constraint && takes(format, is_strict, keyword, value);
        if is_constraint && !is_kept && *value != Json::Null {
            in_words.push(format!("{keyword}: {}", value.to_raw()));
        }
        is_kept || STRUCTURE.contains(&keyword) || keyword == "prefixItems"
    });
    if !in_words.is_empty() {
        describe(schema, &format!("({})", in_words.join(", ")));
    }
    // Gemini refuses a required name that is not among the properties.
    let is_listed = |name: &&str| {
        format != Format::Gemini || properties(schema).iter().any(|(listed, _)| listed == name)
    };
    let required = list(schema, "required")
        .iter()
        .filter_map(Json::as_str)
        .filter(is_listed);
    let required: Vec<_> = required
        .map(|name| Json::from(&*legal_property_name(name, format)))
        .collect();
    if schema.get("required").is_some() {
        schema.insert("required", Json::Array(required));
    }
    if properties(schema)
        .iter()
        .any(|(name, _)| legal_property_name(name, format) != *name)
    {
        let renamed = properties(schema).iter().map(|(name, inner)| {
            let (legal, mut inner) = (legal_property_name(name, format), inner.clone());
            // Descriptions and error messages use the contract's name.
            if let Some(inner) = inner.as_object_mut().filter(|_| legal != *name) {
                describe(inner, &format!("Also called {name}."));
            }
            (legal.into(), inner)
        });
        let renamed: Object = renamed.collect();
        schema.insert("properties", renamed);
    }
}

fn takes(format: Format, is_strict: bool, keyword: &str, value: &Json) -> bool {
    let is_common_format = || {
        value
            .as_str()
            .is_some_and(|name| OPENAI_FORMATS.contains(&name))
    };
    match format {
        Format::Gemini => matches!(
            keyword,
            "format" | "minimum" | "maximum" | "minItems" | "maxItems"
        ),
        _ if !is_strict => true,
        Format::OpenAiChat | Format::OpenAiResponses => match keyword {
            "format" => is_common_format(),
            "pattern" | "multipleOf" | "minItems" | "maxItems" => true,
            bound => bound.ends_with("imum"),
        },
        Format::Anthropic | Format::Bedrock => match keyword {
            "format" => is_common_format() || value.as_str() == Some("uri"),
            "minItems" => [0, 1].map(Json::from).contains(value),
            _ => false,
        },
    }
}
