//! What a reconciling read's finding does to a call.

use std::time::Duration;

use super::plan::{self, Plan, Rules, Step};
use super::{Event, EventKind, outcome};
use crate::{Call, Millis, Output, Problem, Status};

/// After this many reads that settle nothing, the call is left to a person.
const MOST_READINGS: u32 = 5;
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Debug)]
pub(crate) enum Finding {
    /// `flaw` says why the output could not be given the write's shape.
    Happened {
        output: Option<Output>,
        flaw: Option<String>,
    },
    DidNot,
    NoAnswer(String),
}

pub(crate) fn apply(call: &mut Call, finding: Finding, rules: &Rules, now: Millis) {
    let Some(reconcile) = rules.contract.reconcile() else {
        return;
    };
    let reader = &reconcile.read.tool;
    call.readings += 1;
    let note = match &finding {
        Finding::Happened { .. } => format!("{reader} shows that it happened"),
        Finding::DidNot => format!("{reader} shows no effect"),
        Finding::NoAnswer(why) => format!("{reader} gave no answer: {why}"),
    };
    call.tell(Event::new(EventKind::Reconciled, now).noting(&note));
    match finding {
        Finding::Happened { output, flaw } => {
            call.output = output;
            call.warnings
                .push(format!("The tool's own answer was lost; {note}."));
            call.warnings.extend(flaw.map(|why| {
                format!(
                    "This is {reader}'s own result, since `result` could not be evaluated: {why}."
                )
            }));
            call.settle(Status::Succeeded, None, now);
        }
        // The first send may still land, so only a backend that deduplicates gets another.
        Finding::DidNot
            if rules.contract.idempotency.makes_resending_safe()
                && plan::try_resend(call, rules, None, now) => {}
        Finding::DidNot if reconcile.is_final => {
            outcome::rule_out_doubts(call);
            plan::after_failure(
                call,
                rules,
                Problem::not_applied(&format!("Its answer was lost, and {note}")),
                None,
                now,
            );
        }
        _ if call.readings < MOST_READINGS => {
            call.plan = Some(Plan {
                step: Step::Reconcile,
                at: now + rules.backoff(reconcile.after.max(SHORTEST_PAUSE), call.readings),
            });
        }
        _ => (call.plan, call.lease) = (None, None),
    }
}
