//! Whether a write is an operation that the ledger already has.

use interlock_contract::{Identity, Next};

use super::delivery::{self, Ticket};
use super::operation::Operation;
use crate::world::millis;
use crate::{Call, Millis, Problem, Snapshot, Status};

/// How many failed calls stay bound to one name, so that an equal repeat can reuse an id.
const FAILURES_REMEMBERED: usize = 16;

pub(super) enum Match<'a> {
    /// An equal call stands.
    Twin(&'a Call),
    Conflict(Problem),
    /// An equal call failed. It is sent again under the same id.
    Failed(&'a Call),
    New,
}

pub(super) fn find<'a>(snapshot: &'a Snapshot, operation: &Operation, ticket: Ticket) -> Match<'a> {
    let now = snapshot.now;
    let rules = &operation.contract.idempotency;
    let [by_key, by_identity, by_equality] =
        [operation.key, operation.identity, operation.equal].map(|name| snapshot.bound(name));
    let is_equal = |call: &Call| operation.differences(call).is_none();
    let in_window = |call: &Call| {
        call.settled_at.is_none_or(|settled| now < settled.saturating_add(millis(rules.window)))
    };

    if let Some(call) = by_key.iter().find(|call| stands(call)) {
        let key = rules.key.as_deref().unwrap_or_default();
        return operation.differences(call).map_or(Match::Twin(call), |names| {
            Match::Conflict(Problem::conflict(key, &names, Next::FixArguments))
        });
    }
    if let Some(call) = by_identity.iter().find(|call| stands(call) && in_window(call)) {
        let conflict = |names: Vec<String>| {
            Match::Conflict(Problem::conflict(&identity_in_words(operation), &names, Next::Stop))
        };
        return operation.differences(call).map_or(Match::Twin(call), conflict);
    }
    // An unknown outcome that is only reported blocks nothing, once it has been reported.
    let reported =
        by_key.iter().chain(&by_identity).filter(|call| call.status == Status::Unknown && is_equal(call));
    let owed = by_equality.iter().chain(reported).find(|call| delivery::is_owed(call, ticket, now));
    match owed {
        Some(call) if call.status == Status::Failed => Match::Failed(call),
        Some(call) => Match::Twin(call),
        None => {
            let mut earlier = by_key.iter().chain(by_identity.iter().filter(|call| in_window(call)));
            earlier
                .find(|call| call.status == Status::Failed && is_equal(call))
                .map_or(Match::New, |call| Match::Failed(call))
        }
    }
}

/// Whether the call has taken effect or still could, and so keeps a second one from being sent.
fn stands(call: &Call) -> bool {
    match call.status {
        Status::Succeeded | Status::Pending | Status::Running | Status::RolledBack => true,
        Status::Unknown => !call.is_settled(),
        Status::Refused | Status::Failed => false,
    }
}

fn identity_in_words(operation: &Operation) -> String {
    let visible: Vec<_> = match &operation.contract.idempotency.identity {
        Some(Identity::Of(names)) => names
            .iter()
            .map(String::as_str)
            .filter(|name| operation.arguments.bound().get(name).is_none())
            .collect(),
        _ => Vec::new(),
    };
    if visible.is_empty() { "identity".into() } else { visible.join(" and ") }
}

/// Binds the operation's names to the call `id`, and frees them of calls that can never match again,
/// so that a lookup stays small however often a name is used.
pub(super) fn take_names(snapshot: &mut Snapshot, operation: &Operation, id: &str) {
    for name in operation.names() {
        let mut failures = 0;
        let mut is_spent = |call: &Call, now: Millis| {
            failures += usize::from(call.status == Status::Failed);
            let remembered =
                call.status == Status::Failed && failures <= FAILURES_REMEMBERED && operation.equal.is_none();
            call.id != id && call.is_settled() && !remembered && !delivery::is_outstanding(call, now)
        };
        let spent: Vec<_> = snapshot
            .bound(Some(name))
            .into_iter()
            .filter(|call| is_spent(call, snapshot.now))
            .map(|call| call.id.clone())
            .collect();
        spent.iter().for_each(|spent| snapshot.unbind(name, spent));
        snapshot.bind(name, id);
    }
}
