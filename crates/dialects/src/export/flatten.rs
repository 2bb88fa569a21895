//! A schema of any draft as one that all providers can read: no reference, `allOf`, `oneOf` or boolean
//! schema in it, and a plain object at its root. It may admit more than the original, and never less.

use interlock_json::{Json, Members, Object};
use percent_encoding::percent_decode_str;

const MAX_SCHEMAS: usize = 20_000;
const DEEPEST: usize = 64;
/// What no provider reads, and the model need not.
const DROPPED: [&str; 18] = [
    "$schema",
    "$id",
    "id",
    "$comment",
    "$defs",
    "definitions",
    "$anchor",
    "$dynamicAnchor",
    "$dynamicRef",
    "$recursiveRef",
    "$recursiveAnchor",
    "$vocabulary",
    "if",
    "not",
    "contains",
    "unevaluatedItems",
    "propertyNames",
    "contentSchema",
];

struct Flattener<'a> {
    root: &'a Json,
    /// The targets of the references that lead here.
    path: Vec<&'a Json>,
    schemas_left: usize,
}

/// Fails with the reason why the tool's schema cannot be flattened.
pub(super) fn of_definition(definition: &Members) -> Result<Object, String> {
    let schema = definition
        .get("inputSchema")
        .and_then(|schema| schema.parse().ok());
    flatten(&schema.ok_or("it has no input schema")?)
}

pub(super) fn flatten(schema: &Json) -> Result<Object, String> {
    let mut root = Flattener {
        root: schema,
        path: vec![schema],
        schemas_left: MAX_SCHEMAS,
    }
    .flat(schema, 0)?;
    merge_alternatives(&mut root);
    root.retain(|name, _| !matches!(name, "enum" | "items" | "prefixItems"));
    root.insert("type", "object");
    if root.get("properties").is_none() {
        // Without `properties` the original admits any name, and must not read as taking none.
        let others = root.remove("additionalProperties").unwrap_or(true.into());
        root = root
            .with("properties", Object::default())
            .with("additionalProperties", others);
    }
    Ok(root)
}

impl<'a> Flattener<'a> {
    fn flat(&mut self, schema: &'a Json, depth: usize) -> Result<Object, String> {
        self.schemas_left = self
            .schemas_left
            .checked_sub(1)
            .filter(|_| depth < DEEPEST)
            .ok_or("its schema is too large or too deep once its references are written out")?;
        let (mut flat, mut parts) = (Object::default(), Vec::new());
        for (keyword, value) in schema.as_object().map_or(&[][..], Object::members) {
            let mut each = |schemas: &'a [Json]| -> Result<Vec<_>, String> {
                let possible = schemas
                    .iter()
                    .filter(|schema| **schema != Json::Bool(false));
                possible
                    .map(|schema| self.flat(schema, depth + 1).map(Json::Object))
                    .collect()
            };
            match (keyword.as_str(), value) {
                ("$ref", Json::String(reference)) => {
                    parts.push(self.follow(reference, depth)?.into())
                }
                ("allOf", Json::Array(schemas)) => parts.extend(each(schemas)?),
                ("anyOf" | "oneOf", Json::Array(schemas)) => {
                    parts.push(
                        Object::default()
                            .with("anyOf", Json::Array(each(schemas)?))
                            .into(),
                    );
                }
                ("then" | "else", _) => parts.push(as_optional(self.flat(value, depth + 1)?)),
                ("dependentSchemas" | "dependencies", Json::Object(named)) => {
                    for (_, schema) in named.members() {
                        parts.push(as_optional(self.flat(schema, depth + 1)?));
                    }
                }
                ("items" | "prefixItems", Json::Array(schemas)) => {
                    flat.insert("prefixItems", Json::Array(each(schemas)?))
                }
                ("items" | "additionalProperties", Json::Object(_)) => {
                    flat.insert(keyword, self.flat(value, depth + 1)?)
                }
                ("properties", Json::Object(properties)) => {
                    let possible = properties
                        .members()
                        .iter()
                        .filter(|(_, schema)| *schema != Json::Bool(false));
                    let each = possible.map(|(name, schema)| {
                        Ok((name.clone(), self.flat(schema, depth + 1)?.into()))
                    });
                    flat.insert(keyword, each.collect::<Result<Object, String>>()?);
                }
                ("const", _) => flat.insert("enum", Json::Array(vec![value.clone()])),
                ("exclusiveMinimum" | "exclusiveMaximum", Json::Bool(_))
                | ("items" | "additionalItems", _) => {}
                ("patternProperties" | "unevaluatedProperties", _) => {}
                _ if DROPPED.contains(&keyword.as_str()) => {}
                _ => flat.insert(keyword, value.clone()),
            }
        }
        if schema.get("patternProperties").is_some() {
            flat.insert("additionalProperties", true);
        }
        parts
            .iter()
            .filter_map(Json::as_object)
            .for_each(|part| merge(&mut flat, part));
        if types(&flat).contains(&"array") && flat.get("items").is_none() {
            flat.insert("items", Object::default());
        }
        Ok(flat)
    }

    /// Where a schema contains itself, only its type is said.
    fn follow(&mut self, reference: &str, depth: usize) -> Result<Object, String> {
        let unknown = || {
            format!(
                "the reference {:?} is not a pointer into its own schema",
                interlock_json::clip(reference, 80)
            )
        };
        let target = resolve(self.root, reference).ok_or_else(unknown)?;
        if self.path.iter().any(|outer| std::ptr::eq(*outer, target)) {
            let mut loose = Object::default().with(
                "description",
                "The same shape as the value that contains it.",
            );
            target
                .get("type")
                .into_iter()
                .for_each(|kind| loose.insert("type", kind.clone()));
            return Ok(loose);
        }
        self.path.push(target);
        let flat = self.flat(target, depth + 1);
        self.path.pop();
        flat
    }
}

