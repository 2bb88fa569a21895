//! A running call belongs to one process, for as long as that process keeps saying so.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::delivery::Ticket;
use super::{Event, EventKind, outcome};
use crate::world::millis;
use crate::{Call, Millis, Snapshot};

/// With a sweep each second, a crashed call is noticed within 7 seconds.
pub(crate) const LEASE: Duration = Duration::from_secs(6);
pub(crate) const RENEW_EVERY: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub holder: Ticket,
    pub until: Millis,
}

pub(super) fn take(call: &mut Call, holder: Ticket, now: Millis) {
    call.lease = Some(Lease { holder, until: now + millis(LEASE) });
}

pub(crate) fn is_held(call: &Call, holder: Ticket) -> bool {
    call.lease.is_some_and(|lease| lease.holder == holder)
}

pub(crate) fn renew(call: &mut Call, holder: Ticket, now: Millis) {
    if is_held(call, holder) {
        take(call, holder, now);
    }
}

pub(super) fn has_lapsed(call: &Call, now: Millis) -> bool {
    call.lease.is_some_and(|lease| lease.until <= now)
}

/// A lapsed lease never means "run it again": the holder may have sent it.
pub(super) fn lapse(call: &mut Call, now: Millis) {
    const WHY: &str = "The gateway that sent it stopped before it recorded an answer";
    call.tell(Event::new(EventKind::Lost, now).noting(WHY));
    outcome::leave_unknown(call, WHY, now);
}

pub(super) fn lapse_all(snapshot: &mut Snapshot) {
    let now = snapshot.now;
    let lapsed: Vec<_> =
        snapshot.calls().filter(|call| has_lapsed(call, now)).map(|call| call.id.clone()).collect();
    for id in lapsed {
        if let Some(call) = snapshot.edit(&id) {
            lapse(call, now);
        }
    }
}
