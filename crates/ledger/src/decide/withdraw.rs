//! Taking back an admission whose request never learnt that it was committed.

use super::transition::Transition;
use crate::event::EventKind;
use crate::problem::Problem;
use crate::state::{State, Ticket};

/// It fits only while nobody else has acted on the call.
pub(super) fn take_back(next: &mut Transition, ticket: Ticket) {
    match next.call.state() {
        State::Pending { asked_by, .. } if *asked_by == Some(ticket) => {
            next.refuse(Problem::ledger_unavailable());
        }
        State::Preparing { lease, .. } if lease.holder == ticket => {
            next.refuse(Problem::ledger_unavailable());
        }
        State::Sending { lease } if lease.holder == ticket => {
            next.close_send(next.call.progress.sends.made);
            next.call.progress.sends.never_left += 1;
            next.tell(EventKind::Failed, "it was not sent after all");
            next.fail(Problem::ledger_unavailable(), None);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn only_its_own_request_takes_back_a_call_that_nobody_has_acted_on() {
        check(&[
            ("held", "start withdraw", "Failed", "failed"),
            ("held", "start stranger_withdraws", "Sending", ""),
            ("gated", "ask withdraw", "Refused", "refused"),
            ("gated", "ask stranger_withdraws", "Pending", ""),
            ("gated", "ask approve withdraw", "Approved", ""),
            ("resent", "start hand_back withdraw", "Orphaned", ""),
        ]);
    }
}
