//! Strict mode, in which a provider samples only what the schema allows. A tool that it would keep from
//! making some valid call is exported without it.

use interlock_json::{Json, Object};

use super::flatten::{admits_null, inner, list, properties, types};
use super::limits;
use crate::format::Format;

/// What Anthropic counts over a whole request.
#[derive(Clone, Copy, Default)]
pub(super) struct Budget {
    tools: usize,
    optional: usize,
    unions: usize,
}

struct Closer {
    /// OpenAI has no optional property, only one that may be null.
    requires_all: bool,
    spent: Budget,
}

/// Fails with the reason why a flat schema cannot be strict.
pub(super) fn close(
    schema: &Object,
    format: Format,
    budget: &mut Budget,
) -> Result<Object, String> {
    let requires_all = matches!(format, Format::OpenAiChat | Format::OpenAiResponses);
    let mut closer = Closer {
        requires_all,
        spent: Budget {
            tools: budget.tools + 1,
            ..*budget
        },
    };
    let mut closed = schema.clone();
    closer.close(&mut closed, 0)?;
    if let Some(why) = limits::broken_by(&closed, format) {
        return Err(why);
    }
    let spent = closer.spent;
    if !requires_all && (spent.tools > 20 || spent.optional > 24 || spent.unions > 16) {
        return Err(
            "a request may have 20 strict tools, with 24 optional arguments and 16 unions among them".into(),
        );
    }
    *budget = spent;
    Ok(closed)
}

impl Closer {
    fn close(&mut self, schema: &mut Object, objects_around: usize) -> Result<(), String> {
        give_enum_a_type(schema)?;
        let is_object = types(schema).contains(&"object");
        let has_branches = schema.get("anyOf").is_some();
        if types(schema).is_empty() && !has_branches {
            return Err("a value in it may be of any type".into());
        }
        if schema.get("prefixItems").is_some()
            || (has_branches && (is_object || schema.get("properties").is_some()))
        {
            return Err("it has a tuple, or an object with alternatives".into());
        }
        self.spent.unions += usize::from(has_branches || types(schema).len() > 1);
        if is_object {
            check_closable(schema, objects_around == 0)?;
        }
        for inner in inner(schema) {
            self.close(inner, objects_around + usize::from(is_object))?;
        }
        if is_object {
            self.close_object(schema)
        } else {
            Ok(())
        }
    }

    fn close_object(&mut self, schema: &mut Object) -> Result<(), String> {
        let required = list(schema, "required").to_vec();
        let mut members = properties(schema).to_vec();
        for (name, property) in &mut members {
            let Some(property) = property
                .as_object_mut()
                .filter(|_| !required.contains(&name.as_str().into()))
            else {
                continue;
            };
            self.spent.optional += 1;
            match (self.requires_all, admits_null(property)) {
                (true, false) => allow_null(property),
                // Null might clear a field, and the model would have no way to leave it alone.
                (true, true) if property.get("default") != Some(&Json::Null) => {
                    return Err(format!(
                        "{name:?} may be null or absent, and strict mode cannot tell the two apart"
                    ));
                }
                _ => {}
            }
        }
        if self.requires_all {
            schema.insert(
                "required",
                Json::Array(
                    members
                        .iter()
                        .map(|(name, _)| name.as_str().into())
                        .collect(),
                ),
            );
        }
        schema.insert("properties", members.into_iter().collect::<Object>());
        schema.insert("additionalProperties", false);
        Ok(())
    }
}

fn check_closable(schema: &Object, is_root: bool) -> Result<(), String> {
    let is_listed = |name: &Json| {
        properties(schema)
            .iter()
            .any(|(listed, _)| name.as_str() == Some(listed))
    };
    let is_open = match schema.get("additionalProperties") {
        Some(others) => *others != Json::Bool(false),
        None => properties(schema).is_empty() && !is_root,
    };
    if is_open || !list(schema, "required").iter().all(is_listed) {
        return Err("an object in it takes names that it does not list".into());
    }
    Ok(())
}

fn give_enum_a_type(schema: &mut Object) -> Result<(), String> {
    let kind = |value: &Json| match value {
        Json::Null => Ok("null"),
        Json::Bool(_) => Ok("boolean"),
        Json::Number(_) => Ok("number"),
        Json::String(_) => Ok("string"),
        _ => Err("an enum in it holds an object or an array"),
    };
    let mut kinds = list(schema, "enum")
        .iter()
        .map(kind)
        .collect::<Result<Vec<_>, _>>()?;
    kinds.sort_unstable();
    kinds.dedup();
    match (&kinds[..], schema.get("type")) {
        ([], _) | (_, Some(_)) => {}
        ([only], None) => schema.insert("type", *only),
        (_, None) => schema.insert(
            "type",
            Json::Array(kinds.into_iter().map(Json::from).collect()),
        ),
    }
    Ok(())
}

fn allow_null(schema: &mut Object) {
    let mut kinds: Vec<_> = types(schema)
        .into_iter()
        .filter(|kind| *kind != "null")
        .map(Json::from)
        .collect();
    if !kinds.is_empty() {
        kinds.push("null".into());
        schema.insert("type", Json::Array(kinds));
    }
    for (keyword, null) in [
        ("enum", Json::Null),
        ("anyOf", Object::default().with("type", "null").into()),
    ] {
        if let Some(Json::Array(all)) = schema.get_mut(keyword)
            && !all.contains(&null)
        {
            all.push(null);
        }
    }
}
