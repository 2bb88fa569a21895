//! Whether a call's final answer has reached its caller. Without a key or an identity, that is all
//! that tells a retry from a new call.

use serde::{Deserialize, Serialize};

use crate::{Call, Millis, Snapshot};

/// How long after it settles a call still waits for its caller to come back.
const OWED_FOR_MS: Millis = 5 * 60_000;
/// Equal calls this close together, whose callers both wait, were sent together on purpose. A later
/// one may come from a client that gave up without a word.
const TOGETHER_MS: Millis = 500;

/// Names one request, and the process that serves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Ticket {
    pub node: u64,
    pub serial: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Delivery {
    Awaited(Ticket),
    /// The caller has been without the final answer since then.
    Owed(Millis),
    #[default]
    Done,
}

/// Whether the final answer may yet have to be handed over.
pub(super) fn is_outstanding(call: &Call, now: Millis) -> bool {
    call.delivery != Delivery::Done
        && call
            .settled_at
            .is_none_or(|settled| now < settled + OWED_FOR_MS)
}

/// Whether an equal call that arrives with `ticket` is a retry of `call`. `is_distinct` says that its
/// client has named it as a request of its own.
pub(super) fn is_owed(call: &Call, ticket: Ticket, is_distinct: bool, now: Millis) -> bool {
    // Only the process that serves a caller knows that the caller still waits.
    let still_waits =
        matches!(call.delivery, Delivery::Awaited(first) if first.node == ticket.node);
    is_outstanding(call, now)
        && !(still_waits && (is_distinct || now < call.admitted_at + TOGETHER_MS))
}

/// Only a write after this shows that the caller has moved on: an earlier one was made while it still
/// hoped for the answer.
pub(crate) fn missed_since(call: &Call) -> Millis {
    let left = if let Delivery::Owed(since) = call.delivery {
        Some(since)
    } else {
        call.settled_at
    };
    left.unwrap_or_default().max(call.last_asked_for())
}

/// The caller with `ticket` left, or was given an answer that is not final.
pub(crate) fn abandon(snapshot: &mut Snapshot, ticket: Ticket) {
    let now = snapshot.now;
    snapshot.edit_each(
        |call| call.delivery == Delivery::Awaited(ticket),
        |call| revoke(call, now),
    );
}

/// The final answer of the admission at `admitted_at` needs no further delivery.
pub(crate) fn complete(call: &mut Call, admitted_at: Millis) {
    if call.is_settled() && call.admitted_at == admitted_at {
        call.delivery = Delivery::Done;
    }
}

/// The caller says that it gave up before the answer that we sent arrived.
pub(crate) fn revoke(call: &mut Call, now: Millis) {
    call.delivery = Delivery::Owed(now);
}
