//! What follows a send that did not succeed: another, a reconciling read, or an end.

use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{Next, OnUnknown, Tool};
use serde::{Deserialize, Serialize};

use super::outcome;
use crate::world::millis;
use crate::{Call, Millis, Output, Problem, Status, code};

/// A backend may forget what it has seen, so nothing is resent later than this after the first send.
pub(crate) const RESEND_WITHIN: Duration = Duration::from_secs(300);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

/// The next thing to do for a call. Whoever holds its lease does it; without a lease, any gateway.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub step: Step,
    pub at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    Send,
    Reconcile,
    /// Apply the contract's `on_unknown`, which the process that noted the doubt could not.
    Recover,
}

impl Plan {
    pub fn wait_from(self, now: Millis) -> Duration {
        Duration::from_millis((self.at - now).max(0).unsigned_abs())
    }
}

/// A contract, with one draw of chance for the jitter.
#[derive(Clone)]
pub(crate) struct Rules {
    pub contract: Arc<Tool>,
    pub chance: u8,
}

impl Rules {
    /// `first` doubled `doublings` times, and up to half as much again.
    pub(super) fn backoff(&self, first: Duration, doublings: u32) -> Millis {
        let wait = millis(
            first
                .saturating_mul(1 << doublings.min(20))
                .min(LONGEST_BACKOFF.max(first)),
        );
        wait + wait * Millis::from(self.chance) / 512
    }
}

/// Plans another send, if attempts and time remain. The caller has established that one is safe.
pub(super) fn try_resend(
    call: &mut Call,
    rules: &Rules,
    retry_after_ms: Option<u64>,
    now: Millis,
) -> bool {
    let retry = &rules.contract.retry;
    let asked = retry_after_ms.map_or(0, |wait| wait.try_into().unwrap_or(Millis::MAX));
    let at = now.saturating_add(
        rules
            .backoff(retry.backoff, call.attempts.saturating_sub(1))
            .max(asked),
    );
    let allowed = call.attempts < retry.max_attempts && at <= resend_deadline(call);
    if allowed {
        (call.status, call.plan) = (
            Status::Running,
            Some(Plan {
                step: Step::Send,
                at,
            }),
        );
    }
    allowed
}

fn resend_deadline(call: &Call) -> Millis {
    call.first_sent_at + millis(RESEND_WITHIN)
}

/// Carries out a planned send, unless the wait for it has overrun the deadline.
pub(crate) fn resend(call: &mut Call, now: Millis) {
    if now <= resend_deadline(call) {
        return outcome::begin_send(call, now);
    }
    end_without_send(call, "It is too late to send it again", now);
}

pub(super) fn after_failure(
    call: &mut Call,
    rules: &Rules,
    problem: Problem,
    output: Option<Output>,
    now: Millis,
) {
    if rules.contract.retry.errors.contains(&problem.code)
        && try_resend(call, rules, problem.retry_after_ms, now)
    {
        call.error = Some(problem);
    } else if [code::CHECK_FAILED, code::TOOL_QUARANTINED].contains(&problem.code.as_str())
        && call.sends == 1
    {
        // The only send was kept from the tool.
        call.attempts = 0;
        call.refuse(problem, now);
    } else if call.doubts.is_empty() {
        call.fail(problem, output, now);
    } else {
        // This error says nothing about the earlier send.
        reconcile_or_hold(
            call,
            rules,
            &format!(
                "An attempt got no answer, and a later one ended in {}",
                problem.code
            ),
            now,
        );
    }
}

pub(super) fn after_doubt(call: &mut Call, rules: &Rules, why: &str, now: Millis) {
    let contract = &rules.contract;
    let resends = matches!(contract.on_unknown, OnUnknown::Retry)
        && contract.idempotency.makes_resending_safe();
    if !(resends && try_resend(call, rules, None, now)) {
        reconcile_or_hold(call, rules, why, now);
    }
}

fn reconcile_or_hold(call: &mut Call, rules: &Rules, why: &str, now: Millis) {
    let lease = call.lease;
    leave_unknown(call, why, now);
    if let Some(reconcile) = rules.contract.reconcile() {
        (call.lease, call.plan) = (
            lease,
            Some(Plan {
                step: Step::Reconcile,
                at: now + millis(reconcile.after),
            }),
        );
    }
}

/// Ends the work on a call as it stands: failed if no send is in doubt, and unknown otherwise.
pub(super) fn end_without_send(call: &mut Call, why: &str, now: Millis) {
    match call.error.clone().filter(|_| call.doubts.is_empty()) {
        Some(last_error) => call.fail(last_error, None, now),
        None => leave_unknown(call, why, now),
    }
}

/// Ends the work on a call with a send in doubt. A read has no effect to be in doubt about.
pub(crate) fn leave_unknown(call: &mut Call, why: &str, now: Millis) {
    if !call.is_write() {
        call.doubts.clear();
        return call.fail(
            Problem::failed(code::UPSTREAM_ERROR, Next::RetryLater, why),
            None,
            now,
        );
    }
    let held = call.holds_unknown.then_some(call.id.as_str());
    call.settle(Status::Unknown, Some(Problem::unknown(why, held)), now);
    call.settled_at = call.settled_at.filter(|_| !call.holds_unknown);
}
