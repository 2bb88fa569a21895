//! A model's text as an object, or the reason why it is not one. Nothing is repaired.

use interlock_contract::Limits;
use interlock_json::{Object, ParseError, parse_object};

use crate::{ArgumentText, CallRequest, Problem};

/// The providers' words for a turn that ended as the model meant it to. Any other means a cut.
const CLEAN_STOPS: [&str; 6] = [
    "tool_calls",
    "function_call",
    "stop",
    "tool_use",
    "completed",
    "STOP",
];

pub(super) fn arguments(
    request: &CallRequest,
    takes_nothing: bool,
    limits: &Limits,
) -> Result<Object, Problem> {
    let unclean_stop = request
        .stop_reason
        .as_deref()
        .filter(|reason| !CLEAN_STOPS.contains(reason));
    let text = match &request.arguments {
        ArgumentText::Text(text) => text,
        ArgumentText::Unreadable(reason) => {
            return Err(
                unclean_stop.map_or_else(|| Problem::malformed(reason), Problem::stopped_early)
            );
        }
    };
    if text.len() > limits.argument_bytes {
        return Err(Problem::too_large(&format!(
            "{} bytes long, over the limit of {}",
            text.len(),
            limits.argument_bytes
        )));
    }
    match (parse_object(text, limits.argument_depth), unclean_stop) {
        (Err(ParseError::Truncated { inside: Some(name) }), _) => {
            Err(Problem::truncated(Some(&name)))
        }
        (_, Some(reason)) => Err(Problem::stopped_early(reason)),
        (Ok(object), None) => Ok(object),
        // Only a stated clean stop tells "no arguments" from a cut before the first byte.
        (Err(ParseError::Truncated { .. }), None) if text.trim_ascii().is_empty() => {
            let meant = request.stop_reason.is_some() || takes_nothing;
            meant
                .then(Object::default)
                .ok_or_else(Problem::empty_arguments)
        }
        (Err(ParseError::Truncated { .. }), None) => Err(Problem::truncated(None)),
        (Err(ParseError::TooDeep { limit }), None) => Err(Problem::too_large(&format!(
            "nested more than {limit} levels deep"
        ))),
        (Err(malformed), None) => Err(Problem::malformed(&malformed.to_string())),
    }
}
