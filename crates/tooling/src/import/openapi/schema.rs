//! An API's schemas as JSON Schema 2020-12, for requests.

use indexmap::{IndexMap, IndexSet};
use interlock_contract::{NAMED_SCHEMA_KEYWORDS, SCHEMA_KEYWORDS, built_in_document};
use interlock_json::{Json, Object, clip};

use super::document::{Document, Version};
use super::merge::merge;
use super::parts::{is_file, read_only};
use crate::import::names::legal_name;

pub(super) static ANYTHING: Json = Json::Bool(true);
const LONGEST_DESCRIPTION: usize = 300;
/// How many `allOf` and `$ref` of one operation are written out. The rest stay as they are.
const MOST_MERGES: usize = 200;
/// Those that have no schema in them. Examples, titles and extensions would only cost tokens.
const KEPT: &str = "type enum const format pattern default minimum maximum exclusiveMinimum \
    exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minContains \
    maxContains minProperties maxProperties dependentRequired deprecated";
const TYPES: [&str; 7] = [
    "null", "boolean", "integer", "number", "string", "array", "object",
];
const FILE: &str = "
description: 'A file: its text, or an object with its filename and either text or base64.'
type: [string, object]
properties:
  filename: { type: string }
  content_type: { type: string }
  text: { type: string }
  base64: { type: string }
additionalProperties: false
";

/// Converts the schemas of one operation, and gathers those that they refer to.
pub(super) struct Converter<'a> {
    document: &'a Document,
    /// By reference: its name under `$defs`, and what it leads to.
    referred: IndexMap<&'a str, (String, &'a Json)>,
    merges_left: usize,
    /// Why a schema cannot be had.
    problem: Option<String>,
    /// A binary string is a file of a multipart body.
    pub takes_files: bool,
}

impl<'a> Converter<'a> {
    pub fn new(document: &'a Document) -> Self {
        Converter {
            document,
            referred: IndexMap::new(),
            merges_left: MOST_MERGES,
            problem: None,
            takes_files: false,
        }
    }

    /// With its own `$ref` and `allOf` written out, where one schema can say the same.
    pub fn whole(&mut self, schema: &'a Json) -> Object {
        let referred_before = self.referred.len();
        if let Some(merged) = self.merged(schema) {
            return with_null(schema, merged);
        }
        self.referred.truncate(referred_before);
        match self.convert(schema) {
            Json::Object(converted) => converted,
            Json::Bool(false) => Object::default().with("not", Object::default()),
            _ => Object::default(),
        }
    }

    /// All that the converted schemas refer to, directly or not. Fails if one cannot be had.
    pub fn definitions(&mut self) -> Result<Object, String> {
        let mut done = Vec::new();
        while let Some((_, (name, schema))) = self.referred.get_index(done.len()) {
            let (name, schema) = (name.clone(), *schema);
            done.push((name, self.convert(schema)));
        }
        self.problem
            .take()
            .map_or(Ok(done.into_iter().collect()), Err)
    }

    fn merged(&mut self, schema: &'a Json) -> Option<Object> {
        let mut parts: Vec<_> = schema.list("allOf").iter().collect();
        if let Some(reference) = schema.text("$ref") {
            parts.insert(0, self.document.target(reference).ok()?);
        }
        if parts.is_empty() {
            return None;
        }
        self.merges_left = self.merges_left.checked_sub(1)?;
        let mut merged = self.keywords(schema, &["$ref", "allOf"]);
        for part in parts {
            merged = merge(merged, self.whole(part))?;
        }
        drop_from_required(&mut merged, &read_only(self.document, schema));
        Some(merged)
    }

    fn convert(&mut self, schema: &'a Json) -> Json {
        match schema {
            Json::Bool(_) => schema.clone(),
            Json::Array(schemas) => {
                Json::Array(schemas.iter().map(|one| self.convert(one)).collect())
            }
            _ if self.takes_files && is_file(schema) => built_in_document(FILE),
            _ => with_null(schema, self.keywords(schema, &[])).into(),
        }
    }

    fn keywords(&mut self, schema: &'a Json, skipped: &[&str]) -> Object {
        let mut out = Object::default();
        let unsent = read_only(self.document, schema);
        let ignores_siblings =
            schema.text("$ref").is_some() && self.document.version < Version::OpenApi31OrLater;
        for (keyword, value) in schema.as_object().map_or(&[][..], Object::members) {
            let keyword = keyword.as_str();
            let is_ignored = ignores_siblings && !matches!(keyword, "$ref" | "description");
            if !is_ignored && !skipped.contains(&keyword) {
                self.add_keyword(&mut out, schema, (keyword, value), &unsent);
            }
        }
        drop_from_required(&mut out, &unsent);
        loosen_one_of(&mut out);
        out
    }

