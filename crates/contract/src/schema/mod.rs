//! JSON Schema, compiled once and applied to values that keep their digits.

mod coerce;
mod exact;
mod instance;
mod javascript_pattern;
mod lenient;
mod metered;
mod multiple;
mod placeholders;
mod root;
mod subschemas;
mod violation;

use std::collections::HashSet;
use std::sync::Arc;

use interlock_json::{Json, clip};
use jsonschema::error::ValidationErrorKind;
use jsonschema::{Draft, ValidationError, Validator};

pub use self::coerce::Coercions;
use self::instance::ExactJson;
use self::placeholders::NumberPlaceholders;
use self::root::{ADMITS_NAMES, declared_names, is_closed, strings};
pub use self::subschemas::{NAMED_SCHEMA_KEYWORDS, SCHEMA_KEYWORDS};
use self::violation::MAX_VIOLATIONS;
pub use self::violation::Violation;
use crate::cost_limit;

/// A string that is opened may hold more to read.
const COERCION_ROUNDS: usize = 4;
const FULLY_EXPLAINED_VALUES: usize = 20_000;
const EXPLAINED_VALUES: usize = 200_000;
const MAX_STEPS: u32 = 5_000_000;
const EXPLAINING_STEPS: u32 = 20_000;

/// A compiled JSON Schema. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Schema(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    json: Json,
    validator: Validator<ExactJson>,
    /// The only names allowed at the root, if the schema lists names and admits no others.
    closed_to: Option<HashSet<String>>,
    has_extensions: bool,
}

impl Schema {
    /// A fault points into the schema.
    pub fn compile(json: Json) -> Result<Self, Violation> {
        let mut placeholders = NumberPlaceholders::default();
        let translated = javascript_pattern::translate_all(&json);
        let mut value = placeholders.convert(translated.as_ref().unwrap_or(&json));
        if let Some(declared) = json.get("$schema").and_then(Json::as_str)
            && Draft::default().detect(&value) == Draft::Unknown
        {
            let message = format!(
                "$schema {:?} is not draft 4, 6, 7, 2019-09 or 2020-12",
                clip(declared, 200)
            );
            return Err(Violation {
                pointer: "/$schema".into(),
                message,
            });
        }
        let mut options = jsonschema::options_for::<ExactJson>()
            .offline()
            .should_validate_formats(false);
        if metered::can_blow_up(&value) {
            metered::add_steps(&mut value);
            options = options.with_keyword(metered::KEYWORD, |_, _, _| Ok(Box::new(metered::Step)));
        }
        let options = exact::add_keywords(options, &value, placeholders);
        let validator = options.build(&value).map_err(|error| {
            let message = match error.kind() {
                ValidationErrorKind::Referencing(cause) => {
                    format!("a reference cannot be followed, and none is ever fetched: {cause}")
                }
                _ => error.to_string(),
            };
            Violation {
                pointer: error.instance_path().to_string(),
                message: clip(&message, 300).into(),
            }
        })?;
        let closed_to = is_closed(&json).then(|| declared_names(&json).map(String::from).collect());
        let has_extensions = interlock_json::WriteJson::to_raw(&json)
            .as_str()
            .contains("\"x-");
        Ok(Schema(Arc::new(Compiled {
            json,
            validator,
            closed_to,
            has_extensions,
        })))
    }

    /// For a schema that a server wrote, whose users cannot correct it. The ways of older drafts are
    /// understood, and a pattern that cannot be read is not enforced. Each of those gets a clause.
    pub fn compile_leniently(mut json: Json) -> Result<(Self, Vec<String>), Violation> {
        if let Ok(schema) = Schema::compile(json.clone()) {
            return Ok((schema, Vec::new()));
        }
        let is_readable = |pattern: &str| {
            let alone = interlock_json::Object::default().with("pattern", pattern);
            Schema::compile(alone.into()).is_ok()
        };
        let repairs = lenient::repair(&mut json, &is_readable);
        Ok((Schema::compile(json)?, repairs))
    }

    /// Arguments are always an object, and MCP clients refuse a whole list if one schema does not say so.
    pub(crate) fn require_object_root(schema: &mut Json) -> Result<(), String> {
        let kind = schema.kind();
        let root = schema
            .as_object_mut()
            .ok_or(format!("its input schema is {kind}, not an object"))?;
        let object = Json::from("object");
        match root.get("type") {
            Some(Json::Array(kinds)) if kinds.contains(&object) => {}
            Some(other) if *other != object => {
                return Err(format!(
                    "its input schema has the type {}, not object",
                    other.to_plain_text()
                ));
            }
            _ => {}
        }
        root.insert("type", object);
        Ok(())
    }

