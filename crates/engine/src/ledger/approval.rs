//! A gated call, from waiting to its decision.

use serde::{Deserialize, Serialize};

use super::operator::{Decision, Refusal};
use super::plan::{Plan, Step};
use super::{Event, EventKind};
use crate::{Call, Millis, Problem, Status, format_time};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Gate {
    /// Why the call needs a person.
    pub why: String,
    pub expires_at: Millis,
    pub state: GateState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GateState {
    Asked,
    Approved,
    Denied,
}

pub(super) fn ask(call: &mut Call, why: String, expires_at: Millis, now: Millis) {
    call.tell(
        Event::new(EventKind::Gated, now)
            .noting(&format!("{why}; it expires at {}", format_time(expires_at))),
    );
    (call.status, call.error) = (
        Status::Pending,
        Some(Problem::approval_required(&call.id, expires_at)),
    );
    call.gate = Some(Gate {
        why,
        expires_at,
        state: GateState::Asked,
    });
}

/// The call is then due, and the first gateway to take it sends it.
pub(super) fn approve(call: &mut Call, decision: &Decision, now: Millis) -> Result<(), Refusal> {
    let waiting = call.status == Status::Pending;
    let Some(gate) = call
        .gate
        .as_mut()
        .filter(|gate| waiting && gate.state == GateState::Asked)
    else {
        return Err(Refusal::state(call, "waiting for a decision"));
    };
    gate.state = GateState::Approved;
    (call.plan, call.error) = (
        Some(Plan {
            step: Step::Send,
            at: now,
        }),
        Some(Problem::approved(&call.id)),
    );
    call.tell(decision.event(EventKind::Approved, now));
    Ok(())
}

/// Also takes back an approval that no gateway has acted on.
pub(super) fn deny(call: &mut Call, decision: &Decision, now: Millis) -> Result<(), Refusal> {
    let waiting = call.status == Status::Pending;
    let Some(gate) = call.gate.as_mut().filter(|_| waiting) else {
        return Err(Refusal::state(call, "pending"));
    };
    gate.state = GateState::Denied;
    call.tell(decision.event(EventKind::Denied, now));
    call.settle(
        Status::Refused,
        Some(Problem::approval_denied(decision.reason.as_deref())),
        now,
    );
    Ok(())
}

pub(super) fn has_expired(call: &Call, now: Millis) -> bool {
    call.status == Status::Pending
        && call
            .gate
            .as_ref()
            .is_some_and(|gate| gate.expires_at <= now)
}

/// Whether the call was denied, and that still counts.
pub(super) fn is_denied(call: &Call, now: Millis) -> bool {
    call.gate
        .as_ref()
        .is_some_and(|gate| gate.state == GateState::Denied && now < gate.expires_at)
}
