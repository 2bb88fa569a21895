//! A validator's errors, in words that tell a model what to send instead. They never repeat a value.

use std::fmt;

use interlock_json::{Json, clip, pointer_token};
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use jsonschema::{JsonType, ValidationError};
use serde_json::Value;

use super::root::{properties, requires};
use crate::nearest::nearest;

/// The most that are reported for one value.
pub(super) const MAX_VIOLATIONS: usize = 100;

/// One way in which a value breaks its schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    /// The JSON pointer of the part that is wrong. Empty for the whole.
    pub pointer: String,
    /// Reads on from the pointer: "is required".
    pub message: String,
}

impl Violation {
    pub(crate) fn undeclared(name: &str, schema: &Json) -> Self {
        let advice = match nearest(name, properties(schema).filter(|known| *known != name)).first()
        {
            Some(meant) => format!("did you mean {meant}?"),
            None => "leave it out".into(),
        };
        Violation {
            pointer: pointer_token(&clip(name, 200)),
            message: format!("is not an argument of this tool; {advice}"),
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = if self.pointer.is_empty() {
            "the value"
        } else {
            &self.pointer
        };
        write!(f, "{subject} {}", self.message)
    }
}

pub(super) fn explain(error: &ValidationError, schema: &Json) -> Vec<Violation> {
    let pointer = clip(error.instance_path().as_str(), 400);
    let here = |message: String| {
        vec![Violation {
            pointer: pointer.to_string(),
            message: clip(&message, 600).into(),
        }]
    };
    let below = |name: &str, message: &str| Violation {
        pointer: format!("{pointer}{}", pointer_token(&clip(name, 200))),
        message: message.into(),
    };
    if let Some(wanted) = wanted_types(error) {
        let optional = pointer
            .strip_prefix('/')
            .is_none_or(|name| !requires(schema, name));
        return here(wrong_type(error.instance(), &wanted, optional));
    }
    match error.kind() {
        Kind::Required { property } => {
            vec![below(property.as_str().unwrap_or_default(), "is required")]
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let violation = |name: &String| match pointer.is_empty() {
                true => Violation::undeclared(name, schema),
                false => below(name, "is not allowed here; leave it out"),
            };
            unexpected
                .iter()
                .take(MAX_VIOLATIONS)
                .map(violation)
                .collect()
        }
        Kind::Enum { options } => here(format!("must be one of {options}")),
        Kind::Constant { expected_value } => here(format!("must be {expected_value}")),
        Kind::Custom { message, .. } => here(message.clone()),
        // The validator has the pattern in its own syntax.
        Kind::Pattern { .. } => {
            let written = schema.pointer(error.schema_path().as_str());
            here(match written.and_then(Json::as_str) {
                Some(pattern) => format!("does not match \"{pattern}\""),
                None => "does not match its pattern".into(),
            })
        }
        Kind::FalseSchema => here("is not allowed; leave it out".into()),
        Kind::AnyOf { .. } | Kind::OneOfNotValid { .. } => match only_branch_of_its_type(error) {
            Some(errors) => errors
                .iter()
                .flat_map(|error| explain(error, schema))
                .take(MAX_VIOLATIONS)
                .collect(),
            None => here("matches none of the alternatives that the schema allows".into()),
        },
        _ => here(error.masked_with("").to_string().trim_start().into()),
    }
}

/// The types that would do, if the value's own type is the fault.
pub(super) fn wanted_types(error: &ValidationError) -> Option<Vec<JsonType>> {
    match error.kind() {
        Kind::Type {
            kind: TypeKind::Single(wanted),
        } => Some(vec![*wanted]),
        Kind::Type {
            kind: TypeKind::Multiple(wanted),
        } => Some(wanted.iter().collect()),
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let of_branches: Option<Vec<_>> = context
                .iter()
                .map(|branch| types_of_branch(branch, error))
                .collect();
            of_branches.map(|types| types.concat())
        }
        _ => None,
    }
}

/// Of several alternatives, the errors of the one that the value was evidently meant for.
pub(super) fn only_branch_of_its_type<'e>(
    error: &'e ValidationError,
) -> Option<&'e [ValidationError<'static>]> {
    let (Kind::AnyOf { context } | Kind::OneOfNotValid { context }) = error.kind() else {
        return None;
    };
    let mut fitting = context
        .iter()
        .filter(|branch| types_of_branch(branch, error).is_none());
    fitting
        .next()
        .filter(|_| fitting.next().is_none())
        .map(Vec::as_slice)
}

fn types_of_branch(branch: &[ValidationError], parent: &ValidationError) -> Option<Vec<JsonType>> {
    branch
        .iter()
        .filter(|error| error.instance_path() == parent.instance_path())
        .find_map(wanted_types)
}

fn wrong_type(found: &Value, wanted: &[JsonType], optional: bool) -> String {
    let name = |kind: &JsonType| match kind {
        JsonType::Array => "an array",
        JsonType::Boolean => "a boolean",
        JsonType::Integer => "a whole number (an integer)",
        JsonType::Null => "null",
        JsonType::Number => "a number",
        JsonType::Object => "an object",
        JsonType::String => "a string",
    };
    let wanted: indexmap::IndexSet<_> = wanted.iter().map(name).collect();
    let wanted = Vec::from_iter(wanted).join(" or ");
    match found {
        Value::Null if optional => format!("is null; leave it out, or send {wanted}"),
        Value::String(_) => format!("is a string; send {wanted}, without quotes around it"),
        found => format!("is {}; send {wanted}", name(&JsonType::from(found))),
    }
}
