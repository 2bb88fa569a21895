//! Keeping a lease, and losing it.

use super::prepare;
use super::transition::Transition;
use crate::call::Delivery;
use crate::event::EventKind;
use crate::intent::WhenUnknown;
use crate::state::{State, Ticket};

/// A lease whose lapse nobody has noted is still its holder's.
pub(super) fn renew(next: &mut Transition, holder: Ticket) {
    let renewed = next.new_lease(holder);
    if let State::Preparing { lease, .. }
    | State::Sending { lease }
    | State::Retrying { lease, .. }
    | State::Reconciling { lease, .. } = &mut next.call.progress.state
        && lease.holder == holder
    {
        *lease = renewed;
    }
}

pub(super) fn give_up(next: &mut Transition, why: &str) {
    if next.call.state().lease().is_some() {
        next.end_without_send(why);
    }
}

pub(super) fn hand_back(next: &mut Transition, holder: Ticket) {
    if next.call.state().is_held_by(holder) {
        lose_holder(next);
    }
}

pub(super) fn note_lapse(next: &mut Transition) {
    if next.call.state().lease().is_some() && next.call.is_overdue(next.now) {
        lose_holder(next);
    }
}

/// This never means "send it again", since the holder may have sent it. What does follow is left
/// to a process that has the contract.
fn lose_holder(next: &mut Transition) {
    const WHY: &str = "The gateway that sent it stopped before it recorded an answer";
    if let State::Preparing { stage, .. } = next.call.state().clone() {
        return prepare::lose_holder(next, &stage);
    }
    if matches!(next.call.state(), State::Sending { .. }) {
        next.tell(EventKind::Lost, WHY);
    }
    if matches!(next.call.progress.delivery, Delivery::Awaited(_)) {
        next.call.progress.delivery = Delivery::Owed(next.now);
    }
    let is_recoverable = next.call.terms().when_unknown == WhenUnknown::Recover;
    if !(is_recoverable && next.call.is_write() && next.has_unconfirmed_send()) {
        return next.end_without_send(WHY);
    }
    let readings = match next.call.state() {
        State::Reconciling { readings, .. } => *readings,
        _ => 0,
    };
    next.enter(State::Orphaned {
        since: next.now,
        readings,
        problem: next.unknown(WHY),
    });
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn a_lease_lasts_while_its_holder_renews_it() {
        check(&[
            ("held", "start +5s timeout", "Sending", ""),
            ("held", "start +5s renew +5s timeout", "Sending", ""),
            ("held", "start +5s stranger_renews +5s timeout", "Held", "lost"),
            ("held", "start +6s timeout renew", "Held", ""),
        ]);
    }

    #[test]
    #[rustfmt::skip]
    fn a_call_that_loses_its_holder_is_never_simply_sent_again() {
        check(&[
            ("held", "start +6s timeout", "Held", "lost"),
            ("reported", "start +6s timeout", "Reported", "lost"),
            ("resent", "start +6s timeout", "Orphaned", "lost"),
            ("reconciled", "start lost hand_back", "Orphaned", ""),
            ("resent", "start busy hand_back", "Failed", ""),
            ("read", "start give_up", "Failed", ""),
        ]);
    }
}
