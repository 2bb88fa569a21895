//! What a person can decide about a call.

use interlock_json::RawJson;

use super::delivery::Delivery;
use super::{Event, EventKind, approval, outcome};
use crate::{Call, Millis, Output, Problem, Status, StoreError};

/// Who decided, and why.
#[derive(Clone, Debug)]
pub struct Decision {
    pub by: String,
    pub reason: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Action {
    Approve,
    Deny,
    Resolve {
        happened: bool,
        result: Option<RawJson>,
    },
    /// Frees the call's identity, for a second operation that is meant.
    Release,
}

/// Why an operator's action changed nothing.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    WrongState(String),
    #[error("The ledger cannot be reached: {0}. Look at the call before you try again.")]
    Store(#[from] StoreError),
}

impl Refusal {
    pub(crate) fn state(call: &Call, wanted: &str) -> Self {
        let approved = call.status == Status::Pending && call.plan.is_some();
        let code = call
            .error
            .as_ref()
            .filter(|_| call.is_settled())
            .map(|error| format!(" ({})", error.code))
            .unwrap_or_default();
        Refusal::WrongState(format!(
            "The call is {}{code}, and not {wanted}.",
            if approved {
                "already approved"
            } else {
                call.status.name()
            }
        ))
    }
}

impl Decision {
    pub(crate) fn event(&self, kind: EventKind, now: Millis) -> Event {
        let event = Event {
            by: Some(self.by.clone()),
            ..Event::new(kind, now)
        };
        self.reason
            .iter()
            .fold(event, |event, reason| event.noting(reason))
    }
}

pub(crate) fn apply(
    call: &mut Call,
    action: Action,
    decision: &Decision,
    now: Millis,
) -> Result<(), Refusal> {
    match action {
        Action::Approve => approval::approve(call, decision, now),
        Action::Deny => approval::deny(call, decision, now),
        Action::Resolve { happened, result } => resolve(call, happened, result, decision, now),
        Action::Release if call.status != Status::Succeeded || !call.is_write() => {
            Err(Refusal::state(call, "a write that has succeeded"))
        }
        Action::Release if call.released => {
            Err(Refusal::WrongState("The call is already released.".into()))
        }
        Action::Release => {
            (call.released, call.delivery) = (true, Delivery::Done);
            call.tell(decision.event(EventKind::Released, now));
            Ok(())
        }
    }
}

/// It ends any reconciling that is under way: the reader finds its lease gone.
fn resolve(
    call: &mut Call,
    happened: bool,
    result: Option<RawJson>,
    decision: &Decision,
    now: Millis,
) -> Result<(), Refusal> {
    if call.status != Status::Unknown {
        return Err(Refusal::state(call, "unknown"));
    }
    if !happened && call.confirmed {
        return Err(Refusal::WrongState("The tool itself has answered that this call ran. Resolve it as happened; you can then release it or roll it back.".into()));
    }
    call.contested = false;
    call.tell(decision.event(
        if happened {
            EventKind::ResolvedAsHappened
        } else {
            EventKind::ResolvedAsNotHappened
        },
        now,
    ));
    if happened {
        call.output = result
            .map(Output::Value)
            .or(call.output.take())
            .or_else(|| Some(Output::Value(RawJson::default())));
        call.warnings
            .push("Its outcome was unknown, and an operator found that it happened.".into());
        call.settle(Status::Succeeded, None, now);
    } else {
        outcome::rule_out_doubts(call);
        call.fail(
            Problem::not_applied(
                "Its outcome was unknown, and an operator found that it did not happen",
            ),
            None,
            now,
        );
    }
    Ok(())
}
