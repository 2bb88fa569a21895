//! The tie between a call and the call that undoes it.

use super::transition::Transition;
use crate::authority::Decision;
use crate::event::EventKind;
use crate::state::State;

pub(super) fn note_request(next: &mut Transition, decision: &Decision) {
    next.tell_decision(EventKind::RollbackAsked, decision);
}

pub(super) fn tie(next: &mut Transition, original: String) {
    next.call.progress.compensates = Some(original);
}

/// A call is rolled back exactly while its compensation stands as succeeded.
pub(super) fn follow(next: &mut Transition, compensation: String, has_succeeded: bool) {
    match next.call.state() {
        State::Succeeded { .. } if has_succeeded => {
            next.tell(EventKind::RolledBack, &format!("by call {compensation}"));
            next.enter(State::RolledBack {
                at: next.now,
                by: compensation,
            });
        }
        State::RolledBack { by, .. } if *by == compensation && !has_succeeded => {
            let note = format!("its compensation {compensation} is in doubt");
            next.tell(EventKind::Contradicted, &note);
            next.succeed();
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn a_call_follows_its_compensation() {
        check(&[
            ("held", "start ok undone", "RolledBack", "rolled_back"),
            ("held", "start ok undone undone", "RolledBack", ""),
            ("held", "start ok undo_in_doubt", "Succeeded", ""),
            ("held", "start ok undone undo_in_doubt", "Succeeded", "contradicted"),
            ("held", "start declined undone", "Failed", ""),
        ]);
    }
}
