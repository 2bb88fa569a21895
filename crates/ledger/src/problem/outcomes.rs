//! The wording for calls that were admitted and did not succeed.

use interlock_contract::Next;
use interlock_json::clip;

use super::{Problem, code, sentence};

impl Problem {
    /// No byte of the call left the gateway.
    pub fn unreachable(reason: &str) -> Self {
        Problem::not_executed(
            code::UPSTREAM_UNREACHABLE,
            Next::RetryLater,
            format!("The tool could not be reached: {}", sentence(reason)),
        )
    }

    /// The tool was reached, and nothing took effect.
    pub fn failed(code: &str, next: Next, what: &str) -> Self {
        Problem::new(
            code,
            next,
            format!("Failed, with no effect. {}", sentence(what)),
        )
    }

    /// `held` is the call's id, if repeats are kept from the tool until the outcome is settled.
    pub fn unknown(why: &str, held: Option<&str>) -> Self {
        let (next, advice) = match held {
            Some(id) => (
                Next::Wait,
                format!(
                    "Do not try it another way, and do not say that it failed. get_result with the call_id {id} tells when it is settled."
                ),
            ),
            None => (
                Next::Stop,
                "Check whether it took effect before you send it again.".into(),
            ),
        };
        Problem::new(
            code::OUTCOME_UNKNOWN,
            next,
            format!("It may have run. {} {advice}", sentence(why)),
        )
    }

    /// Nobody knows whether the ledger took a call that it could send later.
    pub fn perhaps_admitted() -> Self {
        let message = "It may yet run. The ledger did not say whether it took the call. Send the same call again, unchanged, to learn how it stands.";
        Problem::new(code::OUTCOME_UNKNOWN, Next::RetryLater, message.into())
    }

    pub(crate) fn record_damaged(why: &str) -> Self {
        let message = format!(
            "It may have run. Its record in the ledger cannot be read ({}). \
             Do not try it another way; an operator must restore the record.",
            clip(why, 200)
        );
        Problem::new(code::RECORD_DAMAGED, Next::Stop, message)
    }

    pub(crate) fn accepted(call_id: &str) -> Self {
        let message = format!(
            "It is still running: the tool has accepted it, and it is not done yet. Do not send it again; get_result with the call_id {call_id} has its answer."
        );
        Problem::new(code::STILL_RUNNING, Next::Wait, message)
    }

    pub(crate) fn still_running(call_id: &str) -> Self {
        Problem::new(
            code::STILL_RUNNING,
            Next::Wait,
            format!("It is still running. Its call_id is {call_id}; ask again for its answer."),
        )
    }
}
