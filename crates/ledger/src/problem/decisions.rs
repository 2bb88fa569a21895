//! The wording for what checks, limits, operators and runs decide.

use interlock_contract::{Next, RateLimit, format_duration};
use interlock_json::{ObjectWriter, clip};

use super::{Problem, code, sentence};
use crate::time::{Millis, format_time};

impl Problem {
    /// A check does not hold. `advice` is its `else`.
    pub fn check_failed(advice: &str) -> Self {
        Problem::not_executed(code::CHECK_FAILED, Next::FixArguments, sentence(advice))
    }

    /// `limit` has no room for `wait_ms`.
    pub fn rate_limited(limit: &RateLimit, wait_ms: u64) -> Self {
        let why = format!(
            "The limit of {} calls in {} is reached. Try again in {} s.",
            limit.calls,
            format_duration(limit.per),
            wait_ms.div_ceil(1000)
        );
        let problem = Problem {
            retry_after_ms: Some(wait_ms),
            ..Problem::not_executed(code::RATE_LIMITED, Next::RetryLater, why)
        };
        problem.with_details(ObjectWriter::new().field("scope", limit.scope.name()))
    }

    pub(crate) fn approval_required(call_id: &str, expires_at: Millis) -> Self {
        let message = format!(
            "Not executed yet. It waits for a person's approval. Do not send it another way; get_result with the call_id {call_id} has its answer."
        );
        Problem::new(code::APPROVAL_REQUIRED, Next::Wait, message)
            .with_details(ObjectWriter::new().field("expires_at", format_time(expires_at)))
    }

    pub(crate) fn approved(call_id: &str) -> Self {
        let message = format!(
            "Not executed yet. It is approved, and waits for a serving gateway to send it; get_result with the call_id {call_id} has its answer."
        );
        Problem::new(code::STILL_RUNNING, Next::Wait, message)
    }

    pub(crate) fn approval_denied(reason: Option<&str>) -> Self {
        let reason = reason
            .map(|reason| format!(": {}", clip(reason, 1000)))
            .unwrap_or_default();
        Problem::not_executed(
            code::APPROVAL_DENIED,
            Next::Stop,
            sentence(&format!("A person denied it{reason}")),
        )
    }

    /// An approval no longer counts, for this reason.
    pub fn approval_expired(why: &str) -> Self {
        Problem::not_executed(
            code::APPROVAL_EXPIRED,
            Next::RetryLater,
            format!("{why} If it is still wanted, send it again for a new approval."),
        )
    }

    pub(crate) fn not_applied(why: &str) -> Self {
        Problem::failed(code::NOT_APPLIED, Next::RetryLater, why)
    }

    pub(crate) fn rolled_back() -> Self {
        Problem::new(
            code::ROLLED_BACK,
            Next::Stop,
            "It ran, and an operator has undone it since.".into(),
        )
    }

    pub(crate) fn cannot_undo(why: &str) -> Self {
        Problem::not_executed(code::IDEMPOTENCY_CONFLICT, Next::Stop, why)
    }

    /// The call names no run, and a rule needs one.
    pub fn run_required() -> Self {
        let why = r#"This call needs a run. The program that makes it must name one, in `run`, the header Interlock-Run or _meta["dev.interlock/run"]."#;
        Problem::not_executed(code::RUN_REQUIRED, Next::Stop, why)
    }

    pub(crate) fn run_budget_spent(budget: u32) -> Self {
        Problem::not_executed(
            code::RUN_BUDGET_SPENT,
            Next::Stop,
            format!("This run has made all of its {budget} calls. Finish with what you have."),
        )
    }

    pub(crate) fn run_closed(outcome: &str) -> Self {
        Problem::not_executed(
            code::RUN_CLOSED,
            Next::Stop,
            format!("This run has finished, as {outcome}."),
        )
    }

    pub(crate) fn run_halted(tool: &str) -> Self {
        let why = format!(
            "This run is halted, since {tool} did not succeed. Other writes wait until it does, or an operator resumes the run."
        );
        Problem::not_executed(code::RUN_HALTED, Next::Stop, why)
    }

    /// A final message starts with none of these `prefixes`.
    pub fn outcome_missing(prefixes: &str) -> Self {
        let advice = if prefixes.is_empty() {
            "This agent declares no outcomes.".into()
        } else {
            format!("Start the message with one of: {prefixes}.")
        };
        Problem::new(
            code::OUTCOME_MISSING,
            Next::FixArguments,
            format!("Not accepted. {advice}"),
        )
    }

    pub(crate) fn outcome_unsupported<'a>(
        outcome: &str,
        supported: impl Iterator<Item = &'a String>,
    ) -> Self {
        let supported: Vec<_> = supported.map(String::as_str).collect();
        let others = if supported.is_empty() {
            String::new()
        } else {
            format!(" They do bear out: {}.", supported.join(", "))
        };
        let message = format!(
            "Not accepted. The calls of this run do not bear out {outcome}.{others} Say what really happened, or do what is missing."
        );
        Problem::new(code::OUTCOME_UNSUPPORTED, Next::FixArguments, message)
            .with_details(ObjectWriter::new().field("supported", supported))
    }
}
