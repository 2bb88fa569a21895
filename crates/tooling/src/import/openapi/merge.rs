//! Several schemas that all hold, as one that says the same.

use interlock_json::{Json, Object};

/// The first schema's is kept.
const ANNOTATIONS: [&str; 4] = ["description", "deprecated", "default", "format"];
/// What these mean depends on the keywords beside them.
const ENTANGLED: [&str; 8] = [
    "additionalProperties",
    "unevaluatedProperties",
    "unevaluatedItems",
    "prefixItems",
    "contains",
    "if",
    "then",
    "else",
];
const DEPENDED_ON: [&str; 5] = [
    "properties",
    "patternProperties",
    "items",
    "minContains",
    "maxContains",
];

/// `None` if one schema cannot say it.
pub(super) fn merge(mut merged: Object, other: Object) -> Option<Object> {
    if would_change(&merged, &other) || would_change(&other, &merged) {
        return None;
    }
    for (keyword, value) in other.members() {
        match (keyword.as_str(), merged.get_mut(keyword), value) {
            (_, None, _) => merged.insert(keyword, value.clone()),
            (_, Some(known), _) if known == value || ANNOTATIONS.contains(&keyword.as_str()) => {}
            ("required", Some(Json::Array(names)), Json::Array(more)) => {
                for name in more {
                    if !names.contains(name) {
                        names.push(name.clone());
                    }
                }
            }
            ("properties", Some(Json::Object(known)), Json::Object(more)) => {
                add_properties(known, more)
            }
            _ => return None,
        }
    }
    Some(merged)
}

fn would_change(schema: &Object, other: &Object) -> bool {
    let is_entangled = |schema: &Object| {
        let restricts = |keyword: &&str| {
            schema
                .get(keyword)
                .is_some_and(|value| *value != Json::Bool(true))
        };
        ENTANGLED.iter().any(restricts)
    };
    let is_depended_on = DEPENDED_ON
        .iter()
        .any(|keyword| other.get(keyword).is_some());
    is_entangled(schema) && (is_entangled(other) || is_depended_on)
}

fn add_properties(known: &mut Object, more: &Object) {
    for (name, property) in more.members() {
        match known.get(name) {
            Some(earlier) if earlier != property => {
                let both = vec![earlier.clone(), property.clone()];
                known.insert(name, Object::default().with("allOf", both));
            }
            _ => known.insert(name, property.clone()),
        }
    }
}
