//! A call that is recorded first, and judged afterwards by the holder of its lease.

use std::sync::Arc;

use interlock_contract::Digest;

use super::approval;
use super::transition::Transition;
use crate::budget::Reservation;
use crate::call::Delivery;
use crate::event::{Event, EventKind};
use crate::intent::Intent;
use crate::problem::Problem;
use crate::state::{Stage, State, Ticket};
use crate::time::Millis;

const FIRST_PAUSE_MS: Millis = 500;
const LONGEST_PAUSE_MS: Millis = 30_000;

/// What a judgement makes of a call. Each intent is the call's own, with that judgement's values.
#[derive(Clone, Debug)]
pub enum Ruling {
    /// It is sent now.
    Send {
        /// What is sent.
        intent: Arc<Intent>,
        /// What it takes from budgets.
        reservations: Vec<Reservation>,
        /// The calls whose identity its success frees.
        frees: Vec<String>,
    },
    /// It waits for the approval of this intent.
    Ask(Arc<Intent>),
    /// It ends with this.
    Stop(Problem),
    /// It could not be judged, for a reason that may pass. Only an approved call waits for that.
    Obstructed(Problem),
}

pub(super) fn begin(next: &mut Transition, holder: Ticket, delivery: Delivery, stage: Stage) {
    if *next.call.state() == State::Received {
        next.note_request(holder, delivery);
        next.begin_preparing(holder, stage);
    }
}

pub(super) fn take_resource(next: &mut Transition, holder: Ticket, name: Digest) {
    if stage_for(next, holder).is_some() {
        next.call.progress.resource = Some(name);
    }
}

pub(super) fn judge(next: &mut Transition, holder: Ticket, ruling: Ruling) {
    let Some(stage) = stage_for(next, holder) else {
        return;
    };
    match ruling {
        Ruling::Send {
            intent,
            reservations,
            frees,
        } => {
            revise(next, intent);
            next.call.progress.reservations = reservations;
            next.call.progress.frees = frees;
            next.begin_send(holder);
        }
        Ruling::Ask(intent) => {
            revise(next, intent);
            stand_back(next);
            approval::wait_for_decision(next, holder);
        }
        Ruling::Obstructed(problem) if next.call.intent().gate.is_some() => {
            wait_again(next, &stage, Some(problem));
        }
        Ruling::Stop(problem) | Ruling::Obstructed(problem) => end(next, &stage, problem),
    }
}

/// Keeps the facts that a call was refused on, for the audit.
pub(super) fn note_facts(next: &mut Transition, holder: Ticket, intent: Arc<Intent>) {
    if stage_for(next, holder).is_some() {
        revise(next, intent);
    }
}

/// Nothing has left under this stage, so nothing is in doubt.
pub(super) fn lose_holder(next: &mut Transition, stage: &Stage) {
    match stage {
        Stage::New { .. } => end(next, stage, Problem::abandoned_unsent()),
        Stage::Approved { .. } => wait_again(next, stage, None),
        Stage::Retry { last_error } => end(next, stage, last_error.clone()),
    }
}

fn stage_for(next: &Transition, holder: Ticket) -> Option<Stage> {
    match next.call.state() {
        State::Preparing { lease, stage } if lease.holder == holder => Some(stage.clone()),
        _ => None,
    }
}

/// The story keeps each reading, since the call itself keeps only the latest.
fn revise(next: &mut Transition, intent: Arc<Intent>) {
    let earlier = next.call.intent();
    if let Some(facts) = &intent.facts
        && earlier.facts.as_ref() != Some(facts)
    {
        let mut event = Event::new(EventKind::FactsRead, next.now);
        if earlier
            .facts
            .as_ref()
            .is_some_and(|earlier| earlier.values == facts.values)
        {
            event = event.noting("they have not changed");
        } else {
            event.facts = Some(facts.values.clone());
        }
        next.events.push(event);
    }
    if *intent != *next.call.intent() {
        next.call.progress.judged = Some(intent);
    }
}

fn end(next: &mut Transition, stage: &Stage, problem: Problem) {
    if matches!(stage, Stage::Retry { .. }) {
        next.tell(
            EventKind::Failed,
            &format!("not sent again: {}", problem.code),
        );
        next.fail(problem, None);
    } else {
        next.refuse(problem);
    }
}

/// An approved call is taken up again after a pause, until its approval expires.
pub(super) fn wait_again(next: &mut Transition, stage: &Stage, obstacle: Option<Problem>) {
    let tries = match stage {
        Stage::Approved { tries, .. } => *tries,
        _ => 0,
    };
    let mut pause = 0;
    if let Some(problem) = &obstacle {
        pause = LONGEST_PAUSE_MS.min(FIRST_PAUSE_MS << tries.min(10));
        if tries == 0 {
            next.tell(EventKind::Delayed, &problem.code);
        }
    }
    stand_back(next);
    next.enter(State::Approved {
        since: next.now + pause,
        tries: tries.saturating_add(obstacle.is_some().into()),
        obstacle,
    });
}

/// A call that waits holds nothing, and its caller is told so. Its attempts start anew.
fn stand_back(next: &mut Transition) {
    let progress = &mut next.call.progress;
    progress.resource = None;
    progress.sends.attempts = 0;
    progress.sends.never_left = 0;
    if matches!(progress.delivery, Delivery::Awaited(_)) {
        progress.delivery = Delivery::Owed(next.now);
    }
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn a_prepared_call_is_sent_only_by_its_judgement() {
        check(&[
            ("held", "prepare", "Preparing", ""),
            ("held", "prepare judged", "Sending", "sent"),
            ("held", "prepare stopped", "Refused", "refused"),
            ("held", "prepare obstructed", "Refused", "refused"),
            ("held", "prepare +7s timeout", "Refused", "refused"),
            ("held", "prepare +7s timeout judged", "Refused", ""),
            ("gated", "ask approve take obstructed", "Approved", "delayed"),
            ("gated", "ask approve take obstructed +1s take obstructed", "Approved", ""),
            ("gated", "ask approve take +7s timeout", "Approved", ""),
            ("gated", "ask approve take obstructed take", "Approved", ""),
            ("held", "prepare judged busy prepare_again", "Preparing", ""),
            ("held", "prepare judged busy prepare_again stopped", "Failed", "failed"),
            ("resent", "prepare judged lost prepare_again", "Sending", "sent"),
            ("resent", "prepare judged lost prepare_again gone", "Succeeded", "succeeded"),
            ("resent", "prepare judged gone", "Failed", "failed"),
            ("gated", "ask approve take deny judged", "Denied", ""),
        ]);
    }
}
