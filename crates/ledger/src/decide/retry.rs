//! What follows a send that did not succeed: another, a reconciling read, or an end.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{OnUnknown, Tool};

use super::transition::Transition;
use crate::output::Output;
use crate::problem::{Problem, code};
use crate::state::{Stage, State, Ticket};
use crate::time::{Millis, millis};

/// A backend may forget what it has seen, so nothing is resent later than this after the first send.
pub const RESEND_WITHIN: Duration = Duration::from_secs(300);
const LONGEST_BACKOFF: Duration = Duration::from_secs(60);

/// A contract's rules for failure, with one draw of chance.
#[derive(Clone)]
pub struct RetryPolicy {
    /// The contract.
    pub contract: Arc<Tool>,
    /// Adds up to half as much again to a pause.
    pub jitter: u8,
}

impl RetryPolicy {
    /// `first`, doubled `doublings` times, with the jitter.
    pub(super) fn backoff(&self, first: Duration, doublings: u32) -> Millis {
        let doubled = first.saturating_mul(1 << doublings.min(20));
        let pause = millis(doubled.min(LONGEST_BACKOFF.max(first)));
        pause + pause * Millis::from(self.jitter) / 512
    }
}

impl fmt::Debug for RetryPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the policy of {}", self.contract.name)
    }
}

pub(super) fn after_failure(
    next: &mut Transition,
    holder: Ticket,
    policy: &RetryPolicy,
    problem: Problem,
    output: Option<Output>,
) {
    let is_retried = policy.contract.retry.errors.contains(&problem.code);
    let has_fallen_back = next.call.progress.sends.fallback.is_some();
    if is_retried && !has_fallen_back && plan_resend(next, holder, policy, Some(&problem)) {
        return;
    }
    if plan_fallback(next, holder, policy, &problem) {
        return;
    }
    let is_refusal = [code::CHECK_FAILED, code::TOOL_QUARANTINED].contains(&problem.code.as_str());
    if is_refusal && next.call.progress.sends.made == 1 {
        // The only send was kept from the tool.
        next.call.progress.sends.attempts = 0;
        next.refuse(problem);
    } else if next.has_unconfirmed_send() {
        // This error says nothing about the earlier send.
        let code = problem.code;
        let why = format!("An attempt got no answer, and a later one ended in {code}");
        reconcile_or_hold(next, holder, policy, &why);
    } else {
        next.fail(problem, output);
    }
}

pub(super) fn after_no_answer(
    next: &mut Transition,
    holder: Ticket,
    policy: &RetryPolicy,
    why: &str,
) {
    let contract = &policy.contract;
    let may_resend = matches!(contract.on_unknown, OnUnknown::Retry)
        && contract.idempotency.makes_resending_safe();
    if !(may_resend && plan_resend(next, holder, policy, None)) {
        reconcile_or_hold(next, holder, policy, why);
    }
}

/// Says whether attempts and time remain. The caller has established that another send is safe.
pub(super) fn plan_resend(
    next: &mut Transition,
    holder: Ticket,
    policy: &RetryPolicy,
    last_error: Option<&Problem>,
) -> bool {
    let retry = &policy.contract.retry;
    let attempts = next.call.progress.sends.attempts;
    let backoff = policy.backoff(retry.backoff, attempts.saturating_sub(1));
    let asked_for = last_error.and_then(|problem| problem.retry_after_ms);
    let asked_for = asked_for.map_or(0, |pause| pause.try_into().unwrap_or(Millis::MAX));
    let at = next.now.saturating_add(backoff.max(asked_for));
    let is_allowed = attempts < retry.max_attempts && at <= resend_deadline(next);
    if is_allowed {
        next.enter(State::Retrying {
            lease: next.new_lease(holder),
            at,
            last_error: last_error.cloned(),
        });
    }
    is_allowed
}

/// Says whether a later implementation is for this error. Each is tried once.
fn plan_fallback(
    next: &mut Transition,
    holder: Ticket,
    policy: &RetryPolicy,
    error: &Problem,
) -> bool {
    let tried = next.call.progress.sends.fallback.map_or(0, |last| last + 1);
    let mut untried = policy.contract.fallbacks.iter().enumerate().skip(tried);
    let Some((place, fallback)) =
        untried.find(|(_, fallback)| fallback.errors.contains(&error.code))
    else {
        return false;
    };
    let progress = &mut next.call.progress;
    progress.sends.fallback = Some(place);
    progress.warnings.push(format!(
        "After {}, the fallback on the plugin {} was used.",
        error.code,
        fallback.run.plugin().unwrap_or_default()
    ));
    next.enter(State::Retrying {
        lease: next.new_lease(holder),
        at: next.now,
        last_error: Some(error.clone()),
    });
    true
}

/// Carries out a planned send, unless the wait for it has overrun the deadline.
pub(super) fn resend(next: &mut Transition, holder: Ticket, judges_again: bool) {
    let State::Retrying {
        lease, last_error, ..
    } = next.call.state().clone()
    else {
        return;
    };
    if lease.holder != holder {
        return;
    }
    let is_fallback = next.call.progress.sends.fallback.is_some();
    if is_fallback || next.now <= resend_deadline(next) {
        match last_error {
            // A send that is in doubt may have changed the facts, so its stored values are sent.
            Some(last_error) if judges_again && !next.has_been_in_doubt() => {
                next.begin_preparing(holder, Stage::Retry { last_error });
            }
            _ => next.begin_send(holder),
        }
    } else {
        next.end_without_send("It is too late to send it again");
    }
}

fn resend_deadline(next: &Transition) -> Millis {
    next.call.progress.sends.first_at + millis(RESEND_WITHIN)
}

fn reconcile_or_hold(next: &mut Transition, holder: Ticket, policy: &RetryPolicy, why: &str) {
    let Some(reconcile) = policy.contract.reconcile() else {
        return next.leave_unknown(why);
    };
    let readings = match next.call.state() {
        State::Orphaned { readings, .. } => *readings,
        _ => 0,
    };
    next.enter(State::Reconciling {
        lease: next.new_lease(holder),
        at: next.now + millis(reconcile.after),
        readings,
        problem: next.unknown(why),
    });
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn a_listed_error_is_retried_while_attempts_and_time_remain() {
        check(&[
            ("held", "start busy", "Retrying", "failed"),
            ("held", "start busy resend", "Sending", "sent"),
            ("held", "start busy stranger_resends", "Retrying", ""),
            ("held", "start busy resend busy", "Failed", "failed"),
            ("held", "start busy +301s resend", "Failed", ""),
            ("held", "start +300s busy", "Failed", "failed"),
        ]);
    }

    #[test]
    #[rustfmt::skip]
    fn an_unconfirmed_send_keeps_a_call_from_failing() {
        check(&[
            ("resent", "start lost", "Retrying", "lost"),
            ("resent", "start lost resend declined", "Held", "failed"),
            ("resent", "start lost resend lost", "Held", "lost"),
            ("resent", "start lost +301s resend", "Held", ""),
            ("reconciled", "start lost", "Reconciling", "lost"),
        ]);
    }
}
