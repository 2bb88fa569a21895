//! Whether a write is an operation that the ledger already has.

use interlock_contract::{Identity, Next};

use super::admit::Candidate;
use super::approval;
use super::delivery;
use super::operation::Operation;
use super::outcome::LATE_REPLY_WAIT;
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

pub(super) fn find<'a>(
    snapshot: &'a Snapshot,
    operation: &Operation,
    candidate: &Candidate,
) -> Match<'a> {
    let now = snapshot.now;
    let rules = &operation.contract.idempotency;
    let [by_key, by_identity, by_equality] =
        [operation.key, operation.identity, operation.equal].map(|name| snapshot.bound(name));
    let is_equal = |call: &Call| operation.differences(call).is_none();
    let in_window = |call: &Call| {
        call.settled_at
            .is_none_or(|settled| now < settled.saturating_add(millis(rules.window)))
    };

    // A key can have two calls that stand, if the first failed and was later repeated under another.
    if let Some(call) = by_key
        .iter()
        .filter(|call| stands(call))
        .min_by_key(|call| !is_equal(call))
    {
        let key = rules.key.as_deref().unwrap_or_default();
        return operation
            .differences(call)
            .map_or(Match::Twin(call), |names| {
                Match::Conflict(Problem::conflict(key, &names, Next::FixArguments))
            });
    }
    if let Some(call) = by_identity
        .iter()
        .find(|call| stands(call) && in_window(call) && !is_freed(call))
    {
        let conflict = |names: Vec<String>| {
            Match::Conflict(Problem::conflict(
                &identity_in_words(operation),
                &names,
                Next::Stop,
            ))
        };
        return operation
            .differences(call)
            .map_or(Match::Twin(call), conflict);
    }
    let mut named = by_key.iter().chain(&by_identity).chain(&by_equality);
    if let Some(denied) = named.find(|call| approval::is_denied(call, now) && is_equal(call)) {
        return Match::Twin(denied);
    }
    // An unknown outcome that is only reported blocks nothing, once it has been reported.
    let reported = by_key
        .iter()
        .chain(&by_identity)
        .filter(|call| call.status == Status::Unknown && is_equal(call));
    let owed = by_equality.iter().chain(reported).find(|call| {
        call.status != Status::Refused
            && delivery::is_owed(call, candidate.ticket, candidate.request.is_some(), now)
    });
    match owed {
        Some(call) if call.status == Status::Failed => Match::Failed(call),
        Some(call) => Match::Twin(call),
        None => {
            let mut earlier = by_key
                .iter()
                .chain(by_identity.iter().filter(|call| in_window(call)));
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

fn is_freed(call: &Call) -> bool {
    call.released || call.status == Status::RolledBack
}

/// Whether `first` was found only because its caller never got its answer, and a different write since
/// would make the candidate a new call.
pub(super) fn may_be_overtaken(first: &Call, candidate: &Candidate) -> bool {
    let is_keyless = candidate
        .operation
        .as_ref()
        .is_some_and(|operation| operation.equal.is_some());
    is_keyless
        && first.is_settled()
        && first.status != Status::Refused
        && !candidate.still_owed.contains(&first.id)
}

/// Whether a person has denied another call of this operation.
pub(super) fn follows_denial(snapshot: &Snapshot, operation: &Operation) -> bool {
    operation
        .names()
        .flat_map(|name| snapshot.bound(Some(name)))
        .any(|call| approval::is_denied(call, snapshot.now))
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
    if visible.is_empty() {
        "identity".into()
    } else {
        visible.join(" and ")
    }
}

/// Binds the operation's names to the call `id`, and frees them of calls that can never match again,
/// so that a lookup stays small however often a name is used.
pub(super) fn take_names(snapshot: &mut Snapshot, operation: &Operation, id: &str) {
    for name in operation.names() {
        let mut failures = 0;
        let mut is_spent = |call: &Call, now: Millis| {
            failures += usize::from(call.status == Status::Failed);
            let remembered = call.status == Status::Failed
                && failures <= FAILURES_REMEMBERED
                && operation.equal.is_none();
            // A late answer can still show that it ran, and it must then block again.
            let is_listened_to =
                !call.doubts.is_empty() && now < call.updated_at + 2 * millis(LATE_REPLY_WAIT);
            let may_return = is_listened_to || !call.ruled_out.is_empty();
            let matters = remembered
                || may_return
                || approval::is_denied(call, now)
                || delivery::is_outstanding(call, now);
            call.id != id && call.is_settled() && !matters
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
