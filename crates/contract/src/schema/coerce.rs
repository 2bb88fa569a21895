//! The two lossless readings that a contract can opt in to.
//!
//! They follow the validator's errors, so they reach through `$ref`s and never touch a valid value.

use interlock_json::{Json, clip, parse};
use jsonschema::json::Node;
use jsonschema::{JsonType, ValidationError};

use super::violation::{only_branch_of_its_type, wanted_types};
use super::{ExactJson, Schema};

/// A string that is opened may hold more to read.
const ROUNDS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coercions {
    pub null_as_absent: bool,
    pub json_strings: bool,
}

enum Reading {
    Absent,
    Parsed(Json),
}

impl Schema {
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
        for _ in 0..ROUNDS {
            let mut readings = Vec::new();
            for error in self.errors(arguments) {
                find_readings(&error, allowed, max_depth, &mut readings);
            }
            let before = warnings.len();
            warnings.extend(
                readings
                    .into_iter()
                    .filter_map(|(pointer, reading)| apply(arguments, &pointer, reading)),
            );
            if warnings.len() == before {
                break;
            }
        }
        warnings
    }
}

fn find_readings(
    error: &ValidationError,
    allowed: Coercions,
    max_depth: usize,
    readings: &mut Vec<(String, Reading)>,
) {
    let pointer = error.instance_path().as_str();
    if error.instance().is_null() {
        readings.extend(
            allowed
                .null_as_absent
                .then(|| (pointer.into(), Reading::Absent)),
        );
    } else if let (Some(text), Some(wanted), true) = (
        error.instance().as_str(),
        wanted_types(error),
        allowed.json_strings,
    ) {
        let parsed = parse(text, max_depth.saturating_sub(pointer.matches('/').count()));
        let fitting = parsed
            .ok()
            .filter(|value| wanted.iter().any(|kind| is_of(value, *kind)));
        readings.extend(fitting.map(|value| (pointer.into(), Reading::Parsed(value))));
    } else {
        for inner in only_branch_of_its_type(error).unwrap_or_default() {
            find_readings(inner, allowed, max_depth, readings);
        }
    }
}

fn is_of(value: &Json, kind: JsonType) -> bool {
    match (value, kind) {
        (Json::Number(number), JsonType::Integer) => number.is_whole(),
        _ => Node::<ExactJson>::json_type(&value) == kind,
    }
}

/// `None` if there was nothing to do: the null is an array's item, or another error led here first.
fn apply(arguments: &mut Json, pointer: &str, reading: Reading) -> Option<String> {
    let shown = clip(pointer, 200);
    match reading {
        Reading::Absent => {
            let (parent, token) = pointer.rsplit_once('/')?;
            let name = token.replace("~1", "/").replace("~0", "~");
            arguments
                .pointer_mut(parent)?
                .as_object_mut()?
                .remove(&name)?;
            Some(format!("{shown} was null, and was read as absent."))
        }
        Reading::Parsed(value) => {
            let slot = arguments
                .pointer_mut(pointer)
                .filter(|slot| slot.as_str().is_some())?;
            *slot = value;
            Some(format!(
                "{shown} was a string, and was read as {}.",
                slot.kind()
            ))
        }
    }
}
