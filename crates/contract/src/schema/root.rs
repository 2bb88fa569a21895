//! What the root of a schema says of names, which are a call's arguments.

use interlock_json::Json;

/// Keywords through which a schema can admit names that its `properties` do not list.
pub(super) const ADMITS_NAMES: [&str; 15] = [
    "additionalProperties",
    "patternProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
    "then",
    "else",
    "dependentSchemas",
    "dependencies",
    "$ref",
    "$dynamicRef",
    "$recursiveRef",
];

pub(super) fn is_closed(schema: &Json) -> bool {
    schema.get("properties").is_some()
        && ADMITS_NAMES
            .iter()
            .all(|keyword| schema.get(keyword).is_none())
}

pub(super) fn strings(list: Option<&Json>) -> impl Iterator<Item = &str> {
    list.and_then(Json::as_array)
        .unwrap_or_default()
        .iter()
        .filter_map(Json::as_str)
}

/// A name that the root can require is declared, or no call could be valid.
pub(super) fn declared_names(schema: &Json) -> impl Iterator<Item = &str> {
    let members = |keyword| {
        schema
            .get(keyword)
            .and_then(Json::as_object)
            .map_or(&[][..], |object| object.members())
    };
    let dependent = members("dependentRequired")
        .iter()
        .flat_map(|(name, others)| strings(Some(others)).chain([name.as_str()]));
    members("properties")
        .iter()
        .map(|(name, _)| name.as_str())
        .chain(strings(schema.get("required")))
        .chain(dependent)
}

pub(super) fn properties(schema: &Json) -> impl Iterator<Item = &str> {
    schema
        .entries("properties")
        .iter()
        .map(|(name, _)| name.as_str())
}

pub(super) fn requires(schema: &Json, name: &str) -> bool {
    strings(schema.get("required")).any(|required| required == name)
}
