//! A call whose gateway is gone.

use super::retry::{self, RetryPolicy};
use super::transition::Transition;
use crate::event::{Event, EventKind};
use crate::state::{State, Ticket};

pub(super) fn take_over(next: &mut Transition, holder: Ticket, policy: &RetryPolicy) {
    if matches!(next.call.state(), State::Orphaned { .. }) {
        next.events
            .push(Event::new(EventKind::Recovering, next.now));
        retry::after_no_answer(next, holder, policy, "The gateway that sent it stopped");
    }
}

pub(super) fn leave_to_person(next: &mut Transition, why: &str) {
    if let State::Orphaned { problem, .. } = next.call.state().clone() {
        next.tell(
            EventKind::Recovering,
            &format!("left to a person, since {why}"),
        );
        next.hold(problem);
    }
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn an_orphan_follows_its_contract_or_goes_to_a_person() {
        check(&[
            ("resent", "start hand_back recover", "Retrying", "recovering"),
            ("reconciled", "start hand_back recover", "Reconciling", "recovering"),
            ("reconciled", "start hand_back recover recover", "Reconciling", ""),
            ("resent", "start hand_back +301s recover", "Held", "recovering"),
            ("resent", "start hand_back leave", "Held", "recovering"),
            ("resent", "start recover", "Sending", ""),
            ("resent", "start leave", "Sending", ""),
        ]);
    }
}
