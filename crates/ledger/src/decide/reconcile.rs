//! What a reconciling read's finding does to a call.

use std::time::Duration;

use super::retry::{self, RetryPolicy};
use super::transition::Transition;
use crate::event::EventKind;
use crate::output::Output;
use crate::problem::Problem;
use crate::state::{State, Step, Ticket};
use crate::time::Millis;

/// After this many reads that settle nothing, the call is left to a person.
const MOST_READINGS: u32 = 5;
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);

/// What a reconciling read showed.
#[derive(Clone, Debug)]
pub enum Finding {
    /// The write took effect.
    Happened {
        /// The read's result, in the write's shape.
        output: Option<Output>,
        /// Why the result could not be given that shape.
        unshaped_because: Option<String>,
    },
    /// There is no effect yet.
    DidNot,
    /// The read said nothing about it, for this reason.
    NoAnswer(String),
}

pub(super) fn record(
    next: &mut Transition,
    holder: Ticket,
    due_at: Millis,
    finding: Finding,
    policy: &RetryPolicy,
) {
    let is_awaited = next.call.state().next_step(holder) == Some(Step::Reconcile(due_at));
    let (true, Some(reconcile)) = (is_awaited, policy.contract.reconcile()) else {
        return;
    };
    let reader = &reconcile.read.tool;
    let note = match &finding {
        Finding::Happened { .. } => format!("{reader} shows that it happened"),
        Finding::DidNot => format!("{reader} shows no effect"),
        Finding::NoAnswer(why) => format!("{reader} gave no answer: {why}"),
    };
    next.tell(EventKind::Reconciled, &note);
    match finding {
        Finding::Happened {
            output,
            unshaped_because,
        } => {
            let warnings = &mut next.call.progress.warnings;
            warnings.push(format!("The tool's own answer was lost; {note}."));
            if let Some(why) = unshaped_because {
                warnings.push(format!(
                    "This is {reader}'s own result, since `result` could not be evaluated: {why}."
                ));
            }
            next.set_output(output);
            next.succeed();
        }
        Finding::DidNot => {
            // The first send may still land, so only a backend that deduplicates gets another.
            let deduplicates = policy.contract.idempotency.makes_resending_safe();
            if deduplicates && retry::plan_resend(next, holder, policy, None) {
                return;
            }
            if !reconcile.is_final {
                return ask_again(next, holder, policy, reconcile.after);
            }
            next.rule_out_unconfirmed();
            let problem = Problem::not_applied(&format!("Its answer was lost, and {note}"));
            retry::after_failure(next, holder, policy, problem, None);
        }
        Finding::NoAnswer(_) => ask_again(next, holder, policy, reconcile.after),
    }
}

fn ask_again(next: &mut Transition, holder: Ticket, policy: &RetryPolicy, first_pause: Duration) {
    let State::Reconciling {
        readings, problem, ..
    } = next.call.state().clone()
    else {
        return;
    };
    let readings = readings + 1;
    if readings >= MOST_READINGS {
        return next.hold(problem);
    }
    next.enter(State::Reconciling {
        lease: next.new_lease(holder),
        at: next.now + policy.backoff(first_pause.max(SHORTEST_PAUSE), readings),
        readings,
        problem,
    });
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn only_a_final_read_can_say_that_nothing_happened() {
        check(&[
            ("reconciled", "start lost found", "Succeeded", "reconciled"),
            ("reconciled", "start lost absent", "Reconciling", "reconciled"),
            ("reconciled", "start lost absent absent absent absent absent", "Held", "reconciled"),
            ("final", "start lost absent", "Failed", "reconciled"),
            ("final", "start lost no_reading", "Reconciling", "reconciled"),
            ("final", "start lost happened absent", "Succeeded", ""),
            ("final", "start absent", "Sending", ""),
        ]);
    }
}
