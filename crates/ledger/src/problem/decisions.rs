//! The wording for what checks, limits, operators and runs decide.

use interlock_contract::{Amount, Budget, Next, Quorum, RateLimit, Scope, format_duration};
use interlock_json::{ObjectWriter, clip};

use super::{Problem, code, sentence};
use crate::intent::Gate;
use crate::time::format_time;

impl Problem {
    /// A check does not hold. `advice` is its `else`.
    pub fn check_failed(advice: &str) -> Self {
        Problem::not_executed(code::CHECK_FAILED, Next::FixArguments, sentence(advice))
    }

    /// The fact `name` cannot be had. `cause` is the code of its read's error, or of what else went wrong.
    pub fn fact_unavailable(name: &str, cause: &str, next: Next, why: &str) -> Self {
        let why = format!(
            "The gateway could not look up the fact {name} ({cause}). {}",
            sentence(why)
        );
        let details = ObjectWriter::new().field("fact", name).field("code", cause);
        Problem::not_executed(code::FACT_UNAVAILABLE, next, why).with_details(details)
    }

    /// Another call has the resource. It is not named, since it may be another user's.
    pub fn resource_busy() -> Self {
        let why =
            "Another call on the same resource has not settled yet. Send this one again later.";
        Problem::not_executed(code::RESOURCE_BUSY, Next::RetryLater, why)
    }

    /// What other tenants have spent is not told.
    pub(crate) fn budget_exceeded(budget: &Budget, amount: Amount, used: Amount) -> Self {
        let left =
            (budget.scope != Scope::Global).then(|| budget.max.minus(used).max(Amount::ZERO));
        let state = match left {
            Some(left) => format!(", of {}: {left} is left", budget.in_words()),
            None => String::new(),
        };
        let why = format!("It would exceed the budget {}{state}.", budget.name);
        let will_fit = budget.per.is_some() && amount <= budget.max;
        let next = if will_fit {
            Next::RetryLater
        } else {
            Next::Stop
        };
        let details = ObjectWriter::new()
            .field("budget", &budget.name)
            .field("scope", budget.scope.name())
            .optional("left", left);
        Problem::not_executed(code::BUDGET_EXCEEDED, next, why).with_details(details)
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

    /// An operator has stopped such calls, for this reason.
    pub fn paused(reason: &str) -> Self {
        let why = sentence(&format!("An operator has paused such calls: {reason}"));
        Problem::not_executed(code::PAUSED, Next::RetryLater, why)
    }

    pub(crate) fn anothers_operation() -> Self {
        let why = "Another user has a call for the same operation.";
        Problem::not_executed(code::IDEMPOTENCY_CONFLICT, Next::Stop, why)
    }

    pub(crate) fn approval_required(call_id: &str, gate: Option<&Gate>) -> Self {
        let needs_user = gate.is_some_and(|gate| gate.needs.contains(&Quorum::Subject));
        let awaited = if needs_user {
            "the user's own confirmation"
        } else {
            "a person's approval"
        };
        let message = format!(
            "Not executed yet. It waits for {awaited}. Do not send it another way; get_result with the call_id {call_id} has its answer."
        );
        let details = ObjectWriter::new()
            .optional("expires_at", gate.map(|gate| format_time(gate.expires_at)))
            .optional("by", needs_user.then_some("subject"));
        Problem::new(code::APPROVAL_REQUIRED, Next::Wait, message).with_details(details)
    }

    pub(crate) fn approved(call_id: &str, is_function: bool, obstacle: Option<&Problem>) -> Self {
        let awaited = match obstacle {
            Some(obstacle) => format!(
                "is tried again until its approval expires ({})",
                obstacle.code
            ),
            None if is_function => "runs once the program that has its function is running".into(),
            None => "waits for a serving gateway to send it".into(),
        };
        let message = format!(
            "Not executed yet. It is approved, and {awaited}; get_result with the call_id {call_id} has its answer."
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

    pub(crate) fn withdrawn() -> Self {
        Problem::not_executed(code::CALL_WITHDRAWN, Next::Stop, "Its caller withdrew it.")
    }

    pub(crate) fn not_approved_in_time() -> Self {
        Problem::approval_expired("It was not approved and sent in time.")
    }

    /// An approval no longer counts, since `what` has changed.
    pub fn changed_since_approval(what: &str) -> Self {
        Problem::approval_expired(&format!("{what} changed after the approval was asked for."))
    }

    fn approval_expired(why: &str) -> Self {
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
        let why = r#"This call needs a run. The program that makes it must name one: with an SDK's run(), or in `run`, the header Interlock-Run or _meta["dev.interlock/run"]."#;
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