    /// The schema that was compiled.
    pub fn json(&self) -> &Json {
        &self.0.json
    }

    /// The schema with our rule on undeclared arguments written in.
    pub(crate) fn closed(json: &Json) -> Json {
        let Some(root) = json.as_object().filter(|_| is_closed(json)) else {
            return json.clone();
        };
        let unlisted = declared_names(json).map(|name| (name.to_owned(), true.into()));
        let properties: interlock_json::Object = json
            .entries("properties")
            .iter()
            .cloned()
            .chain(unlisted)
            .collect();
        root.clone()
            .with("properties", properties)
            .with("additionalProperties", false)
            .into()
    }

    /// The names that the root lists.
    pub fn properties(&self) -> impl Iterator<Item = &str> {
        root::properties(self.json())
    }

    /// Whether it may have a keyword that starts with `x-`.
    pub fn has_extensions(&self) -> bool {
        self.0.has_extensions
    }

    /// Whether the root's own `required` lists a name.
    pub fn requires_any(&self) -> bool {
        strings(self.json().get("required")).next().is_some()
    }

    /// Whether the root requires this argument.
    pub fn requires(&self, name: &str) -> bool {
        root::requires(self.json(), name)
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
        let admits = |keyword: &&str| {
            self.json()
                .get(keyword)
                .is_some_and(|value| *value != Json::Bool(false))
        };
        declared_names(self.json()).next().is_none() && !ADMITS_NAMES.iter().any(admits)
    }

    /// What the schema itself finds wrong with a value.
    pub fn violations(&self, value: &Json) -> Vec<Violation> {
        let whole = |message: &str| {
            vec![Violation {
                pointer: String::new(),
                message: message.into(),
            }]
        };
        match cost_limit::within(MAX_STEPS, || self.0.validator.is_valid(value)) {
            Some(true) => return Vec::new(),
            Some(false) => {}
            None => {
                return whole(
                    "takes too much work to validate; make it smaller or less deeply nested",
                );
            }
        }
        let errors = self.errors(value);
        let violations: Vec<_> = errors
            .iter()
            .flat_map(|error| violation::explain(error, self.json()))
            .take(MAX_VIOLATIONS)
            .collect();
        if violations.is_empty() {
            whole("does not match the schema")
        } else {
            violations
        }
    }

    /// Applies the allowed readings, and returns a warning for each. A required property that is read
    /// as absent fails the validation that follows.
    pub(crate) fn coerce(
        &self,
        arguments: &mut Json,
        allowed: Coercions,
        max_depth: usize,
    ) -> Vec<String> {
        let mut warnings = Vec::new();
        if allowed == Coercions::default() {
            return warnings;
        }
        for _ in 0..COERCION_ROUNDS {
            let mut readings = Vec::new();
            for error in self.errors(arguments) {
                coerce::find_readings(&error, allowed, max_depth, &mut readings);
            }
            let before = warnings.len();
            for (pointer, reading) in readings {
                warnings.extend(coerce::apply(arguments, &pointer, reading));
            }
            if warnings.len() == before {
                break;
            }
        }
        warnings
    }

    /// Each error takes memory, so of a large value only the first is given, and of a costly one none.
    fn errors<'a>(&'a self, value: &'a Json) -> Vec<ValidationError<'a>> {
        let validator = &self.0.validator;
        let find = || match count_values(value) {
            ..FULLY_EXPLAINED_VALUES => validator
                .iter_errors(value)
                .take(10 * MAX_VIOLATIONS)
                .collect(),
            FULLY_EXPLAINED_VALUES..EXPLAINED_VALUES => {
                validator.validate(value).err().into_iter().collect()
            }
            _ => Vec::new(),
        };
        cost_limit::within(EXPLAINING_STEPS, find).unwrap_or_default()
    }

    /// As [`Schema::violations`], and undeclared arguments too: a misspelt `dry_run` must not vanish.
    pub fn violations_of_arguments(&self, arguments: &Json) -> Vec<Violation> {
        let mut violations = self.violations(arguments);
        if let (Some(declared), Some(given)) = (&self.0.closed_to, arguments.as_object()) {
            let undeclared = given.names().filter(|name| !declared.contains(*name));
            violations.extend(
                undeclared
                    .take(MAX_VIOLATIONS)
                    .map(|name| Violation::undeclared(name, self.json())),
            );
        }
        violations
    }
}

fn count_values(value: &Json) -> usize {
    let members = value
        .as_object()
        .into_iter()
        .flat_map(|object| object.members())
        .map(|(_, member)| member);
    1 + members
        .chain(value.as_array().unwrap_or_default())
        .map(count_values)
        .sum::<usize>()
}
