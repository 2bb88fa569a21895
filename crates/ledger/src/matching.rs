//! Whether a request is an operation that the ledger already has.

use interlock_contract::{Digest, Identity, Next};

use crate::call::{Call, Delivery};
use crate::candidate::{Candidate, Undoing};
use crate::decide::LATE_REPLY_WAIT;
use crate::operation::Operation;
use crate::problem::Problem;
use crate::state::{State, Status};
use crate::time::{Millis, millis};
use crate::transaction::Transaction;

/// How many failed calls stay bound to one name, so that an equal repeat can reuse an id.
const FAILURES_REMEMBERED: usize = 16;

/// What a request is to the calls before it.
#[derive(Debug)]
pub(crate) enum Match {
    /// An equal call stands.
    Twin(Call),
    /// A call stands that has its key or its identity, and differs.
    Conflict(Problem),
    /// An equal call failed. It is sent again under the same id.
    Failed(Call),
    New,
}

pub(crate) fn find(transaction: &mut Transaction, candidate: &Candidate) -> Match {
    let found = match &candidate.operation {
        Some(operation) => {
            disregard_distinct_calls(transaction, operation, candidate);
            keep_users_apart(find_operation(transaction, operation, candidate), candidate)
        }
        None => Match::New,
    };
    match &candidate.undoing {
        Some(undoing) => find_compensation(transaction, undoing, found),
        None => found,
    }
}

fn find_operation(
    transaction: &Transaction,
    operation: &Operation,
    candidate: &Candidate,
) -> Match {
    let now = transaction.now();
    let rules = &operation.contract.idempotency;
    let by_key = in_scope(transaction, &operation.by_key, operation, candidate);
    let by_identity = in_scope(transaction, &operation.by_identity, operation, candidate);
    let by_equality = equal_calls(transaction, operation, candidate);
    let named = || by_key.iter().chain(&by_identity).chain(&by_equality);
    let is_equal = |call: &Call| operation.differences(call.intent()).is_none();
    let is_in_window = |call: &Call| match call.state().settled_at() {
        Some(settled) => now < settled.saturating_add(millis(rules.window)),
        None => true,
    };

    // Nobody can say that it differs, or that it failed.
    if let Some(damaged) = named().find(|call| call.is_damaged()) {
        return Match::Twin(Call::clone(damaged));
    }
    // A key has two calls that stand if the first failed and was later repeated under another.
    let standing = by_key.iter().filter(|call| stands(call));
    if let Some(call) = standing.min_by_key(|call| !is_equal(call)) {
        let key = rules.key.as_deref().unwrap_or_default();
        return twin_or_conflict(operation, call, key, Next::FixArguments);
    }
    let holds_identity = |call: &&&Call| stands(call) && is_in_window(call) && !is_freed(call);
    if let Some(call) = by_identity.iter().find(holds_identity) {
        return twin_or_conflict(operation, call, &identity_in_words(operation), Next::Stop);
    }
    if let Some(denied) = named().find(|call| call.is_denied(now) && is_equal(call)) {
        return Match::Twin(Call::clone(denied));
    }

    // An unknown outcome that is only reported blocks nothing, once it has been reported.
    let keyed = by_key.iter().chain(&by_identity);
    let reported = keyed.filter(|call| call.status() == Status::Unknown && is_equal(call));
    let mut unanswered = by_equality.iter().chain(reported);
    if let Some(call) = unanswered.find(|call| is_retried_by(call, candidate, now)) {
        return match call.status() {
            Status::Failed => Match::Failed(Call::clone(call)),
            _ => Match::Twin(Call::clone(call)),
        };
    }

    let recent = by_identity.iter().filter(|call| is_in_window(call));
    let approved = by_equality
        .iter()
        .filter(|call| call.has_unused_approval(now));
    let mut earlier = by_key.iter().chain(recent).chain(approved);
    match earlier.find(|call| call.has_failed() && is_equal(call)) {
        Some(failed) => Match::Failed(Call::clone(failed)),
        None => Match::New,
    }
}

/// The calls under `names` that the candidate can be a repeat of.
fn in_scope<'a>(
    transaction: &'a Transaction,
    names: &[Digest],
    operation: &Operation,
    candidate: &Candidate,
) -> Vec<&'a Call> {
    let mut calls = transaction.holders(names);
    if operation.contract.idempotency.is_per_subject {
        calls.retain(|call| call.intent().subject == candidate.intent.subject);
    }
    calls
}

/// A user whom a delegate names shares no call with another subject, and so no result.
fn keep_users_apart(found: Match, candidate: &Candidate) -> Match {
    let ours = &candidate.intent;
    let is_anothers = |call: &Call| {
        let theirs = call.intent();
        theirs.subject != ours.subject && (theirs.delegate.is_some() || ours.delegate.is_some())
    };
    match found {
        Match::Twin(call) if is_anothers(&call) => Match::Conflict(Problem::anothers_operation()),
        Match::Failed(call) if is_anothers(&call) => Match::New,
        other => other,
    }
}

