//! Going through a schema's schemas, and not through its data: an `enum` may hold anything.

use interlock_json::{Json, Object};

/// The keywords whose value is a schema, or a list of them.
pub const SCHEMA_KEYWORDS: [&str; 15] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];

/// The keywords whose value has a schema for each name.
pub const NAMED_SCHEMA_KEYWORDS: [&str; 6] = [
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
];

/// Visits a schema, and then those in it.
pub(super) fn each_schema(schema: &mut Json, visit: &mut dyn FnMut(&mut Object)) {
    let keywords = match schema {
        Json::Object(keywords) => keywords,
        Json::Array(schemas) => return schemas.iter_mut().for_each(|one| each_schema(one, visit)),
        _ => return,
    };
    visit(keywords);
    for keyword in SCHEMA_KEYWORDS {
        if let Some(inner) = keywords.get_mut(keyword) {
            each_schema(inner, visit);
        }
    }
    for keyword in NAMED_SCHEMA_KEYWORDS {
        if let Some(Json::Object(named)) = keywords.get_mut(keyword) {
            named
                .values_mut()
                .for_each(|inner| each_schema(inner, visit));
        }
    }
}
