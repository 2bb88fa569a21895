//! What a schema's types and bounds imply, for one value at a time.

use std::cmp::Ordering;

use interlock_json::Json;

/// The kinds of value. A number is an integer or a fraction.
pub(super) const KINDS: [&str; 7] = [
    "null", "boolean", "integer", "fraction", "string", "array", "object",
];

pub(super) fn admits_kind(schema: &Json, kind: &str) -> bool {
    let Some(types) = schema.get("type") else {
        return true;
    };
    let is_it = |name: &Json| {
        name.as_str() == Some(kind)
            || (name.as_str() == Some("number") && matches!(kind, "integer" | "fraction"))
    };
    types
        .as_array()
        .unwrap_or(std::slice::from_ref(types))
        .iter()
        .any(is_it)
}

pub(super) fn kind_of(value: &Json) -> &'static str {
    match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(number) if number.is_whole() => "integer",
        Json::Number(_) => "fraction",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    }
}

/// Whether the keyword says anything about values of this kind.
pub(super) fn applies(keyword: &str, kind: &str) -> bool {
    match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => {
            matches!(kind, "integer" | "fraction")
        }
        "minLength" | "maxLength" | "pattern" => kind == "string",
        "items" | "prefixItems" | "additionalItems" | "minItems" | "maxItems" | "uniqueItems"
        | "contains" => kind == "array",
        "properties"
        | "required"
        | "additionalProperties"
        | "patternProperties"
        | "propertyNames"
        | "minProperties"
        | "maxProperties"
        | "dependentRequired"
        | "dependentSchemas"
        | "dependencies" => kind == "object",
        _ => true,
    }
}

/// Whether every value that `old` admits meets the new bound. `None` if the keyword is not a bound.
pub(super) fn implies(old: &Json, keyword: &str, new: &Json) -> Option<bool> {
    let against = |own: &str| old.get(own).and_then(|bound| order(bound, new));
    let (at_least, at_most) = (
        |own| against(own).is_some_and(Ordering::is_ge),
        |own| against(own).is_some_and(Ordering::is_le),
    );
    Some(match keyword {
        // Draft 4 makes its `minimum` exclusive with a boolean.
        "exclusiveMinimum" | "exclusiveMaximum" if *new == Json::Bool(false) => true,
        "exclusiveMinimum" | "exclusiveMaximum" if *new == Json::Bool(true) => false,
        "minimum" => at_least("minimum") || at_least("exclusiveMinimum"),
        "maximum" => at_most("maximum") || at_most("exclusiveMaximum"),
        "exclusiveMinimum" => at_least(keyword) || against("minimum") == Some(Ordering::Greater),
        "exclusiveMaximum" => at_most(keyword) || against("maximum") == Some(Ordering::Less),
        "minLength" | "minItems" | "minProperties" => new.canonical() == "0" || at_least(keyword),
        "maxLength" | "maxItems" | "maxProperties" => at_most(keyword),
        "uniqueItems" => *new == Json::Bool(false) || old.is(keyword),
        "pattern" => old.get(keyword) == Some(new),
        "multipleOf" => match (old.get(keyword), new) {
            (Some(Json::Number(old)), Json::Number(new)) => {
                old.canonical() == new.canonical()
                    || old
                        .as_u64()
                        .zip(new.as_u64())
                        .is_some_and(|(old, new)| old.is_multiple_of(new))
            }
            _ => false,
        },
        _ => return None,
    })
}

/// `None` for two numbers that only a float would call equal.
fn order(a: &Json, b: &Json) -> Option<Ordering> {
    let (Json::Number(a), Json::Number(b)) = (a, b) else {
        return None;
    };
    let exact = a.as_i64().zip(b.as_i64()).map(|(a, b)| a.cmp(&b));
    exact.or_else(|| {
        a.as_f64()?
            .partial_cmp(&b.as_f64()?)
            .filter(|order| order.is_ne() || a.canonical() == b.canonical())
    })
}
