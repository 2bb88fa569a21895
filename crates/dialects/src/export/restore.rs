//! Arguments that follow an exported schema, as the original schema wants them.

use interlock_json::{Json, MAX_DEPTH, Object, WriteJson, parse_object};

use super::flatten::{admits_null, flatten, list, properties};
use super::names::{legal_property_name, renamed};
use crate::format::Format;

/// Undoes what exporting did to one tool's schema.
pub struct Restorer {
    flat: Object,
    has_renamed: bool,
}

impl Restorer {
    /// `schema` is the tool's original input schema.
    pub fn new(schema: &Json) -> Self {
        let mut flat = flatten(schema).unwrap_or_default();
        Restorer {
            has_renamed: has_renamed(&mut flat),
            flat,
        }
    }

    /// The arguments under their own names. With `strict`, a null that the schema does not allow is left
    /// out. `None` if nothing changes, as for text that is not an object.
    pub fn restore(&self, text: &str, strict: bool) -> Option<String> {
        if !strict && !self.has_renamed {
            return None;
        }
        let mut arguments = Json::from(parse_object(text, MAX_DEPTH).ok()?);
        restore(&mut arguments, &[&self.flat], strict).then(|| arguments.to_raw().into_string())
    }
}

fn has_renamed(schema: &mut Object) -> bool {
    // Gemini's rule is the narrowest.
    properties(schema)
        .iter()
        .any(|(name, _)| legal_property_name(name, Format::Gemini) != *name)
        || super::flatten::inner(schema).into_iter().any(has_renamed)
}

/// `schemas` are all that the value could be meant for. Says whether it changed.
fn restore(value: &mut Json, schemas: &[&Object], strict: bool) -> bool {
    let mut schemas = schemas.to_vec();
    let mut next = 0;
    while let Some(schema) = schemas.get(next).copied() {
        schemas.extend(list(schema, "anyOf").iter().filter_map(Json::as_object));
        next += 1;
    }
    match value {
        _ if schemas.is_empty() => false,
        Json::Array(items) => {
            let of_items = schemas.iter().flat_map(|schema| {
                schema
                    .get("items")
                    .into_iter()
                    .chain(list(schema, "prefixItems"))
            });
            let of_items: Vec<_> = of_items.filter_map(Json::as_object).collect();
            items.iter_mut().fold(false, |changed, item| {
                restore(item, &of_items, strict) | changed
            })
        }
        Json::Object(object) => {
            schemas.retain(|schema| could_be_meant(object, schema));
            restore_members(object, &schemas, strict)
        }
        _ => false,
    }
}

/// Tells the branches of a union apart by their tags.
fn could_be_meant(object: &Object, schema: &Object) -> bool {
    let has_other_tag = |(name, property): &(String, Json)| {
        let (tags, sent) = (
            property.get("enum").and_then(Json::as_array),
            object.get(name),
        );
        matches!((tags, sent), (Some([Json::String(tag)]), Some(Json::String(sent))) if tag != sent)
    };
    !properties(schema).iter().any(has_other_tag)
}

fn restore_members(object: &mut Object, schemas: &[&Object], strict: bool) -> bool {
    let declared = || schemas.iter().flat_map(|schema| properties(schema));
    let illegal = declared().filter(|(name, _)| legal_property_name(name, Format::Gemini) != *name);
    // A name that was sent in both spellings is left for validation to refuse.
    let originals: Vec<_> = illegal
        .filter(|(name, _)| object.get(name).is_none())
        .map(|(name, _)| (renamed(name), name))
        .collect();
    let names: Vec<_> = object.names().map(String::from).collect();
    let (mut members, mut changed) = (Vec::new(), false);
    for (sent, value) in names.into_iter().zip(object.values_mut()) {
        let original = originals
            .iter()
            .find(|(exported, _)| *exported == sent && declared().all(|(name, _)| *name != sent));
        changed |= original.is_some();
        let name = original.map_or(sent, |(_, name)| (*name).clone());
        let mut own: Vec<_> = declared()
            .filter(|(known, _)| *known == name)
            .filter_map(|(_, schema)| schema.as_object())
            .collect();
        if strict
            && *value == Json::Null
            && !own.is_empty()
            && !own.iter().copied().any(admits_null)
        {
            changed = true;
            continue;
        }
        if own.is_empty() {
            own.extend(
                schemas
                    .iter()
                    .filter_map(|schema| schema.get("additionalProperties")?.as_object()),
            );
        }
        changed |= restore(value, &own, strict);
        members.push((name, std::mem::take(value)));
    }
    *object = members.into_iter().collect();
    changed
}
