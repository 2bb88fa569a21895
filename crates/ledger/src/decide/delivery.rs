//! Whether a call's final answer has reached its caller.

use super::transition::Transition;
use crate::call::Delivery;
use crate::state::Ticket;
use crate::time::Millis;

/// A later repeat has an answer of its own to deliver, so the intent is named by its time.
pub(super) fn complete(next: &mut Transition, intent_at: Millis) {
    if next.call.is_settled() && next.call.intent().at == intent_at {
        next.call.progress.delivery = Delivery::Done;
    }
}

pub(super) fn abandon(next: &mut Transition, ticket: Ticket) {
    if next.call.progress.delivery == Delivery::Awaited(ticket) {
        revoke(next);
    }
}

pub(super) fn revoke(next: &mut Transition) {
    next.call.progress.delivery = Delivery::Owed(next.now);
}
