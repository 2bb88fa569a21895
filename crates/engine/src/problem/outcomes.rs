//! The wording for calls that were admitted and did not succeed.

use interlock_contract::Next;

use super::{Problem, code, sentence};

impl Problem {
    pub(crate) fn unreachable(reason: &str) -> Self {
        Problem::not_executed(
            code::UPSTREAM_UNREACHABLE,
            Next::RetryLater,
            format!("The tool could not be reached: {}", sentence(reason)),
        )
    }

    /// The tool was reached, and nothing took effect.
    pub(crate) fn failed(code: &str, next: Next, what: &str) -> Self {
        Problem::new(code, next, format!("Failed, with no effect. {}", sentence(what)))
    }

    /// `held` says whether repeats are kept from the tool until the outcome is settled.
    pub(crate) fn unknown(why: &str, held: bool) -> Self {
        let (next, advice) = match held {
            true => (
                Next::Wait,
                "Do not try it another way, and do not say that it failed. It is held until its outcome is settled.",
            ),
            false => (Next::Stop, "Check whether it took effect before you send it again."),
        };
        Problem::new(code::OUTCOME_UNKNOWN, next, format!("It may have run. {} {advice}", sentence(why)))
    }

    pub(crate) fn still_running() -> Self {
        Problem::new(
            code::STILL_RUNNING,
            Next::Wait,
            "It is still running. Send the same call again to get its answer.".into(),
        )
    }
}