fn resolve<'a>(root: &'a Json, reference: &str) -> Option<&'a Json> {
    let fragment = percent_decode_str(reference.strip_prefix('#')?)
        .decode_utf8()
        .ok()?;
    if !fragment.is_empty() && !fragment.starts_with('/') {
        let mut named = ["$defs", "definitions"]
            .into_iter()
            .filter_map(|name| root.get(name)?.as_object());
        let is_it =
            |schema: &&Json| schema.get("$anchor").and_then(Json::as_str) == Some(&fragment);
        return named
            .find_map(|named| named.members().iter().map(|(_, schema)| schema).find(is_it));
    }
    root.pointer(&fragment)
}

/// What a schema that applies only at times adds to those that always do: its properties.
fn as_optional(mut schema: Object) -> Json {
    merge_alternatives(&mut schema);
    schema.retain(|keyword, _| keyword == "properties");
    schema.into()
}

/// Adds what `part` also demands. Where both speak, `whole` stands.
fn merge(whole: &mut Object, part: &Object) {
    for (keyword, value) in part.members() {
        match (keyword.as_str(), whole.get_mut(keyword), value) {
            ("properties", Some(Json::Object(properties)), Json::Object(more)) => {
                for (name, schema) in more.members() {
                    match (properties.get_mut(name), schema) {
                        (Some(Json::Object(known)), Json::Object(schema)) => merge(known, schema),
                        _ => properties.insert(name, schema.clone()),
                    }
                }
            }
            ("required", Some(Json::Array(required)), Json::Array(more)) => {
                let new: Vec<_> = more
                    .iter()
                    .filter(|name| !required.contains(name))
                    .cloned()
                    .collect();
                required.extend(new);
            }
            ("anyOf", Some(_), Json::Array(branches)) => merge_branches(whole, branches),
            (_, Some(_), _) => {}
            (_, None, _) => whole.insert(keyword, value.clone()),
        }
    }
}

/// No provider takes alternatives at the root. They become one object, and a sentence.
fn merge_alternatives(schema: &mut Object) {
    if let Some(Json::Array(branches)) = schema.remove("anyOf") {
        merge_branches(schema, &branches);
    }
}

