//! A call that has just been received, or that failed and is asked for again.

use std::sync::Arc;

use super::transition::Transition;
use crate::call::{Delivery, Progress, Sends};
use crate::event::{Event, EventKind, Request};
use crate::intent::Intent;
use crate::output::Output;
use crate::problem::Problem;
use crate::state::{State, Ticket};

pub(super) fn send(next: &mut Transition, holder: Ticket, delivery: Delivery) {
    if *next.call.state() == State::Received {
        next.note_request(holder, delivery);
        next.begin_send(holder);
    }
}

pub(super) fn refuse(next: &mut Transition, problem: Problem) {
    if matches!(next.call.state(), State::Received | State::Approved { .. }) {
        next.refuse(problem);
    }
}

pub(super) fn complete(next: &mut Transition, output: Output) {
    if *next.call.state() == State::Received {
        next.set_output(Some(output));
        next.succeed();
    }
}

/// The call keeps its id, so that the backend sees one, and its first intent.
pub(super) fn repeat(next: &mut Transition, intent: Arc<Intent>) {
    if !next.call.has_failed() {
        return;
    }
    let event = Event::new(EventKind::Repeated, next.now).asked_by(Request::of(&intent));
    next.events.push(event);
    next.set_output(None);
    let earlier = &mut next.call.progress;
    *next.call.progress = Progress {
        sends: Sends {
            made: earlier.sends.made,
            ruled_out: std::mem::take(&mut earlier.sends.ruled_out),
            ..Sends::default()
        },
        // An approval under which nothing left may still count.
        approvers: std::mem::take(&mut earlier.approvers),
        repeat: Some(intent),
        notices: std::mem::take(&mut earlier.notices),
        ..Progress::new(State::Received)
    };
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn a_received_call_is_sent_refused_or_answered_once() {
        check(&[
            ("held", "start", "Sending", "sent"),
            ("held", "start start", "Sending", ""),
            ("held", "refuse", "Refused", "refused"),
            ("held", "start refuse", "Sending", ""),
            ("read", "complete", "Succeeded", ""),
            ("held", "refuse complete", "Refused", ""),
        ]);
    }

    #[test]
    #[rustfmt::skip]
    fn only_a_failed_call_is_repeated() {
        check(&[
            ("held", "start declined repeat", "Received", "repeated"),
            ("held", "start ok repeat", "Succeeded", ""),
            ("held", "start lost repeat", "Held", ""),
            ("held", "refuse repeat", "Refused", ""),
        ]);
    }
}
