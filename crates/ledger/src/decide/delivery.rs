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

#[cfg(test)]
mod tests {
    use crate::call::Delivery::{Awaited, Done, Owed};
    use crate::decide::tests::{HOLDER, after};

    #[test]
    fn only_the_final_answer_to_the_present_intent_counts_as_delivered() {
        for (steps, delivery) in [
            ("start ok delivered", Done),
            ("start delivered", Awaited(HOLDER)),
            ("start +1s caller_left", Owed(1000)),
            ("start stranger_left", Awaited(HOLDER)),
            ("start ok delivered +2s never_received", Owed(2000)),
            (
                "start busy hand_back +1s repeat start ok delivered",
                Awaited(HOLDER),
            ),
        ] {
            assert_eq!(after("held", steps).progress.delivery, delivery, "{steps}");
        }
    }
}
