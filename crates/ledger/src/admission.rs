//! Admission: decides whether a request is sent, joins an earlier call, waits, or is refused.

use std::sync::Arc;

use interlock_contract::Next;
use interlock_json::{Json, RawJson, WriteJson};

use crate::call::{Call, Delivery};
use crate::candidate::Candidate;
use crate::clearance::Clearance;
use crate::decide::Input;
use crate::event::{Event, EventKind, Request};
use crate::history::HistoryView;
use crate::intent::{Intent, WhenUnknown};
use crate::matching::{self, Match};
use crate::operation::{RequestNames, caller_name};
use crate::problem::{Problem, code};
use crate::rate::Spend;
use crate::run::Run;
use crate::run_rules::{count_in_run, run_obstacle};
use crate::state::{Stage, Status};
use crate::transaction::Transaction;

/// What became of a candidate. It counts only once the transaction is committed.
#[derive(Clone, Debug)]
pub enum Admission {
    /// It is this call: being prepared or sent under its ticket, pending, or refused.
    Own(Call),
    /// It repeats this earlier call.
    Joined(Call),
    /// It repeats this earlier call, unless its caller has made a different write since it missed
    /// that answer. Find that out, note it in [`Candidate::overtaken`], and ask again.
    MayBeOvertaken(Call),
}

/// Decides on `candidate`, in a transaction on its [`Candidate::query`]. `rules` judges it under
/// the id that it would be sent with. For a tool that needs preparation, it only binds.
pub fn admit(
    transaction: &mut Transaction,
    candidate: &Candidate,
    rules: impl FnOnce(&str, Option<&HistoryView>) -> Result<Clearance, Problem>,
) -> Admission {
    let mut intent = Intent::clone(&candidate.intent);
    intent.at = transaction.now();
    if let Some(names) = candidate.request {
        if let Some(first) = first_with_request_key(transaction, names) {
            transaction.join(&first.id, join_event(&intent));
            return Admission::Joined(first);
        }
        if is_request_key_reused(transaction, names) {
            return refuse(
                transaction,
                candidate,
                intent,
                Problem::request_key_reused(),
            );
        }
    }
    let admission = admit_operation(transaction, candidate, intent, rules);
    if let Admission::Own(call) | Admission::Joined(call) = &admission {
        take_request_key(transaction, candidate, &call.id);
        if call.status() != Status::Refused {
            tie_to_original(transaction, candidate, &call.id);
            transaction.add_to_run(&call.id);
        }
    }
    admission.updated_from(transaction)
}

/// The steps in their order. A repeat gets its replay whatever its run or its contract now say.
fn admit_operation(
    transaction: &mut Transaction,
    candidate: &Candidate,
    mut intent: Intent,
    rules: impl FnOnce(&str, Option<&HistoryView>) -> Result<Clearance, Problem>,
) -> Admission {
    note_overtaken_calls(transaction, candidate);
    let found = matching::find(transaction, candidate);
    if let Match::Twin(first) = &found
        && may_be_overtaken(first, candidate)
    {
        return Admission::MayBeOvertaken(first.clone());
    }
    // An operator's compensation is neither counted in the run nor kept out of it.
    if candidate.undoing.is_none() {
        count_in_run(transaction);
    }
    intent.run = transaction.run().map(|run| run.id.clone());
    if let Match::Twin(first) = &found
        && may_join(first, candidate)
    {
        return join(transaction, candidate, &intent, first);
    }

    let failed = match &found {
        Match::Failed(failed) => Some(failed),
        _ => None,
    };
    let id = failed.map_or(&candidate.id, |failed| &failed.id);
    let cleared = check_run(transaction, candidate, &intent)
        .and_then(|()| candidate.contract.clone())
        .and_then(|contract| match &found {
            Match::Conflict(problem) => Err(problem.clone()),
            _ => Ok((contract, rules(id, transaction.history())?)),
        });
    match cleared {
        Ok((contract, clearance)) if contract.needs_preparation() => {
            intent.bound = clearance.bound;
            prepare(transaction, candidate, intent, failed)
        }
        Ok((contract, clearance)) => {
            let intent = clearance.applied_to(intent);
            let run = transaction.run().map(Run::name);
            for spend in Spend::all_of(&contract, &intent, run) {
                transaction.spend(spend);
            }
            let_go(transaction, candidate, intent, &clearance, failed)
        }
        Err(problem) => refuse(transaction, candidate, intent, problem),
    }
}

