//! JSON Schema, compiled once and applied to values that keep their digits.

mod coerce;
mod instance;
mod violation;

use std::collections::HashSet;
use std::sync::Arc;

use interlock_json::{Json, clip};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, Validator};

pub use coerce::Coercions;
use instance::ExactJson;
pub use violation::Violation;

/// The most faults that are reported for one value.
const MOST_VIOLATIONS: usize = 100;

/// Keywords through which a schema can admit names that its `properties` do not list.
const ADMITS_NAMES: [&str; 15] = [
    "additionalProperties",
    "patternProperties",
    "unevaluatedProperties",
    "propertyNames",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
    "then",
    "else",
    "dependentSchemas",
    "dependencies",
    "$ref",
    "$dynamicRef",
    "$recursiveRef",
];

#[derive(Clone, Debug)]
pub struct Schema(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    json: Json,
    validator: Validator<ExactJson>,
    /// The only names allowed at the root, if the schema lists names and admits no others.
    closed_to: Option<HashSet<String>>,
}

impl Schema {
    /// A fault points into the schema.
    pub fn compile(json: Json) -> Result<Self, Violation> {
        let value = instance::to_serde(&json);
        if let Some(declared) = json.get("$schema").and_then(Json::as_str)
            && Draft::default().detect(&value) == Draft::Unknown
        {
            let message =
                format!("$schema {:?} is not draft 4, 6, 7, 2019-09 or 2020-12", clip(declared, 200));
            return Err(Violation { pointer: "/$schema".into(), message });
        }
        let options = jsonschema::options_for::<ExactJson>().offline().should_validate_formats(false);
        let validator = options.build(&value).map_err(|error| {
            let message = match error.kind() {
                ValidationErrorKind::Referencing(cause) => {
                    format!("a reference cannot be followed, and none is ever fetched: {cause}")
                }
                _ => error.to_string(),
            };
            Violation { pointer: error.instance_path().to_string(), message: clip(&message, 300).into() }
        })?;
        let closed_to = is_closed(&json).then(|| declared_names(&json).map(String::from).collect());
        Ok(Schema(Arc::new(Compiled { json, validator, closed_to })))
    }

    /// Arguments are always an object, and MCP clients refuse a whole list if one schema does not say so.
    pub(crate) fn require_object_root(schema: &mut Json) -> Result<(), String> {
        let kind = schema.kind();
        let root = schema.as_object_mut().ok_or(format!("its input schema is {kind}, not an object"))?;
        let object = Json::from("object");
        match root.get("type") {
            Some(Json::Array(kinds)) if kinds.contains(&object) => {}
            Some(other) if *other != object => {
                return Err(format!("its input schema has the type {}, not object", other.to_plain_text()));
            }
            _ => {}
        }
        root.insert("type", object);
        Ok(())
    }

    pub fn json(&self) -> &Json {
        &self.0.json
    }

    /// The schema with our rule on undeclared arguments written in.
    pub(crate) fn closed(json: &Json) -> Json {
        let Some(root) = json.as_object().filter(|_| is_closed(json)) else { return json.clone() };
        let unlisted = declared_names(json).map(|name| (name.to_owned(), true.into()));
        let properties: interlock_json::Object =
            json.entries("properties").iter().cloned().chain(unlisted).collect();
        root.clone().with("properties", properties).with("additionalProperties", false).into()
    }

    /// The names that the root lists.
    pub fn properties(&self) -> impl Iterator<Item = &str> {
        self.json()
            .get("properties")
            .and_then(Json::as_object)
            .into_iter()
            .flat_map(|properties| properties.names())
    }

    pub fn requires_any(&self) -> bool {
        strings(self.json().get("required")).next().is_some()
    }

    pub fn requires(&self, name: &str) -> bool {
        strings(self.json().get("required")).any(|required| required == name)
    }

    /// Whether some valid arguments could have this name.
    pub(crate) fn may_have(&self, name: &str) -> bool {
        let json = self.json();
        let only_listed = json.get("additionalProperties") == Some(&Json::Bool(false))
            && json.get("patternProperties").is_none();
        let lists = |name| declared_names(json).any(|declared| declared == name);
        lists(name) || (self.0.closed_to.is_none() && !only_listed)
    }

    /// Whether the schema describes no argument at all.
    pub fn takes_nothing(&self) -> bool {
        let admits =
            |keyword: &&str| self.json().get(keyword).is_some_and(|value| *value != Json::Bool(false));
        declared_names(self.json()).next().is_none() && !ADMITS_NAMES.iter().any(admits)
    }

    /// What the schema itself finds wrong with a value.
    pub fn violations(&self, value: &Json) -> Vec<Violation> {
        if self.0.validator.is_valid(value) {
            return Vec::new();
        }
        let errors = self.0.validator.iter_errors(value);
        let mut violations: Vec<_> =
            errors.flat_map(|error| violation::explain(&error, self)).take(MOST_VIOLATIONS).collect();
        if violations.is_empty() {
            violations
                .push(Violation { pointer: String::new(), message: "does not match the schema".into() });
        }
        violations
    }

    /// As [`Schema::violations`], and undeclared arguments too: a misspelt `dry_run` must not vanish.
    pub fn violations_of_arguments(&self, arguments: &Json) -> Vec<Violation> {
        let mut violations = self.violations(arguments);
        if let (Some(declared), Some(given)) = (&self.0.closed_to, arguments.as_object()) {
            let undeclared = given.names().filter(|name| !declared.contains(*name));
            violations.extend(undeclared.take(MOST_VIOLATIONS).map(|name| Violation::undeclared(name, self)));
        }
        violations
    }
}

fn is_closed(schema: &Json) -> bool {
    schema.get("properties").is_some() && ADMITS_NAMES.iter().all(|keyword| schema.get(keyword).is_none())
}

fn strings(list: Option<&Json>) -> impl Iterator<Item = &str> {
    list.and_then(Json::as_array).unwrap_or_default().iter().filter_map(Json::as_str)
}

/// A name that the root can require is declared, or no call could be valid.
fn declared_names(schema: &Json) -> impl Iterator<Item = &str> {
    let members =
        |keyword| schema.get(keyword).and_then(Json::as_object).map_or(&[][..], |object| object.members());
    let dependent = members("dependentRequired")
        .iter()
        .flat_map(|(name, others)| strings(Some(others)).chain([name.as_str()]));
    members("properties")
        .iter()
        .map(|(name, _)| name.as_str())
        .chain(strings(schema.get("required")))
        .chain(dependent)
}
