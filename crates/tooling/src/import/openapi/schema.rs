//! An API's schemas as JSON Schema 2020-12, for requests.

use indexmap::IndexMap;
use interlock_json::{Json, Object, clip};

use super::reference::{resolved, target};

const LONGEST_DESCRIPTION: usize = 300;
const KEPT: &str = "type enum const format pattern default minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength \
    maxLength minItems maxItems uniqueItems minProperties maxProperties dependentRequired deprecated";
const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];

/// Converts the schemas of one operation, and gathers those that they refer to.
pub(super) struct Converter<'a> {
    document: &'a Json,
    /// By reference: its name under `$defs`, and what it leads to.
    referred: IndexMap<&'a str, (String, &'a Json)>,
    keeps_patterns: bool,
    pub has_unresolved: bool,
}

impl<'a> Converter<'a> {
    pub fn new(document: &'a Json, keeps_patterns: bool) -> Self {
        Converter {
            document,
            referred: IndexMap::new(),
            keeps_patterns,
            has_unresolved: false,
        }
    }

    /// With its own reference, and any `allOf` of objects, written out.
    pub fn whole(&mut self, schema: &'a Json) -> Object {
        self.merged(schema, 0)
    }

    fn merged(&mut self, schema: &'a Json, depth: usize) -> Object {
        let schema = resolved(self.document, schema);
        let parts = schema.list("allOf");
        let is_object = |part: &Json| {
            ["oneOf", "anyOf", "$ref"]
                .iter()
                .all(|key| part.get(key).is_none())
                && part.text("type").is_none_or(|kind| kind == "object")
        };
        if depth > 4
            || parts.is_empty()
            || !parts
                .iter()
                .all(|part| is_object(resolved(self.document, part)))
        {
            return self.convert(schema);
        }
        let own: Object = self.keywords(schema, true);
        let all: Vec<Json> = [own]
            .into_iter()
            .chain(parts.iter().map(|part| self.merged(part, depth + 1)))
            .map(Json::from)
            .collect();
        let can_merge = |keyword: &str| {
            matches!(
                keyword,
                "type" | "required" | "properties" | "description" | "deprecated"
            )
        };
        let is_mergeable = |part: &Json| {
            part.as_object()
                .is_some_and(|part| part.names().all(can_merge))
                && part.get("type").is_none_or(|kind| kind.as_str().is_some())
        };
        if !all.iter().all(is_mergeable) || all.iter().all(|part| part.get("properties").is_none())
        {
            return self.convert(schema);
        }
        let unsent = self.read_only(schema, 0);
        let mut required: Vec<_> = all
            .iter()
            .flat_map(|part| part.list("required"))
            .filter_map(Json::as_str)
            .collect();
        required.retain(|name| !unsent.contains(name));
        required.sort_unstable();
        required.dedup();
        let mut properties = Object::default();
        for (name, property) in all.iter().flat_map(|part| part.entries("properties")) {
            let with_earlier = |earlier: &Json| {
                Object::default()
                    .with("allOf", vec![earlier.clone(), property.clone()])
                    .into()
            };
            properties.insert(
                name,
                properties
                    .get(name)
                    .filter(|earlier| *earlier != property)
                    .map_or(property.clone(), with_earlier),
            );
        }
        Object::default()
            .with("type", "object")
            .with("required", required)
            .with("properties", properties)
    }

    /// The properties that no request has, also those of its parts.
    fn read_only(&self, schema: &'a Json, depth: usize) -> Vec<&'a str> {
        let is_unsent = |(_, property): &&'a (String, Json)| {
            property.is("readOnly") || resolved(self.document, property).is("readOnly")
        };
        let parts = schema
            .list("allOf")
            .iter()
            .filter(|_| depth < 5)
            .flat_map(|part| self.read_only(resolved(self.document, part), depth + 1));
        schema
            .entries("properties")
            .iter()
            .filter(is_unsent)
            .map(|(name, _)| name.as_str())
            .chain(parts)
            .collect()
    }

    fn convert(&mut self, schema: &'a Json) -> Object {
        self.keywords(schema, false)
    }