fn merge_branches(root: &mut Object, branches: &[Json]) {
    let mut branches = branches.to_vec();
    branches
        .iter_mut()
        .filter_map(Json::as_object_mut)
        .for_each(merge_alternatives);
    let required = |branch: &Json| {
        branch
            .get("required")
            .and_then(Json::as_array)
            .unwrap_or_default()
            .to_vec()
    };
    let mut forms: Vec<(&str, Vec<Json>)> = Vec::new();
    for (name, schema) in branches
        .iter()
        .filter_map(Json::as_object)
        .flat_map(properties)
    {
        match forms.iter_mut().find(|(known, _)| known == name) {
            Some((_, schemas)) if schemas.contains(schema) => {}
            Some((_, schemas)) => schemas.push(schema.clone()),
            None => forms.push((name, vec![schema.clone()])),
        }
    }
    let union = |(name, mut schemas): (&str, Vec<Json>)| match schemas.len() {
        1 => (name.to_owned(), schemas.remove(0)),
        _ => (
            name.to_owned(),
            Object::default().with("anyOf", Json::Array(schemas)).into(),
        ),
    };
    let mut common = branches.first().map(required).unwrap_or_default();
    common.retain(|name| {
        branches
            .iter()
            .all(|branch| required(branch).contains(name))
    });
    let mut merged = Object::default().with("required", Json::Array(common));
    if !forms.is_empty() {
        merged.insert(
            "properties",
            forms.into_iter().map(union).collect::<Object>(),
        );
    }
    merge(root, &merged);
    let words = |branch| {
        required(branch)
            .iter()
            .filter_map(Json::as_str)
            .collect::<Vec<_>>()
            .join(" and ")
    };
    let sets: Vec<_> = branches.iter().map(words).collect();
    if sets.iter().all(|set| !set.is_empty()) && sets.iter().any(|set| *set != sets[0]) {
        describe(root, &format!("Give one of these: {}.", sets.join("; ")));
    }
}

pub(super) fn describe(schema: &mut Object, sentence: &str) {
    let before = schema
        .get("description")
        .and_then(Json::as_str)
        .unwrap_or_default();
    schema.insert("description", format!("{before} {sentence}").trim_start());
}

pub(super) fn properties(schema: &Object) -> &[(String, Json)] {
    schema
        .get("properties")
        .and_then(Json::as_object)
        .map_or(&[], Object::members)
}

pub(super) fn list<'a>(schema: &'a Object, keyword: &str) -> &'a [Json] {
    schema
        .get(keyword)
        .and_then(Json::as_array)
        .unwrap_or_default()
}

pub(super) fn types(schema: &Object) -> Vec<&str> {
    let one = schema.get("type").and_then(Json::as_str);
    one.into_iter()
        .chain(list(schema, "type").iter().filter_map(Json::as_str))
        .collect()
}

pub(super) fn admits_null(schema: &Object) -> bool {
    let (types, branches) = (types(schema), list(schema, "anyOf"));
    (types.is_empty() || types.contains(&"null"))
        && (schema.get("enum").is_none() || list(schema, "enum").contains(&Json::Null))
        && (branches.is_empty() || branches.iter().filter_map(Json::as_object).any(admits_null))
}

/// The schemas directly inside a flat one.
pub(super) fn inner(schema: &mut Object) -> Vec<&mut Object> {
    let keywords: Vec<_> = schema.names().map(String::from).collect();
    let mut found = Vec::new();
    for (keyword, value) in keywords.iter().zip(schema.values_mut()) {
        match (keyword.as_str(), value) {
            ("properties", Json::Object(named)) => {
                found.extend(named.values_mut().filter_map(Json::as_object_mut))
            }
            ("anyOf" | "prefixItems", Json::Array(all)) => {
                found.extend(all.iter_mut().filter_map(Json::as_object_mut))
            }
            ("items" | "additionalProperties", Json::Object(one)) => found.push(one),
            _ => {}
        }
    }
    found
}
