//! A call that its backend has accepted, until a read shows its end. It is never sent again.
//!
//! No lease is needed: two gateways that ask at once do no harm.

use interlock_json::RawJson;

use super::transition::{LEASE, Transition};
use crate::event::EventKind;
use crate::output::Output;
use crate::problem::Problem;
use crate::state::State;
use crate::time::{Millis, millis};

/// A reply that only says "accepted".
#[derive(Clone, Debug)]
pub struct Acceptance {
    /// Those of the read that is to be asked, or why there are none.
    pub arguments: Result<RawJson, String>,
    /// The pause between two reads.
    pub every_ms: Millis,
    /// How long it is followed.
    pub within_ms: Millis,
}

/// What a following read showed.
#[derive(Clone, Debug)]
pub enum Sighting {
    /// The work is done, with this result.
    Done {
        /// `None` if the read had none.
        output: Option<Output>,
        /// What is wrong with the result.
        warning: Option<String>,
    },
    /// The work has ended with no effect.
    Failed(Problem),
    /// Neither, or the read said nothing.
    NoEnd,
}

pub(super) fn begin(next: &mut Transition, send: u32, acceptance: Acceptance) {
    next.tell(EventKind::Accepted, "the tool has taken it on");
    match acceptance.arguments {
        Ok(arguments) => next.enter(State::Following {
            send,
            arguments,
            every_ms: acceptance.every_ms,
            next_at: next.now + acceptance.every_ms,
            until: next.now + acceptance.within_ms,
        }),
        Err(why) => give_up(
            next,
            &format!("It may only have been accepted, and cannot be followed: {why}"),
        ),
    }
}

/// Keeps other gateways from asking too, for as long as a read is likely to take.
pub(super) fn claim(next: &mut Transition) {
    let now = next.now;
    if let State::Following { next_at, .. } = &mut next.call.progress.state
        && *next_at <= now
    {
        *next_at = now + millis(LEASE);
    }
}

pub(super) fn record(next: &mut Transition, sighting: Sighting) {
    let now = next.now;
    let State::Following {
        send,
        every_ms,
        next_at,
        ..
    } = &mut next.call.progress.state
    else {
        return;
    };
    let send = *send;
    match sighting {
        Sighting::NoEnd => *next_at = now + *every_ms,
        Sighting::Done { output, warning } => {
            next.tell(EventKind::Succeeded, "the work is done");
            next.close_send(send);
            next.call.progress.sends.confirmed = true;
            next.call.progress.warnings.extend(warning);
            next.set_output(output);
            next.succeed();
        }
        Sighting::Failed(problem) => {
            next.tell(EventKind::Failed, "the work has ended with no effect");
            next.close_send(send);
            if next.has_unconfirmed_send() {
                give_up(next, "One attempt failed, and another got no answer");
            } else {
                next.fail(problem, None);
            }
        }
    }
}

pub(super) fn note_overrun(next: &mut Transition) {
    if matches!(next.call.state(), State::Following { .. }) && next.call.is_overdue(next.now) {
        give_up(next, "It was accepted, and did not end in time");
    }
}

/// The work may still go on, so `on_unknown` must neither send it again nor rule it out.
fn give_up(next: &mut Transition, why: &str) {
    next.tell(EventKind::Lost, why);
    if next.call.is_write() {
        next.hold(next.unknown(why));
    } else {
        next.leave_unknown(why);
    }
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn an_accepted_call_ends_only_by_a_read_or_by_time() {
        check(&[
            ("held", "start accepted", "Following", "accepted"),
            ("held", "start accepted accepted", "Following", ""),
            ("held", "start accepted +7s timeout", "Following", ""),
            ("held", "start accepted done", "Succeeded", "succeeded"),
            ("held", "start accepted ended", "Failed", "failed"),
            ("held", "start accepted +61s timeout", "Held", "lost"),
            ("held", "start lost accepted", "Following", "accepted"),
            ("resent", "start accepted +61s timeout", "Held", "lost"),
            ("resent", "start lost resend accepted ended", "Held", "failed lost"),
        ]);
    }
}