/// At most one compensation stands. `found` is what the compensating tool's own rules found.
fn find_compensation(transaction: &Transaction, undoing: &Undoing, found: Match) -> Match {
    let earlier = transaction.holders(&[undoing.name()]);
    let has_no_effect = |call: &Call| matches!(call.status(), Status::Failed | Status::Refused);
    if let Some(standing) = earlier.iter().find(|call| !has_no_effect(call)) {
        return Match::Twin(Call::clone(standing));
    }
    let original = transaction.call(&undoing.original).map(Call::state);
    let Some(State::Succeeded { at: done_at, .. }) = original else {
        let why = "The call to be undone no longer stands as succeeded.";
        return Match::Conflict(Problem::cannot_undo(why));
    };
    // Only an equal call that was sent afterwards can have undone it.
    let has_undone_it = |twin: &Call| {
        twin.progress.compensates.is_none()
            && twin.progress.sends.first_at > *done_at
            && twin.status() == Status::Succeeded
    };
    match found {
        Match::Twin(twin) if !has_undone_it(&twin) => {
            Match::Conflict(Problem::cannot_undo(&format!(
                "The compensation would repeat call {}, which did not undo this one. \
                 Release or decide that call first.",
                twin.id
            )))
        }
        Match::New => match earlier.iter().find(|call| call.has_failed()) {
            Some(failed) => Match::Failed(Call::clone(failed)),
            None => Match::New,
        },
        other => other,
    }
}

/// The keyless calls that are equal to the candidate, and its own subject's.
fn equal_calls<'a>(
    transaction: &'a Transaction,
    operation: &Operation,
    candidate: &Candidate,
) -> Vec<&'a Call> {
    let mut calls = transaction.holders(&operation.by_equality);
    calls.retain(|call| call.intent().subject == candidate.intent.subject);
    calls
}

/// Equal calls that run side by side must not make each other's commits conflict.
fn disregard_distinct_calls(
    transaction: &mut Transaction,
    operation: &Operation,
    candidate: &Candidate,
) {
    let Some(name) = operation.equal_name() else {
        return;
    };
    let mut ids = candidate.distinct_from.clone();
    for call in transaction.holders(&[name]) {
        if has_own_key(candidate, call) {
            ids.push(call.id.clone());
        }
    }
    for id in ids {
        transaction.disregard(name, &id);
    }
}

/// Whether the candidate is the retry of a call whose caller never got its answer.
fn is_retried_by(call: &Call, candidate: &Candidate, now: Millis) -> bool {
    call.status() != Status::Refused
        && call.is_undelivered(now)
        && !candidate.distinct_from.contains(&call.id)
        && !has_own_key(candidate, call)
}

/// A request with an `Idempotency-Key` of its own is no retry of one whose caller still waits.
fn has_own_key(candidate: &Candidate, call: &Call) -> bool {
    candidate.request.is_some() && matches!(call.progress.delivery, Delivery::Awaited(_))
}

fn twin_or_conflict(operation: &Operation, call: &Call, shared: &str, next: Next) -> Match {
    match operation.differences(call.intent()) {
        None => Match::Twin(call.clone()),
        Some(names) => Match::Conflict(Problem::conflict(shared, &names, next)),
    }
}

/// Whether the call has taken effect or still could, and so keeps a second one from being sent.
fn stands(call: &Call) -> bool {
    match call.status() {
        Status::Succeeded | Status::Pending | Status::Running | Status::RolledBack => true,
        Status::Unknown => !call.is_settled(),
        Status::Refused | Status::Failed => false,
    }
}

fn is_freed(call: &Call) -> bool {
    match call.state() {
        State::Succeeded { is_released, .. } => *is_released,
        other => other.status() == Status::RolledBack,
    }
}

fn identity_in_words(operation: &Operation) -> String {
    let Some(Identity::Of(names)) = &operation.contract.idempotency.identity else {
        return "identity".into();
    };
    let names = names.iter().map(String::as_str);
    let visible: Vec<_> = names.filter(|name| !operation.is_bound(name)).collect();
    if visible.is_empty() {
        "identity".into()
    } else {
        visible.join(" and ")
    }
}

/// Whether a person has denied another call of this operation.
pub(crate) fn follows_denial(transaction: &Transaction, candidate: &Candidate) -> bool {
    let Some(operation) = &candidate.operation else {
        return false;
    };
    let mut calls = in_scope(transaction, &operation.by_key, operation, candidate);
    calls.extend(in_scope(
        transaction,
        &operation.by_identity,
        operation,
        candidate,
    ));
    calls.extend(equal_calls(transaction, operation, candidate));
    calls.iter().any(|call| call.is_denied(transaction.now()))
}

/// Binds the operation's names to the call `id`, and takes them off calls that can never match
/// again, so that a lookup stays small however often a name is used.
pub(crate) fn take_names(transaction: &mut Transaction, candidate: &Candidate, id: &str) {
    let Some(operation) = &candidate.operation else {
        return;
    };
    let remembers_failures = operation.equal_name().is_none();
    for name in operation.present_names() {
        let mut failures = 0;
        let mut spent = Vec::new();
        for call in transaction.holders(&[name]) {
            let has_failed = call.has_failed();
            failures += usize::from(has_failed);
            let is_remembered = has_failed && remembers_failures && failures <= FAILURES_REMEMBERED;
            let is_ours = call.id == id || candidate.distinct_from.contains(&call.id);
            if !is_ours && !is_remembered && is_spent(call, transaction.now()) {
                spent.push(call.id.clone());
            }
        }
        for spent in spent {
            transaction.unbind(name, &spent);
        }
        transaction.bind(name, id);
    }
}

/// Whether a call that no longer stands in an equal call's way can never come to again.
pub fn is_spent(call: &Call, now: Millis) -> bool {
    let sends = &call.progress.sends;
    // A late answer can still show that it ran.
    let is_listened_to =
        !sends.unconfirmed.is_empty() && now < call.updated_at + 2 * millis(LATE_REPLY_WAIT);
    let still_matters = is_listened_to
        || !sends.ruled_out.is_empty()
        || call.is_denied(now)
        || call.has_unused_approval(now)
        || call.is_undelivered(now);
    call.is_settled() && !still_matters
}