fn check_run(
    transaction: &mut Transaction,
    candidate: &Candidate,
    intent: &Intent,
) -> Result<(), Problem> {
    let obstacle = match &candidate.run {
        None if candidate.needs_run => Some(Problem::run_required()),
        Some(_) if candidate.undoing.is_none() => {
            run_obstacle(transaction, intent, candidate.budget)
        }
        _ => None,
    };
    obstacle.map_or(Ok(()), Err)
}

/// Records the intent, and starts its send or its wait for approval.
fn let_go(
    transaction: &mut Transaction,
    candidate: &Candidate,
    mut intent: Intent,
    clearance: &Clearance,
    failed: Option<&Call>,
) -> Admission {
    let now = transaction.now();
    // A compensation is an operator's own wish.
    if clearance.expires.is_some() && candidate.undoing.is_none() {
        let follows_denial = matching::follows_denial(transaction, candidate);
        intent.gate = clearance.gate(follows_denial, &[], now);
    }
    let mut must_wait = intent.gate.is_some();
    if must_wait
        && let Some(approved) = unused_approval(transaction, candidate, &intent, failed)
        && clearance.shows_the_same_as(approved)
        && failed.is_some_and(|failed| clearance.has_its_approvers(failed))
    {
        intent.gate.clone_from(&approved.gate);
        must_wait = false;
    }
    let input = match delivery(candidate, &intent) {
        Delivery::Awaited(_) if must_wait => Input::Ask(candidate.ticket, Delivery::Owed(now)),
        delivery if must_wait => Input::Ask(candidate.ticket, delivery),
        delivery => Input::Start(candidate.ticket, delivery),
    };
    record(transaction, candidate, intent, failed, input)
}

/// Records the intent, so that its twins join it while it waits for its resource and its facts.
fn prepare(
    transaction: &mut Transaction,
    candidate: &Candidate,
    mut intent: Intent,
    failed: Option<&Call>,
) -> Admission {
    let stage = match unused_approval(transaction, candidate, &intent, failed) {
        // Its judgement is held against all that was approved.
        Some(approved) => {
            intent.gate.clone_from(&approved.gate);
            intent.spends.clone_from(&approved.spends);
            intent.bound = with_late_values(&intent, approved, candidate);
            Stage::Approved {
                tries: 0,
                is_repeat: true,
            }
        }
        None => Stage::New {
            follows_denial: matching::follows_denial(transaction, candidate),
        },
    };
    let input = Input::Prepare(candidate.ticket, delivery(candidate, &intent), stage);
    record(transaction, candidate, intent, failed, input)
}

/// Only where the answer's fate can matter, since noting it costs a commit.
fn delivery(candidate: &Candidate, intent: &Intent) -> Delivery {
    let is_only_reported = intent.terms.when_unknown == WhenUnknown::Report;
    match &candidate.operation {
        Some(operation) if operation.equal_name().is_some() || is_only_reported => {
            Delivery::Awaited(candidate.ticket)
        }
        _ => Delivery::Done,
    }
}

/// Makes the request a call, or the repeat of one that `failed`, and gives that its first `input`.
fn record(
    transaction: &mut Transaction,
    candidate: &Candidate,
    mut intent: Intent,
    failed: Option<&Call>,
    input: Input,
) -> Admission {
    let call = match failed {
        Some(failed) => {
            // An intent is known by its time, so no two of one call may share it.
            intent.at = transaction.now().max(failed.intent().at + 1);
            make_known_to(transaction, failed, &intent.subject);
            transaction.offer(&failed.id, Input::Repeat(Arc::new(intent)));
            failed.clone()
        }
        None => receive(transaction, candidate, intent),
    };
    transaction.offer(&call.id, input);
    matching::take_names(transaction, candidate, &call.id);
    if let Some(change) = transaction.run_change() {
        change.admits_call = true;
    }
    Admission::Own(call)
}

