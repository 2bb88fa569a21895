//! What a schema has stopped saying although it may take the same values: a property, or a default.

use std::collections::{HashSet, VecDeque};

use indexmap::IndexMap;
use interlock_json::{Json, pointer_token};

use super::document::resolve;

const MAX_PLACES: usize = 20_000;

/// JSON pointers into a value.
#[derive(Default)]
pub(super) struct Losses {
    pub properties: Vec<String>,
    pub defaults: Vec<String>,
}

pub(super) fn losses(old: &Json, new: &Json) -> Losses {
    let (mut losses, mut seen) = (Losses::default(), HashSet::new());
    let mut places = VecDeque::from([(String::new(), vec![old], vec![new])]);
    while let Some((at, before, after)) = places.pop_front().filter(|_| seen.len() < MAX_PLACES) {
        let (before, after) = (with_parts(old, before), with_parts(new, after));
        if !seen.insert([&before, &after].map(|all| {
            all.iter()
                .map(|schema| std::ptr::from_ref(*schema))
                .collect::<Vec<_>>()
        })) {
            continue;
        }
        let [was, is] = [&before, &after].map(|all| {
            all.iter()
                .find_map(|schema| schema.get("default"))
                .map(Json::canonical)
        });
        losses
            .defaults
            .extend((was.is_some() && was != is).then(|| at.clone()));
        let mut kept = inside(&after);
        for (name, schemas) in inside(&before) {
            let place = format!("{at}{}", name.map_or("/*".into(), pointer_token));
            match kept.swap_remove(&name) {
                Some(successors) => places.push_back((place, schemas, successors)),
                None => losses.properties.extend(name.map(|_| place)),
            }
        }
    }
    losses
}

/// All the schemas that speak of one value.
fn with_parts<'a>(document: &'a Json, mut all: Vec<&'a Json>) -> Vec<&'a Json> {
    let mut next = 0;
    while let Some(schema) = all.get(next).copied() {
        for part in ["allOf", "anyOf", "oneOf"]
            .iter()
            .flat_map(|keyword| schema.list(keyword))
            .chain(resolve(document, schema))
        {
            if !all.iter().any(|known| std::ptr::eq(*known, part)) {
                all.push(part);
            }
        }
        next += 1;
    }
    all
}

/// By property. `None` is the items and the unlisted properties.
fn inside<'a>(schemas: &[&'a Json]) -> IndexMap<Option<&'a str>, Vec<&'a Json>> {
    let mut found = IndexMap::<_, Vec<_>>::new();
    for schema in schemas {
        let listed = schema
            .entries("properties")
            .iter()
            .map(|(name, inner)| (Some(name.as_str()), inner));
        let others = ["items", "additionalProperties"]
            .iter()
            .filter_map(|keyword| Some((None, schema.get(keyword)?)));
        listed
            .chain(others)
            .filter(|(_, inner)| **inner != Json::Bool(false))
            .for_each(|(name, inner)| found.entry(name).or_default().push(inner));
    }
    found
}
