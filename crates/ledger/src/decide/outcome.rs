//! What became of a send. Recording one outcome twice changes nothing.

use std::time::Duration;

use interlock_contract::EventType;
use interlock_json::RawJson;

use super::follow::{self, Acceptance};
use super::retry::{self, RetryPolicy};
use super::transition::Transition;
use crate::call::Delivery;
use crate::event::{Event, EventKind};
use crate::output::Output;
use crate::problem::Problem;
use crate::state::{State, Status, Ticket};

/// How long a write that timed out is still listened to.
pub const LATE_REPLY_WAIT: Duration = Duration::from_secs(300);

/// What one send came to, by the contract.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// It took effect.
    Succeeded(Success),
    /// The tool has taken it on, and has yet to end it.
    Accepted(Acceptance),
    /// If an earlier send is in doubt, the effect is there. If none is, it is this other verdict.
    AlreadyDone(Box<Verdict>),
    /// It reached the tool, and took no effect.
    Failed {
        /// Why.
        problem: Problem,
        /// An MCP tool's own account.
        output: Option<Output>,
    },
    /// No byte of it left the gateway.
    NotSent(Problem),
    /// It may have taken effect, for this reason.
    Unknown(String),
    /// Another verdict, with words of the tool's that only operators are shown.
    WithHiddenText(Box<Verdict>, String),
}

/// A tool's answer to a send that took effect.
#[derive(Clone, Debug, Default)]
pub struct Success {
    /// `None` if it was too large to keep.
    pub output: Option<Output>,
    /// What is wrong with the result.
    pub warnings: Vec<String>,
    /// For a rollback's arguments.
    pub http_status: Option<u16>,
    /// See [`crate::Progress::headers`].
    pub headers: Option<RawJson>,
}

impl Verdict {
    /// Whether the send may or may not have taken effect.
    pub fn is_unknown(&self) -> bool {
        match self {
            Verdict::WithHiddenText(verdict, _) => verdict.is_unknown(),
            other => matches!(other, Verdict::Unknown(_)),
        }
    }
}

/// One send, as the call knows it when its verdict comes.
struct Send {
    number: u32,
    /// Set if the call waits for just this. Otherwise the verdict is late, and starts nothing.
    awaited_by: Option<Ticket>,
    was_ruled_out: bool,
}

pub(super) fn record(next: &mut Transition, number: u32, verdict: Verdict, policy: &RetryPolicy) {
    let sends = &next.call.progress.sends;
    let send = Send {
        number,
        awaited_by: match next.call.state() {
            State::Sending { lease } if number == sends.made => Some(lease.holder),
            _ => None,
        },
        was_ruled_out: sends.ruled_out.contains(&number),
    };
    if !send.was_ruled_out && !sends.unconfirmed.contains(&number) {
        return;
    }
    match verdict {
        Verdict::Succeeded(success) => succeeded(next, &send, success),
        Verdict::Accepted(acceptance) => accepted(next, &send, acceptance),
        Verdict::AlreadyDone(_) if !send.was_ruled_out && follows_doubt(next, &send) => {
            let warning = "An earlier attempt got no answer, and the tool now says that this is \
                already done. Another may have done it, so it cannot be rolled back.";
            let success = Success {
                warnings: vec![warning.into()],
                ..Success::default()
            };
            next.call.progress.was_already_done = !next.call.progress.sends.confirmed;
            succeeded(next, &send, success);
        }
        Verdict::AlreadyDone(otherwise) => record(next, number, *otherwise, policy),
        Verdict::Failed { problem, output } => failed(next, &send, problem, output, policy),
        Verdict::NotSent(problem) => {
            if !send.was_ruled_out {
                next.call.progress.sends.never_left += 1;
            }
            failed(next, &send, problem, None, policy);
        }
        Verdict::WithHiddenText(verdict, text) => {
            let mut said = Event::new(EventKind::Said, next.now);
            said.note = Some(text);
            next.events.push(said);
            record(next, number, *verdict, policy);
        }
        Verdict::Unknown(why) => {
            if let Some(holder) = send.awaited_by {
                next.tell(EventKind::Lost, &why);
                retry::after_no_answer(next, holder, policy, &why);
            }
        }
    }
}

