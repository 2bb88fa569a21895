//! A send that a pause has stopped after its commit, and before its first byte.

use super::prepare;
use super::transition::Transition;
use crate::event::EventKind;
use crate::problem::Problem;
use crate::state::{Stage, State, Ticket};

/// A new call is refused. One that was approved, or has been sent before, waits.
pub(super) fn hold_back(next: &mut Transition, holder: Ticket, send: u32, problem: Problem) {
    let is_sending =
        matches!(next.call.state(), State::Sending { lease } if lease.holder == holder);
    if !is_sending || next.call.progress.sends.made != send {
        return;
    }
    next.close_send(send);
    let sends = &mut next.call.progress.sends;
    sends.never_left += 1;
    if sends.attempts > sends.never_left {
        next.tell(EventKind::Delayed, &problem.code);
        next.enter(State::Retrying {
            lease: next.new_lease(holder),
            at: next.now,
            last_error: Some(problem),
        });
    } else if next.call.intent().gate.is_some() {
        let stage = Stage::Approved {
            tries: 0,
            is_repeat: false,
        };
        prepare::wait_again(next, &stage, Some(problem));
    } else {
        next.call.progress.sends.attempts = 0;
        next.call.progress.sends.never_left = 0;
        next.refuse(problem);
    }
}
