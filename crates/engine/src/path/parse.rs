//! A model's text as an object, or the reason why it is not one. Nothing is repaired.

use interlock_contract::Limits;
use interlock_dialects::{Problem as TurnProblem, is_clean_stop};
use interlock_json::{Object, ParseError, parse_object};
use interlock_ledger::Problem;

use crate::request::{ArgumentText, CallRequest};

pub(super) fn arguments(
    request: &CallRequest,
    takes_nothing: bool,
    limits: &Limits,
) -> Result<Object, Problem> {
    let turn_problem = turn_problem(request);
    let text = match (&request.arguments, &turn_problem) {
        (ArgumentText::Text(text), _) => text,
        (ArgumentText::Unreadable(_), Some(problem)) => return Err(refusal(problem)),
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
    let has_stop = request.stop_reason.is_some();
    match (parse_object(text, limits.argument_depth), turn_problem) {
        (Err(ParseError::Truncated { inside }), Some(TurnProblem::Unfinished)) => {
            Err(Problem::unclosed(inside.as_deref()))
        }
        (Err(ParseError::Truncated { inside: Some(name) }), Some(problem))
            if problem.is_for_length() =>
        {
            Err(Problem::truncated(Some(&name)))
        }
        (_, Some(problem)) => Err(refusal(&problem)),
        (Ok(object), None) => Ok(object),
        // Only a stated clean stop tells "no arguments" from a cut before the first byte.
        (Err(ParseError::Truncated { .. }), None) if text.trim_ascii().is_empty() => {
            if has_stop || takes_nothing {
                Ok(Object::default())
            } else {
                Err(Problem::empty_arguments())
            }
        }
        (Err(ParseError::Truncated { inside }), None) if has_stop => {
            Err(Problem::unclosed(inside.as_deref()))
        }
        (Err(ParseError::Truncated { inside }), None) => Err(Problem::truncated(inside.as_deref())),
        (Err(ParseError::TooDeep { limit }), None) => Err(Problem::too_large(&format!(
            "nested more than {limit} levels deep"
        ))),
        (Err(malformed), None) => Err(Problem::malformed(&malformed.to_string())),
    }
}

fn turn_problem(request: &CallRequest) -> Option<TurnProblem> {
    let unclean_stop = request
        .stop_reason
        .as_ref()
        .filter(|stop| !is_clean_stop(stop));
    let stopped = unclean_stop.cloned().map(TurnProblem::Stop);
    request.turn_problem.clone().or(stopped)
}

fn refusal(problem: &TurnProblem) -> Problem {
    Problem::turn_refused(&problem.cause(), problem.advice())
}
