//! What a transition adds to the feed. It follows from the states, so no transition need know of it.

use interlock_contract::EventType;

use super::transition::Transition;
use crate::call::Call;
use crate::event::EventKind;
use crate::feed::Announcement;
use crate::state::State;

pub(super) fn note(next: &mut Transition, before: &Call) {
    let states = [before.state(), next.call.state()];
    let has_entered = |is_it: fn(&State) -> bool| !is_it(states[0]) && is_it(states[1]);
    let has_waited = next.call.progress.has_waited || states.into_iter().any(keeps_waiting);
    let happened = |kind: &EventType| match kind {
        EventType::Pending => has_entered(|state| matches!(state, State::Pending { .. })),
        EventType::Unknown => has_entered(|state| matches!(state, State::Held { .. })),
        // One approval of several decides nothing.
        EventType::Decided if matches!(states[1], State::Pending { .. }) => false,
        EventType::Decided => next.events.iter().any(|event| is_decision(event.kind)),
        EventType::Settled => has_waited && has_entered(|state| state.settled_at().is_some()),
    };
    let kinds: Vec<_> = EventType::ALL.into_iter().filter(happened).collect();
    if kinds.is_empty() && before.state() == next.call.state() {
        return;
    }
    next.call.progress.has_waited = has_waited;
    for kind in kinds {
        next.announcements.push(Announcement {
            kind,
            at: next.now,
            state: next.call.state().clone(),
        });
        // The notice that a person is needed is part of the state, and ends with it.
        if !EventType::NEEDING_A_PERSON.contains(&kind)
            && let Some(notice) = next.new_notice(kind)
        {
            next.call.progress.notices.push((kind, notice));
        }
    }
}

/// Whether a caller is left without a final answer in this state.
fn keeps_waiting(state: &State) -> bool {
    match state {
        State::Received => false,
        State::Orphaned { .. } => true,
        other => other.settled_at().is_none() && !other.is_underway(),
    }
}

fn is_decision(kind: EventKind) -> bool {
    matches!(
        kind,
        EventKind::Approved
            | EventKind::Denied
            | EventKind::ResolvedAsHappened
            | EventKind::ResolvedAsNotHappened
    )
}
