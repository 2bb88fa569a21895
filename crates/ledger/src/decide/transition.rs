//! A call on its way to the next state, and the steps that several transitions share.

use std::time::Duration;

use interlock_contract::{EventType, Next};

use crate::authority::Decision;
use crate::call::{Call, Delivery};
use crate::event::{Event, EventKind};
use crate::feed::Announcement;
use crate::intent::WhenUnknown;
use crate::output::Output;
use crate::problem::{Problem, code};
use crate::state::{Lease, Notice, Stage, State, Ticket};
use crate::time::{Millis, millis};

/// How long a lease lasts unless it is renewed.
pub const LEASE: Duration = Duration::from_secs(6);

/// What an input made of a call.
#[derive(Clone, Debug)]
pub struct Transition {
    /// The call in its next state, still with its old version.
    pub call: Call,
    /// To be added to its story.
    pub events: Vec<Event>,
    /// To be added to the feed.
    pub announcements: Vec<Announcement>,
    /// Whether the call's output was set or cleared.
    pub has_new_output: bool,
    pub(super) now: Millis,
}

/// Why a person's decision changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct WrongState(pub String);

impl Transition {
    pub(super) fn from(call: &Call, now: Millis) -> Self {
        Transition {
            call: call.clone(),
            events: Vec::new(),
            announcements: Vec::new(),
            has_new_output: false,
            now,
        }
    }

    /// Whether there is anything to write.
    pub fn changes(&self, before: &Call) -> bool {
        self.has_new_output || !self.events.is_empty() || self.call.progress != before.progress
    }

    pub(super) fn enter(&mut self, state: State) {
        self.call.progress.state = state;
    }

    pub(super) fn tell(&mut self, kind: EventKind, note: &str) {
        self.events.push(Event::new(kind, self.now).noting(note));
    }

    pub(super) fn tell_decision(&mut self, kind: EventKind, decision: &Decision) {
        self.events.push(decision.event(kind, self.now));
    }

    pub(super) fn set_output(&mut self, output: Option<Output>) {
        self.has_new_output |= output.is_some() || self.call.output.is_some();
        self.call.output = output;
    }

    pub(super) fn new_lease(&self, holder: Ticket) -> Lease {
        Lease {
            holder,
            until: self.now + millis(LEASE),
        }
    }

    pub(super) fn new_notice(&self, kind: EventType) -> Option<Notice> {
        self.call.terms().has_webhook_for(kind).then_some(Notice {
            since: self.now,
            due: Some(self.now),
            tries: 0,
        })
    }

    /// Notes which request has a received call in hand.
    pub(super) fn note_request(&mut self, holder: Ticket, delivery: Delivery) {
        self.call.progress.delivery = delivery;
        if self.call.progress.repeat.is_some() {
            self.call.progress.sends.repeated_by = Some(holder);
        }
    }

    /// Its judgement reserves anew.
    pub(super) fn begin_preparing(&mut self, holder: Ticket, stage: Stage) {
        self.call.progress.reservations.clear();
        self.enter(State::Preparing {
            lease: self.new_lease(holder),
            stage,
        });
    }

    /// What did not count `before`, and does now, counts from now.
    pub(super) fn date_reservations(&mut self, before: &Call) {
        if before.reserved().is_empty() && !self.call.reserved().is_empty() {
            for reservation in &mut self.call.progress.reservations {
                reservation.at = self.now;
            }
        }
    }

    /// A send is unconfirmed from before it leaves until something rules it out.
    pub(super) fn begin_send(&mut self, holder: Ticket) {
        let sends = &mut self.call.progress.sends;
        if sends.attempts == 0 {
            sends.first_at = self.now;
        }
        sends.made += 1;
        sends.attempts += 1;
        sends.unconfirmed.push(sends.made);
        let note = format!("attempt {}", sends.attempts);
        self.tell(EventKind::Sent, &note);
        self.enter(State::Sending {
            lease: self.new_lease(holder),
        });
    }

    pub(super) fn close_send(&mut self, send: u32) {
        let sends = &mut self.call.progress.sends;
        sends.unconfirmed.retain(|open| *open != send);
        sends.ruled_out.retain(|open| *open != send);
    }

    /// Takes every unconfirmed send not to have landed. Its answer can still say otherwise.
    pub(super) fn rule_out_unconfirmed(&mut self) {
        const REMEMBERED: usize = 100;
        let sends = &mut self.call.progress.sends;
        sends.ruled_out.append(&mut sends.unconfirmed);
        let forgotten = sends.ruled_out.len().saturating_sub(REMEMBERED);
        sends.ruled_out.drain(..forgotten);
    }

    pub(super) fn has_unconfirmed_send(&self) -> bool {
        !self.call.progress.sends.unconfirmed.is_empty()
    }

    /// Whether a send of the present request is unconfirmed, or was ruled out without an answer.
    pub(super) fn has_been_in_doubt(&self) -> bool {
        let sends = &self.call.progress.sends;
        let is_present = |send: &u32| send + sends.attempts > sends.made;
        self.has_unconfirmed_send() || sends.ruled_out.iter().any(is_present)
    }

    pub(super) fn succeed(&mut self) {
        self.enter(State::Succeeded {
            at: self.now,
            is_released: false,
        });
    }

    pub(super) fn fail(&mut self, problem: Problem, output: Option<Output>) {
        self.set_output(output);
        self.enter(State::Failed {
            at: self.now,
            problem,
        });
    }

    pub(super) fn refuse(&mut self, problem: Problem) {
        self.tell(EventKind::Refused, &problem.code);
        self.enter(State::Refused {
            at: self.now,
            problem,
        });
    }

    pub(super) fn hold(&mut self, problem: Problem) {
        self.enter(State::Held {
            problem,
            is_contested: false,
            notice: self.new_notice(EventType::Unknown),
        });
    }

    /// What the caller of a call that blocks its repeats is told.
    pub(super) fn unknown(&self, why: &str) -> Problem {
        Problem::unknown(why, Some(&self.call.id))
    }

    /// Ends the work on a call that has an unconfirmed send.
    pub(super) fn leave_unknown(&mut self, why: &str) {
        if !self.call.is_write() {
            // A read has no effect to be in doubt about.
            self.call.progress.sends.unconfirmed.clear();
            let problem = Problem::failed(code::UPSTREAM_ERROR, Next::RetryLater, why);
            self.fail(problem, None);
        } else if self.call.terms().when_unknown == WhenUnknown::Report {
            self.enter(State::Reported {
                at: self.now,
                problem: Problem::unknown(why, None),
            });
        } else {
            self.hold(self.unknown(why));
        }
    }

    /// Ends the work on a call as it stands: failed if no send is unconfirmed, and else unknown.
    pub(super) fn end_without_send(&mut self, why: &str) {
        match self.call.state() {
            State::Retrying {
                last_error: Some(problem),
                ..
            } if !self.has_unconfirmed_send() => self.fail(problem.clone(), None),
            _ => self.leave_unknown(why),
        }
    }
}

impl WrongState {
    /// Says how `call` stands, and that it is not as `wanted`.
    pub fn of(call: &Call, wanted: &str) -> Self {
        let status = match call.state() {
            State::Approved { .. } => "already approved",
            State::Preparing { .. } => "about to be sent",
            other => other.status().name(),
        };
        let code = match call.problem() {
            Some(problem) if call.is_settled() => format!(" ({})", problem.code),
            _ => String::new(),
        };
        WrongState(format!("The call is {status}{code}, and not {wanted}."))
    }

    pub(super) fn damaged() -> Self {
        WrongState("The call's record is damaged. Restore its row from a backup first.".into())
    }
}
