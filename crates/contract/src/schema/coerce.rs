//! The two lossless readings that a contract can opt in to.
//!
//! They follow the validator's errors, so they reach through `$ref`s and never touch a valid value.

use interlock_json::{Json, clip, parse};
use jsonschema::json::Node;
use jsonschema::{JsonType, ValidationError};

use super::instance::ExactJson;
use super::violation::{only_branch_of_its_type, wanted_types};

/// The readings of invalid arguments that a contract allows. Both are off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coercions {
    /// `null` is left out where a property cannot be null.
    pub null_as_absent: bool,
    /// A string that holds complete JSON of the wanted type is parsed: `"5"` becomes `5`.
    pub json_strings: bool,
}

pub(super) enum Reading {
    Absent,
    Parsed(Json),
}

pub(super) fn find_readings(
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
pub(super) fn apply(arguments: &mut Json, pointer: &str, reading: Reading) -> Option<String> {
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
