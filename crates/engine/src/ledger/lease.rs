//! A call that is being worked on belongs to one process, for as long as that process keeps saying so.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::delivery::Ticket;
use super::plan::{self, Plan, Step};
use super::{Event, EventKind};
use crate::world::millis;
use crate::{Call, Millis, Problem, Snapshot, Status};

/// With two sweeps a second, a crashed call is noticed within 7 seconds.
pub(crate) const LEASE: Duration = Duration::from_secs(6);
pub(crate) const RENEW_EVERY: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub holder: Ticket,
    pub until: Millis,
}

pub(super) fn take(call: &mut Call, holder: Ticket, now: Millis) {
    call.lease = Some(Lease {
        holder,
        until: now + millis(LEASE),
    });
}

pub(crate) fn is_held(call: &Call, holder: Ticket) -> bool {
    call.lease.is_some_and(|lease| lease.holder == holder)
}

/// Says whether `holder` still has the call.
pub(crate) fn renew(call: &mut Call, holder: Ticket, now: Millis) -> bool {
    let held = is_held(call, holder);
    if held {
        take(call, holder, now);
    }
    held
}

pub(super) fn has_lapsed(call: &Call, now: Millis) -> bool {
    call.lease.is_some_and(|lease| lease.until <= now)
}

/// The holder is gone. That never means "run it again": it may have sent the call. What does follow is
/// left to a process that has the contract.
pub(crate) fn give_up(call: &mut Call, now: Millis) {
    const WHY: &str = "The gateway that sent it stopped before it recorded an answer";
    if call.plan.is_none() && !call.doubts.is_empty() {
        call.tell(Event::new(EventKind::Lost, now).noting(WHY));
    }
    plan::end_without_send(call, WHY, now);
    if call.status == Status::Unknown && call.follows_up {
        call.plan = Some(Plan {
            step: Step::Recover,
            at: now,
        });
    }
}

/// `holder` never learnt that its leave to send was committed, and so sent nothing.
pub(crate) fn withdraw(snapshot: &mut Snapshot, holder: Ticket) {
    let now = snapshot.now;
    snapshot.edit_each(
        |call| is_held(call, holder),
        |call| {
            if call.plan.is_none() {
                call.doubts.retain(|send| *send != call.sends);
                call.tell(Event::new(EventKind::Failed, now).noting("it was not sent after all"));
                call.error = Some(Problem::ledger_unavailable());
            }
            give_up(call, now);
        },
    );
}
