//! A model's text as an object, or the reason why it is not one. Nothing is repaired.

use interlock_contract::Limits;
use interlock_json::{Object, ParseError, parse_object};
use interlock_ledger::Problem;

use crate::request::{ArgumentText, CallRequest};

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
    let stop_reason = request.stop_reason.as_deref();
    let unclean_stop = stop_reason.filter(|reason| !CLEAN_STOPS.contains(reason));
    let text = match (&request.arguments, unclean_stop) {
        (ArgumentText::Text(text), _) => text,
        (ArgumentText::Unreadable(_), Some(reason)) => return Err(Problem::stopped_early(reason)),
        (ArgumentText::Unreadable(why), None) => return Err(Problem::malformed(why)),
    };
    if text.len() > limits.argument_bytes {
        let over = format!(
            "{} bytes long, over the limit of {}",
            text.len(),
            limits.argument_bytes
        );
        return Err(Problem::too_large(&over));
    }
    match (parse_object(text, limits.argument_depth), unclean_stop) {
        (Err(ParseError::Truncated { inside: Some(name) }), _) => {
            Err(Problem::truncated(Some(&name)))
        }
        (_, Some(reason)) => Err(Problem::stopped_early(reason)),
        (Ok(object), None) => Ok(object),
        // Only a stated clean stop tells "no arguments" from a cut before the first byte.
        (Err(ParseError::Truncated { .. }), None) if text.trim_ascii().is_empty() => {
            if stop_reason.is_some() || takes_nothing {
                Ok(Object::default())
            } else {
                Err(Problem::empty_arguments())
            }
        }
        (Err(ParseError::Truncated { .. }), None) => Err(Problem::truncated(None)),
        (Err(ParseError::TooDeep { limit }), None) => Err(Problem::too_large(&format!(
            "nested more than {limit} levels deep"
        ))),
        (Err(malformed), None) => Err(Problem::malformed(&malformed.to_string())),
    }
}