    fn add_keyword(
        &mut self,
        out: &mut Object,
        schema: &'a Json,
        (keyword, value): (&str, &'a Json),
        unsent: &[&str],
    ) {
        match (keyword, value) {
            ("default" | "const", _) => out.insert(keyword, value.clone()),
            // Generators write these for a keyword that they have no value for.
            (_, Json::Null) => {}
            (_, Json::Array(items)) if items.is_empty() => {}
            ("$ref", Json::String(reference)) => out.insert(keyword, self.refer(reference)),
            ("$dynamicRef", _) => self.problem = Some("its schema has a $dynamicRef".into()),
            ("description", Json::String(text)) => out.insert(keyword, brief(text)),
            ("required", Json::Array(names)) => {
                let names: IndexSet<_> = names.iter().map(Json::to_plain_text).collect();
                out.insert(
                    keyword,
                    names.into_iter().map(String::from).collect::<Vec<_>>(),
                );
            }
            // What is referred to is gathered at the root.
            ("$defs" | "definitions", _) => {}
            ("properties", _) => {
                // A closed object would refuse a read-only member that is sent back.
                let is_open = schema.get("additionalProperties").is_none();
                out.insert(
                    keyword,
                    self.named_schemas(value, if is_open { unsent } else { &[] }),
                );
            }
            ("dependencies", _) => out.insert(keyword, value.clone()),
            _ if NAMED_SCHEMA_KEYWORDS.contains(&keyword) => {
                out.insert(keyword, self.named_schemas(value, &[]))
            }
            _ if SCHEMA_KEYWORDS.contains(&keyword) => out.insert(keyword, self.convert(value)),
            ("exclusiveMinimum" | "exclusiveMaximum", Json::Bool(_)) => {}
            ("minimum", _) if schema.is("exclusiveMinimum") => {
                out.insert("exclusiveMinimum", value.clone())
            }
            ("maximum", _) if schema.is("exclusiveMaximum") => {
                out.insert("exclusiveMaximum", value.clone())
            }
            ("type", Json::String(kind)) if !TYPES.contains(&kind.as_str()) => {}
            _ if KEPT.split_ascii_whitespace().any(|kept| kept == keyword) => {
                out.insert(keyword, value.clone())
            }
            _ => {}
        }
    }

    /// Documents in many files may refer to a whole map of properties.
    fn named_schemas(&mut self, map: &'a Json, but: &[&str]) -> Object {
        let map = self.document.resolve(map).unwrap_or_else(|problem| {
            self.problem = Some(problem);
            &ANYTHING
        });
        let all = map.as_object().map_or(&[][..], Object::members).iter();
        let kept = all.filter(|(name, _)| !but.contains(&name.as_str()));
        kept.map(|(name, schema)| (name.clone(), self.convert(schema)))
            .collect()
    }

    /// Gives the reference that the draft has in its place.
    fn refer(&mut self, reference: &'a str) -> String {
        let document = self.document;
        let followed = document
            .target(reference)
            .and_then(|schema| document.resolve(schema).and(Ok(schema)));
        let schema = followed.unwrap_or_else(|problem| {
            self.problem = Some(problem);
            &ANYTHING
        });
        if !self.referred.contains_key(reference) {
            let mut name = legal_name(document.name_of(reference));
            while self.referred.values().any(|(taken, _)| *taken == name) {
                name += &format!("_{}", self.referred.len());
            }
            self.referred.insert(reference, (name, schema));
        }
        format!("#/$defs/{}", self.referred[reference].0)
    }
}

fn drop_from_required(schema: &mut Object, unsent: &[&str]) {
    if let Some(Json::Array(names)) = schema.get_mut("required") {
        names.retain(|name| name.as_str().is_none_or(|name| !unsent.contains(&name)));
    }
    if let Some(Json::Array(parts)) = schema.get_mut("allOf") {
        for part in parts.iter_mut().filter_map(Json::as_object_mut) {
            drop_from_required(part, unsent);
        }
    }
}

/// APIs tell types apart by more than their schemas say, so more than one often fits. A `oneOf` of
/// other things, such as which member must be there, means what it says.
fn loosen_one_of(schema: &mut Object) {
    let is_a_type = |one: &Json| {
        let is_no_object = one
            .get("type")
            .is_some_and(|kind| kind.as_str() != Some("object"));
        is_no_object
            || ["$ref", "properties", "allOf"]
                .iter()
                .any(|key| one.get(key).is_some())
    };
    let alternatives = schema
        .get("oneOf")
        .and_then(Json::as_array)
        .unwrap_or_default();
    if !alternatives.iter().any(is_a_type) {
        return;
    }
    let alternatives = schema.remove("oneOf").unwrap_or_default();
    if schema.get("anyOf").is_none() {
        return schema.insert("anyOf", alternatives);
    }
    let mut all = schema
        .get("allOf")
        .and_then(Json::as_array)
        .unwrap_or_default()
        .to_vec();
    all.push(Object::default().with("anyOf", alternatives).into());
    schema.insert("allOf", all);
}

/// `converted`, admitting null if `schema` says so in the way of OpenAPI 3.0 or Swagger.
fn with_null(schema: &Json, mut converted: Object) -> Object {
    if !schema.is("nullable") && !schema.is("x-nullable") {
        return converted;
    }
    let has_parts = ["$ref", "allOf", "anyOf", "oneOf", "const"]
        .iter()
        .any(|key| converted.get(key).is_some());
    let kind = converted
        .get("type")
        .and_then(Json::as_str)
        .map(String::from);
    let Some(kind) = kind.filter(|kind| !has_parts && kind != "null") else {
        let null = Object::default().with("type", "null");
        return Object::default().with("anyOf", vec![converted, null]);
    };
    if let Some(Json::Array(values)) = converted.get_mut("enum")
        && !values.contains(&Json::Null)
    {
        values.push(Json::Null);
    }
    converted.with("type", vec![kind.as_str(), "null"])
}

/// The first paragraph, on one line: every word of it is sent with each turn.
pub(super) fn brief(text: &str) -> String {
    let paragraph = text.trim().split("\n\n").next().unwrap_or_default();
    let line = paragraph.split_whitespace().collect::<Vec<_>>().join(" ");
    clip(&line, LONGEST_DESCRIPTION).into()
}
