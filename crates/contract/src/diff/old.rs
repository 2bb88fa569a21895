//! The values that an old schema admits, and their parts by alternative or by property.

use interlock_json::Json;

use super::bounds::KINDS;

/// The values that meet all of some schemas.
#[derive(Clone)]
pub(super) struct Old<'a> {
    pub all: Vec<&'a Json>,
    /// The lists of alternatives of which one has been chosen.
    pub split: Vec<&'a Json>,
    pub kinds: Vec<&'static str>,
}

impl<'a> Old<'a> {
    pub fn of(all: Vec<&'a Json>) -> Self {
        Old {
            all,
            split: Vec::new(),
            kinds: KINDS.into(),
        }
    }
}

/// The old values in parts, each of which may fit another alternative.
pub(super) fn cases<'a>(old: &Old<'a>, new: &Json) -> Option<Vec<Old<'a>>> {
    let mut lists = old
        .all
        .iter()
        .flat_map(|schema| [schema.get("anyOf"), schema.get("oneOf")])
        .flatten();
    if let Some(list) =
        lists.find(|list| !old.split.iter().any(|split| std::ptr::eq(*split, *list)))
    {
        let case = |branch| Old {
            all: [&old.all[..], &[branch]].concat(),
            split: [&old.split[..], &[list]].concat(),
            kinds: old.kinds.clone(),
        };
        return Some(list.as_array()?.iter().map(case).collect());
    }
    let has_alternatives = new.get("anyOf").or(new.get("oneOf")).is_some();
    (has_alternatives && old.kinds.len() > 1).then(|| {
        old.kinds
            .iter()
            .map(|kind| Old {
                kinds: vec![kind],
                ..old.clone()
            })
            .collect()
    })
}

pub(super) fn property<'a>(old: &Old<'a>, name: &str) -> Old<'a> {
    let own = |schema: &&'a Json| {
        schema
            .get("properties")
            .and_then(|all| all.get(name))
            .or_else(|| for_others(schema))
    };
    Old::of(old.all.iter().filter_map(own).collect())
}

pub(super) fn for_others(schema: &Json) -> Option<&Json> {
    schema
        .get("additionalProperties")
        .filter(|_| schema.get("patternProperties").is_none())
}
