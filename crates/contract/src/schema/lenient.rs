//! Reading a schema that mixes drafts, as servers' often do, as one of 2020-12.

use interlock_json::{Json, Object, clip};

use super::subschemas::each_schema;

/// Gives a clause for each constraint that is lost.
pub(super) fn repair(schema: &mut Json, is_readable: &dyn Fn(&str) -> bool) -> Vec<String> {
    let mut lost = Vec::new();
    each_schema(schema, &mut |schema| {
        // Generators write null for a keyword that they have no value for.
        schema.retain(|keyword, value| {
            keyword != "$schema" && (*value != Json::Null || matches!(keyword, "const" | "default"))
        });
        gather_required(schema);
        for (bound, exclusive) in [
            ("minimum", "exclusiveMinimum"),
            ("maximum", "exclusiveMaximum"),
        ] {
            make_bound_exclusive(schema, bound, exclusive);
        }
        rename_tuple(schema);
        drop_unreadable_patterns(schema, is_readable, &mut lost);
    });
    lost
}

/// Draft 3 says `required: true` on the property itself.
fn gather_required(schema: &mut Object) {
    let stated = schema.remove("required");
    let mut names = stated
        .as_ref()
        .and_then(Json::as_array)
        .unwrap_or_default()
        .to_vec();
    let properties = schema.get("properties").and_then(Json::as_object);
    for (name, property) in properties.map_or(&[][..], Object::members) {
        if property.is("required") && property.get("default").is_none() {
            names.push(name.as_str().into());
        }
    }
    let mut distinct = Vec::new();
    for name in names {
        if !distinct.contains(&name) {
            distinct.push(name);
        }
    }
    if !distinct.is_empty() {
        schema.insert("required", distinct);
    }
}

/// Draft 4 says with a flag that a bound is exclusive.
fn make_bound_exclusive(schema: &mut Object, bound: &str, exclusive: &str) {
    let Some(&Json::Bool(is_exclusive)) = schema.get(exclusive) else {
        return;
    };
    schema.remove(exclusive);
    if is_exclusive && let Some(value) = schema.remove(bound) {
        schema.insert(exclusive, value);
    }
}

/// Before 2020-12 a tuple was a list under `items`.
fn rename_tuple(schema: &mut Object) {
    let Some(Json::Array(tuple)) = schema.get("items").cloned() else {
        return;
    };
    schema.remove("items");
    if !tuple.is_empty() {
        schema.insert("prefixItems", tuple);
    }
    if let Some(rest) = schema.remove("additionalItems") {
        schema.insert("items", rest);
    }
}

fn drop_unreadable_patterns(
    schema: &mut Object,
    is_readable: &dyn Fn(&str) -> bool,
    lost: &mut Vec<String>,
) {
    let mut keeps = |pattern: &str| {
        let is_kept = is_readable(pattern);
        if !is_kept {
            let pattern = clip(pattern, 100);
            lost.push(format!(
                "the pattern {pattern} cannot be read, and is not enforced"
            ));
        }
        is_kept
    };
    schema.retain(|keyword, value| keyword != "pattern" || value.as_str().is_none_or(&mut keeps));
    let Some(Json::Object(by_pattern)) = schema.get_mut("patternProperties") else {
        return;
    };
    let before = by_pattern.members().len();
    by_pattern.retain(|pattern, _| keeps(pattern));
    if by_pattern.members().len() < before {
        // It would now refuse the names that the pattern had admitted.
        schema.insert("additionalProperties", true);
    }
}