    fn keywords(&mut self, schema: &'a Json, but_all_of: bool) -> Object {
        let mut out = Object::default();
        let unsent = self.read_only(schema, 0);
        for (keyword, value) in schema.as_object().map_or(&[][..], Object::members) {
            match (keyword.as_str(), value) {
                ("$ref", Json::String(reference)) => self
                    .refer(reference)
                    .into_iter()
                    .for_each(|local| out.insert("$ref", local)),
                ("description", Json::String(text)) => out.insert(keyword, brief(text)),
                ("properties", Json::Object(all)) => {
                    let sent = all
                        .members()
                        .iter()
                        .filter(|(name, _)| !unsent.contains(&name.as_str()));
                    out.insert(
                        keyword,
                        sent.map(|(name, property)| (name.clone(), self.convert(property).into()))
                            .collect::<Object>(),
                    );
                }
                ("required", Json::Array(names)) => {
                    let names: indexmap::IndexSet<_> = names
                        .iter()
                        .filter_map(Json::as_str)
                        .filter(|name| !unsent.contains(name))
                        .collect();
                    out.insert(keyword, names.into_iter().collect::<Vec<_>>());
                }
                ("allOf", _) if but_all_of => {}
                // APIs tell alternatives apart by more than their schemas say, so more than one often fits.
                ("allOf" | "anyOf" | "oneOf" | "prefixItems", Json::Array(all))
                    if !all.is_empty() =>
                {
                    let mut all: Vec<_> = all.iter().map(|inner| self.convert(inner)).collect();

                    for part in all.iter_mut().filter(|_| keyword == "allOf") {
                        if let Some(Json::Array(names)) = part.get_mut("required") {
                            names.retain(|name| {
                                name.as_str().is_none_or(|name| !unsent.contains(&name))
                            });
                        }
                    }
                    out.insert(if keyword == "oneOf" { "anyOf" } else { keyword }, all);
                }
                ("items" | "additionalProperties", Json::Object(_)) => {
                    out.insert(keyword, self.convert(value))
                }
                ("additionalProperties", Json::Bool(_)) => out.insert(keyword, value.clone()),
                ("exclusiveMinimum" | "exclusiveMaximum", Json::Bool(_)) => {}
                ("minimum", _) if schema.is("exclusiveMinimum") => {
                    out.insert("exclusiveMinimum", value.clone())
                }
                ("maximum", _) if schema.is("exclusiveMaximum") => {
                    out.insert("exclusiveMaximum", value.clone())
                }
                ("type", Json::String(kind)) if !TYPES.contains(&kind.as_str()) => {}
                ("pattern", _) if !self.keeps_patterns => {}
                _ if KEPT.split_ascii_whitespace().any(|kept| kept == keyword) => {
                    out.insert(keyword, value.clone())
                }
                _ => {}
            }
        }
        if schema.is("nullable") {
            or_null(out)
        } else {
            out
        }
    }

    fn refer(&mut self, reference: &'a str) -> Option<String> {
        let found = target(self.document, reference);
        self.has_unresolved |= found.is_none();
        let last = reference.rsplit('/').next().unwrap_or_default();
        let mut name: String = last
            .chars()
            .map(|c| {
                if c.is_ascii_alphanumeric() || "_.-".contains(c) {
                    c
                } else {
                    '_'
                }
            })
            .collect();
        if self.referred.values().any(|(taken, _)| *taken == name) {
            name += &format!("_{}", self.referred.len());
        }
        Some(format!(
            "#/$defs/{}",
            self.referred.entry(reference).or_insert((name, found?)).0
        ))
    }

    /// All that the converted schemas refer to, directly or not.
    pub fn definitions(&mut self) -> Object {
        let mut done = Vec::new();
        while let Some((_, (name, schema))) = self.referred.get_index(done.len()) {
            let (name, schema) = (name.clone(), *schema);
            done.push((name, self.convert(schema).into()));
        }
        done.into_iter().collect()
    }
}

fn or_null(mut schema: Object) -> Object {
    let Some(Json::String(kind)) = schema.get("type").cloned() else {
        return Object::default().with(
            "anyOf",
            vec![schema, Object::default().with("type", "null")],
        );
    };
    if let Some(Json::Array(values)) = schema.get_mut("enum").filter(|values| {
        values
            .as_array()
            .is_some_and(|all| !all.contains(&Json::Null))
    }) {
        values.push(Json::Null);
    }
    schema.with("type", vec![kind.as_str(), "null"])
}

/// The first paragraph, on one line: every word of it is sent with each turn.
pub(super) fn brief(text: &str) -> String {
    let paragraph = text.trim().split("\n\n").next().unwrap_or_default();
    clip(
        &paragraph.split_whitespace().collect::<Vec<_>>().join(" "),
        LONGEST_DESCRIPTION,
    )
    .into()
}
