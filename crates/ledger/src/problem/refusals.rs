//! The wording for calls that were never sent.

use interlock_contract::{Deprecation, Next, Rejection, Violation};
use interlock_json::{ObjectWriter, clip};

use super::{Problem, code, sentence};

/// How many faults the message spells out. `details` has them all.
const FAULTS_IN_MESSAGE: usize = 20;

/// Said where the ledger could not be asked, so that "not executed" is no claim about an earlier twin.
const EARLIER_TWIN: &str =
    "If you made this call before, that one stands. Send it again shortly, unchanged.";

impl Problem {
    /// The agent has no tool of this name.
    pub fn unknown_tool(name: &str, nearest: Vec<&str>) -> Self {
        let advice = if nearest.is_empty() {
            "You have no tools.".into()
        } else {
            format!("The nearest that you have: {}.", nearest.join(", "))
        };
        Problem::not_executed(
            code::UNKNOWN_TOOL,
            Next::FixArguments,
            format!("There is no tool named {:?}. {advice}", clip(name, 128)),
        )
        .with_details(ObjectWriter::new().field("nearest", nearest))
    }

    /// The tool's sunset has passed.
    pub fn retired(deprecation: &Deprecation) -> Self {
        let advice = deprecation
            .successor
            .as_ref()
            .map(|tool| format!(" Use {tool} instead."))
            .unwrap_or_default();
        Problem::not_executed(
            code::TOOL_RETIRED,
            Next::Stop,
            format!("This tool has been retired.{advice}"),
        )
    }

    /// The upstream tool is not the one that was locked.
    pub fn quarantined(why: &str) -> Self {
        let why = format!(
            "The tool behind this contract has changed, and an operator must look at it first. {}",
            sentence(&clip(why, 500))
        );
        Problem::not_executed(code::TOOL_QUARANTINED, Next::Stop, why)
    }

    /// The arguments end early, perhaps `inside` a member.
    pub fn truncated(inside: Option<&str>) -> Self {
        Problem::cut(&format!("The arguments were cut off{}.", place(inside)))
    }

    /// The arguments end early, though the model ended its turn as it meant to.
    pub fn unclosed(inside: Option<&str>) -> Self {
        let why = format!(
            "The arguments' JSON is not closed: it ends{} before its last quote or bracket. Send the whole call again, as one complete object.",
            place(inside)
        );
        Problem::not_executed(code::ARGUMENTS_TRUNCATED, Next::FixArguments, why)
    }

    /// No call of the model's turn may run, for a `cause`. Without `advice`, it should not try again.
    pub fn turn_refused(cause: &str, advice: Option<&str>) -> Self {
        let why = format!("The arguments may be incomplete: {cause}.");
        match advice {
            Some(advice) => Problem::not_executed(
                code::ARGUMENTS_TRUNCATED,
                Next::FixArguments,
                format!("{why} {advice}"),
            ),
            None => Problem::not_executed(code::ARGUMENTS_TRUNCATED, Next::Stop, why),
        }
    }

    /// There is no text, and no sign that none was meant.
    pub fn empty_arguments() -> Self {
        let why = "The arguments are empty, and may have been cut off. Send the whole call again; to pass no arguments, send {}.";
        Problem::not_executed(code::ARGUMENTS_TRUNCATED, Next::FixArguments, why)
    }

    fn cut(how: &str) -> Self {
        Problem::not_executed(
            code::ARGUMENTS_TRUNCATED,
            Next::FixArguments,
            format!("{how} Send the whole call again, shorter."),
        )
    }

    /// The arguments are not a JSON object.
    pub fn malformed(reason: &str) -> Self {
        let why = format!(
            "The arguments are not one valid JSON object: {reason}. Correct the JSON and send the call again."
        );
        Problem::not_executed(code::ARGUMENTS_MALFORMED, Next::FixArguments, why)
    }

    /// The arguments are `over` a limit.
    pub fn too_large(over: &str) -> Self {
        Problem::not_executed(
            code::ARGUMENTS_TOO_LARGE,
            Next::FixArguments,
            format!("The arguments are {over}. Send less in one call."),
        )
    }