fn follows_doubt(next: &Transition, send: &Send) -> bool {
    let unconfirmed = &next.call.progress.sends.unconfirmed;
    unconfirmed.iter().any(|earlier| *earlier < send.number)
}

/// The send stays unconfirmed for as long as it is followed.
fn accepted(next: &mut Transition, send: &Send, acceptance: Acceptance) {
    let state = next.call.state();
    if send.was_ruled_out {
        contest(
            next,
            "It was taken not to have run, and then the tool accepted it",
        );
    } else if is_open_to_answers(state) && !state.is_followed() {
        follow::begin(next, send.number, acceptance);
    }
}

fn succeeded(next: &mut Transition, send: &Send, success: Success) {
    if !next.call.progress.sends.confirmed && next.call.status() != Status::RolledBack {
        next.set_output(success.output);
        let progress = &mut next.call.progress;
        progress.http_status = success.http_status;
        progress.headers = success.headers;
        progress.warnings.extend(success.warnings);
    }
    match send.awaited_by {
        Some(_) => next.events.push(Event::new(EventKind::Succeeded, next.now)),
        None => next.tell(EventKind::Succeeded, "late: the tool's own answer"),
    }
    next.close_send(send.number);
    next.call.progress.sends.confirmed = true;
    if send.was_ruled_out {
        contest(
            next,
            "It was taken not to have run, and then its answer came",
        );
    } else if is_open_to_answers(next.call.state()) {
        next.succeed();
    }
}

fn failed(
    next: &mut Transition,
    send: &Send,
    problem: Problem,
    output: Option<Output>,
    policy: &RetryPolicy,
) {
    next.close_send(send.number);
    if let Some(holder) = send.awaited_by {
        tell_failure(next, &problem.code, &problem);
        return retry::after_failure(next, holder, policy, problem, output);
    }
    tell_failure(next, &format!("late: {}", problem.code), &problem);
    let is_confirmed = next.call.progress.sends.confirmed;
    if send.was_ruled_out || is_confirmed || next.has_unconfirmed_send() {
        return;
    }
    if next.call.status() == Status::Succeeded {
        let why = "It was taken to have run, and then its answer said that it had not";
        contest(next, why);
    } else if is_open_to_answers(next.call.state()) {
        next.fail(problem, output);
    }
}

fn tell_failure(next: &mut Transition, note: &str, problem: &Problem) {
    let mut event = Event::new(EventKind::Failed, next.now).noting(note);
    event.error = Some(Box::new(problem.clone()));
    next.events.push(event);
}

fn is_open_to_answers(state: &State) -> bool {
    match state {
        State::Held { is_contested, .. } => !is_contested,
        other => matches!(other.status(), Status::Running | Status::Unknown),
    }
}

/// An answer contradicts a decision. Only a person settles the call now.
fn contest(next: &mut Transition, why: &str) {
    next.tell(EventKind::Contradicted, why);
    if !next.call.is_write() {
        return;
    }
    next.call.progress.delivery = Delivery::Owed(next.now);
    next.enter(State::Held {
        problem: next.unknown(why),
        is_contested: true,
        notice: next.new_notice(EventType::Unknown),
    });
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn a_send_ends_once() {
        check(&[
            ("held", "start ok", "Succeeded", "succeeded"),
            ("held", "start ok ok", "Succeeded", ""),
            ("held", "start declined", "Failed", "failed"),
            ("held", "start declined ok", "Failed", ""),
            ("held", "start unsent", "Failed", "failed"),
            ("held", "start lost", "Held", "lost"),
            ("held", "start lost lost", "Held", ""),
            ("reported", "start lost", "Reported", "lost"),
            ("read", "start lost", "Failed", "lost"),
        ]);
    }

    #[test]
    #[rustfmt::skip]
    fn a_late_answer_settles_a_call_or_contests_a_decision() {
        check(&[
            ("held", "start lost ok", "Succeeded", "succeeded"),
            ("held", "start lost declined", "Failed", "failed"),
            ("held", "start lost not_happened declined", "Failed", "failed"),
            ("held", "start lost not_happened ok", "Held", "succeeded contradicted"),
            ("held", "start lost happened declined", "Held", "failed contradicted"),
            ("resent", "start lost resend ok first_declined", "Succeeded", "failed"),
            ("resent", "start lost resend lost first_declined", "Held", "failed"),
        ]);
    }
}
