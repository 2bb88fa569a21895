//! A gateway takes up a call that is due and has no holder: one that was approved, or orphaned.

use super::delivery::Ticket;
use super::guards::Judgement;
use super::plan::{self, Rules};
use super::{Event, EventKind, lease, outcome, run};
use crate::job::Job;
use crate::{Call, Problem, Snapshot, Status};

/// `seen` is the call as it was when `job` was made from it; an error says why none could be. Gives the
/// call if `ticket` now holds it.
pub(crate) fn take_up(
    snapshot: &mut Snapshot,
    seen: &Call,
    job: Result<&Job, Problem>,
    ticket: Ticket,
    chance: u8,
) -> Option<Call> {
    let now = snapshot.now;
    let is_free = |call: &&Call| {
        call.admitted_at == seen.admitted_at
            && call.lease.is_none()
            && call.plan.is_some_and(|plan| plan.at <= now)
    };
    let is_approved = snapshot.call(&seen.id).filter(is_free)?.status == Status::Pending;
    let judge_again = |job: &Job| {
        run::halt(snapshot, seen)
            .map_or_else(|| Judgement::of(snapshot, job, &seen.id).checked, Err)
    };
    let job = job.and_then(|job| {
        if is_approved {
            judge_again(job).map(|()| job)
        } else {
            Ok(job)
        }
    });
    let call = snapshot.edit(&seen.id)?;
    match job {
        Ok(job) => {
            lease::take(call, ticket, now);
            if is_approved {
                call.error = None;
                call.note_contract(&job.tool.contract);
                outcome::begin_send(call, now);
            } else {
                call.tell(Event::new(EventKind::Recovering, now));
                plan::after_doubt(
                    call,
                    &Rules {
                        contract: job.tool.contract.clone(),
                        chance,
                    },
                    "The gateway that sent it stopped",
                    now,
                );
            }
        }
        Err(problem) if is_approved => call.refuse(problem, now),
        Err(_) => {
            call.tell(
                Event::new(EventKind::Recovering, now)
                    .noting("left to a person, since its contract or its destination has changed"),
            );
            call.plan = None;
        }
    }
    lease::is_held(call, ticket).then(|| call.clone())
}