/// The intent of a call that `failed` without ever leaving, if its approval covers `intent`.
fn unused_approval<'a>(
    transaction: &Transaction,
    candidate: &Candidate,
    intent: &Intent,
    failed: Option<&'a Call>,
) -> Option<&'a Intent> {
    let failed = failed?;
    let is_usable = failed.has_unused_approval(transaction.now())
        && is_covered_by_approval(intent, failed, candidate)
        && !matching::follows_denial(transaction, candidate);
    is_usable.then(|| failed.intent())
}

/// The bound values of `intent`, and those of `approved` that are bound only at a judgement.
fn with_late_values(intent: &Intent, approved: &Intent, candidate: &Candidate) -> Option<RawJson> {
    let mut bound = intent.bound_arguments();
    let approved = approved.bound_arguments();
    for (name, _) in candidate
        .contract
        .iter()
        .flat_map(|contract| contract.late_binds())
    {
        if let Some(value) = approved.get(name) {
            bound.insert(name, value.clone());
        }
    }
    (!bound.is_empty()).then(|| bound.to_raw())
}

/// Whether `intent` would send just what was approved for `earlier`, to the same place. Only the
/// idempotency key may be new. What is bound at a judgement is compared there.
fn is_covered_by_approval(intent: &Intent, earlier: &Call, candidate: &Candidate) -> bool {
    let contract = candidate.contract.as_ref().ok();
    let key = contract.and_then(|contract| contract.idempotency.key.as_ref());
    let approved = earlier.intent();
    let is_late =
        |name| contract.is_some_and(|tool| tool.late_binds().any(|(late, _)| *late == name));
    let outgoing = |intent: &Intent| {
        let all = intent.all_arguments();
        let others = all.members().iter();
        let others = others.filter(|(name, _)| Some(name) != key && !is_late(name.clone()));
        Json::Object(others.cloned().collect()).canonical()
    };
    intent.subject == approved.subject
        && intent.agent == approved.agent
        && intent.terms.destination == earlier.terms().destination
        && outgoing(intent) == outgoing(approved)
}

fn refuse(
    transaction: &mut Transaction,
    candidate: &Candidate,
    intent: Intent,
    problem: Problem,
) -> Admission {
    let call = receive(transaction, candidate, intent);
    transaction.offer(&call.id, Input::Refuse(problem));
    Admission::Own(call).updated_from(transaction)
}

fn receive(transaction: &mut Transaction, candidate: &Candidate, intent: Intent) -> Call {
    let call = Call::received(candidate.id.clone(), Arc::new(intent));
    transaction.add(call.clone());
    call
}

/// Arguments that are refused may set what should be bound, and so pass for another caller's.
/// A caller that does not have the tool joins only its own call.
fn may_join(first: &Call, candidate: &Candidate) -> bool {
    let [theirs, ours] = [first.intent(), &*candidate.intent].map(|of| (&of.subject, &of.agent));
    match (&candidate.contract, &candidate.operation) {
        (Err(problem), _) if problem.code == code::UNKNOWN_TOOL && theirs != ours => false,
        (Err(_), Some(operation)) => {
            first.is_damaged() || operation.gives_the_same_as(first.intent())
        }
        _ => true,
    }
}