    /// One argument is wrong.
    pub fn invalid(pointer: &str, message: &str) -> Self {
        Problem::rejected(Rejection::Invalid(vec![Violation {
            pointer: pointer.into(),
            message: message.into(),
        }]))
    }

    /// The contract does not accept the arguments.
    pub fn rejected(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Invalid(violations) => {
                let listed: Vec<_> = violations
                    .iter()
                    .take(FAULTS_IN_MESSAGE)
                    .map(|violation| sentence(&violation.to_string()))
                    .collect();
                let more = violations.len() - listed.len();
                let more = if more > 0 {
                    format!(" There are {more} more faults.")
                } else {
                    String::new()
                };
                let faults = violations.iter().map(|found| {
                    ObjectWriter::new()
                        .field("pointer", &found.pointer)
                        .field("message", &found.message)
                });
                Problem::not_executed(
                    code::ARGUMENTS_INVALID,
                    Next::FixArguments,
                    format!("The arguments are invalid: {}{more}", listed.join(" ")),
                )
                .with_details(ObjectWriter::new().field("faults", faults.collect::<Vec<_>>()))
            }
            Rejection::KeyRequired(key) => {
                let why = format!(
                    "{key} is missing or blank. Give this operation a key of its own, and reuse it when you retry."
                );
                Problem::not_executed(code::IDEMPOTENCY_KEY_REQUIRED, Next::FixArguments, why)
            }
            Rejection::Unbound { name, reason } => {
                tracing::warn!(
                    "the argument {name} could not be bound: {}",
                    interlock_json::printable(&reason)
                );
                let why = "The gateway could not take a value that this tool needs from the caller. Its log says which.";
                Problem::not_executed(code::CHECK_FAILED, Next::Stop, why)
            }
        }
    }

    /// `same` says what the two calls share. No value is named: the first call may be another user's.
    pub(crate) fn conflict(same: &str, differing: &[String], next: Next) -> Self {
        let advice = match next {
            Next::FixArguments => {
                "To retry it, send the same arguments; for a new operation, use a new key."
            }
            _ => {
                "To retry it, send the same arguments. A new key does not make it a new operation."
            }
        };
        let names = if differing.is_empty() {
            "its context".into()
        } else {
            differing.join(", ")
        };
        let why = format!(
            "An earlier call with the same {same} stands, and this one differs from it in {names}. {advice}"
        );
        Problem::not_executed(code::IDEMPOTENCY_CONFLICT, next, why)
            .with_details(ObjectWriter::new().field("differing", differing))
    }

    pub(crate) fn request_key_reused() -> Self {
        let why = "This Idempotency-Key header came with a different request before. Give each request its own.";
        Problem::not_executed(code::IDEMPOTENCY_CONFLICT, Next::Stop, why)
    }

    /// The gateway has no capacity for the call.
    pub fn overloaded(why: &str) -> Self {
        let problem = Problem::not_executed(
            code::OVERLOADED,
            Next::RetryLater,
            format!("{why} {EARLIER_TWIN}"),
        );
        Problem {
            retry_after_ms: Some(1000),
            ..problem
        }
    }

    /// Its gateway stopped before it had judged the call.
    pub fn abandoned_unsent() -> Self {
        let why = "The gateway stopped before it sent the call. Send it again, unchanged.";
        Problem::not_executed(code::OVERLOADED, Next::RetryLater, why)
    }

    /// The call was not sent, since it could not be recorded.
    pub fn ledger_unavailable() -> Self {
        Problem::not_executed(
            code::LEDGER_UNAVAILABLE,
            Next::RetryLater,
            format!("The gateway cannot write to its ledger. {EARLIER_TWIN}"),
        )
    }
}

fn place(inside: Option<&str>) -> String {
    let place = inside.map(|name| format!(" inside {:?}", clip(name, 64)));
    place.unwrap_or_default()
}