fn join(
    transaction: &mut Transaction,
    candidate: &Candidate,
    intent: &Intent,
    first: &Call,
) -> Admission {
    transaction.join(&first.id, join_event(intent));
    make_known_to(transaction, first, &intent.subject);
    let operation = candidate.operation.as_ref();
    if let Some(key) = operation.and_then(|operation| operation.by_key.first()) {
        transaction.bind(*key, &first.id);
    }
    // A call that failed here and then succeeded in another run has now succeeded here.
    let lifts_halt = first.terms().orchestrates
        && first.status() == Status::Succeeded
        && first.progress.repeat.is_some();
    let mark = (first.id.clone(), first.progress.sends.made);
    let is_new = |run: &Run| !run.state.forgiven.contains(&mark);
    if lifts_halt && transaction.run().is_some_and(is_new) {
        transaction.change_run(|state| state.forgiven.push(mark));
    }
    Admission::Joined(first.clone())
}

fn join_event(intent: &Intent) -> Event {
    let note = match &intent.run {
        Some(run) => format!("to the agent {}, in the run {run}", intent.agent),
        None => format!("to the agent {}", intent.agent),
    };
    let event = Event::new(EventKind::Replayed, intent.at).noting(&note);
    event.asked_by(Request::of(intent).clipped())
}

fn make_known_to(transaction: &mut Transaction, call: &Call, subject: &str) {
    if subject != call.first_intent.subject {
        transaction.bind(caller_name(&call.id, subject), &call.id);
    }
}

fn tie_to_original(transaction: &mut Transaction, candidate: &Candidate, compensation: &str) {
    if let Some(undoing) = &candidate.undoing {
        transaction.bind(undoing.name(), compensation);
        let asked = Input::RollbackAsked(undoing.decision.clone());
        transaction.offer(&undoing.original, asked);
        transaction.offer(compensation, Input::Compensates(undoing.original.clone()));
    }
}

/// A different write shows that its caller no longer waits for a missed answer.
fn note_overtaken_calls(transaction: &mut Transaction, candidate: &Candidate) {
    for (id, is_overtaken) in &candidate.overtaken {
        if let (true, Some(call)) = (*is_overtaken, transaction.call(id)) {
            transaction.offer(id, Input::Delivered(call.intent().at));
        }
    }
}

/// Whether `first` was found only because its caller never got its answer.
fn may_be_overtaken(first: &Call, candidate: &Candidate) -> bool {
    candidate.equal_name().is_some()
        && first.is_settled()
        && first.status() != Status::Refused
        && candidate.overtaken.iter().all(|(id, _)| *id != first.id)
}

/// The call that answered this very request before. One that said to try again does not count.
fn first_with_request_key(transaction: &Transaction, names: RequestNames) -> Option<Call> {
    let mut earlier = transaction.holders(&[names.call]).into_iter();
    earlier.find(|call| !asks_for_retry(call)).cloned()
}

fn asks_for_retry(call: &Call) -> bool {
    let took_no_effect = matches!(call.status(), Status::Refused | Status::Failed);
    let says_to_retry = |problem: Problem| problem.next == Next::RetryLater;
    took_no_effect && call.problem().is_some_and(says_to_retry)
}

fn is_request_key_reused(transaction: &Transaction, names: RequestNames) -> bool {
    let is_taken = |name| !transaction.holders(&[name]).is_empty();
    is_taken(names.key) && !is_taken(names.key_and_content)
}

fn take_request_key(transaction: &mut Transaction, candidate: &Candidate, id: &str) {
    let Some(names) = candidate.request else {
        return;
    };
    let mut superseded = transaction.holders(&[names.call]);
    // A late answer could still show that such a call ran.
    superseded.retain(|call| call.id != id && call.progress.sends.ruled_out.is_empty());
    let superseded: Vec<_> = superseded.iter().map(|call| call.id.clone()).collect();
    for name in names.all() {
        for earlier in &superseded {
            transaction.unbind(name, earlier);
        }
        if name == names.call || transaction.holders(&[name]).is_empty() {
            transaction.bind(name, id);
        }
    }
}

impl Admission {
    fn updated_from(mut self, transaction: &Transaction) -> Self {
        let (Admission::Own(call) | Admission::Joined(call) | Admission::MayBeOvertaken(call)) =
            &mut self;
        if let Some(newest) = transaction.call(&call.id) {
            call.clone_from(newest);
        }
        self
    }
}
