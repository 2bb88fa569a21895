//! The decisions on a call that is recorded and not yet judged: its turn at a resource, and then
//! whether it is sent, waits for a person, or is refused.

use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{Amount, Budget, Digest, Tool};

use crate::budget::{Overrun, Reservation};
use crate::call::Call;
use crate::clearance::Clearance;
use crate::decide::{Input, Ruling};
use crate::intent::{FactRecord, Intent};
use crate::problem::Problem;
use crate::rate::Spend;
use crate::run_rules::halt_obstacle;
use crate::state::{Stage, State, Status, Ticket};
use crate::time::Millis;
use crate::transaction::Transaction;

/// All that the judgement of a prepared call needs besides its rules' word.
pub struct Preparation<'a> {
    /// The call's id.
    pub id: &'a str,
    /// Who has its lease.
    pub holder: Ticket,
    /// Its contract.
    pub contract: &'a Tool,
    /// What it is judged on.
    pub facts: Option<&'a FactRecord>,
    /// The catalog's `retention`.
    pub retention: Duration,
    /// The names of the identities that its success frees. The transaction must have loaded them.
    pub releases: &'a [Digest],
    /// The budgets that the store has found too full for it.
    pub overruns: &'a [Overrun],
}

/// The name that a call is bound to while it has a resource to itself.
pub fn resource_name(tenant: &str, resource: &str) -> Digest {
    Digest::of(&["resource", tenant, resource])
}

/// Gives the call `id` the resource, or fails with the call that has it. The transaction must have
/// loaded `name`.
pub fn take_resource(
    transaction: &mut Transaction,
    id: &str,
    holder: Ticket,
    name: Digest,
) -> Result<(), Box<Call>> {
    let holders = transaction.holders(&[name]);
    if let Some(other) = holders.into_iter().find(|other| other.id != id) {
        return Err(Box::new(other.clone()));
    }
    transaction.offer(id, Input::TakeResource(holder, name));
    Ok(())
}

/// Lets the call go, has it wait for approval, or ends it. `cleared` is what its rules say.
pub fn conclude(
    transaction: &mut Transaction,
    preparation: &Preparation,
    cleared: Result<Clearance, Problem>,
) {
    let Some(call) = transaction.call(preparation.id).cloned() else {
        return;
    };
    let State::Preparing { lease, stage } = call.state() else {
        return;
    };
    if lease.holder != preparation.holder {
        return;
    }
    let ruling = check_run(transaction, &call, stage)
        .and(cleared)
        .and_then(|clearance| rule(transaction, preparation, &call, stage, &clearance));
    let ruling = ruling.unwrap_or_else(|problem| {
        let mut intent = call.intent().clone();
        intent.facts = preparation.facts.cloned();
        transaction.offer(
            &call.id,
            Input::FactsRead(preparation.holder, Arc::new(intent)),
        );
        Ruling::Stop(problem)
    });
    transaction.offer(&call.id, Input::Judged(preparation.holder, ruling));
}

/// The run may have changed since the call was recorded. A compensation is an operator's own wish.
fn check_run(transaction: &Transaction, call: &Call, stage: &Stage) -> Result<(), Problem> {
    if call.progress.compensates.is_some() || matches!(stage, Stage::Retry { .. }) {
        return Ok(());
    }
    // The final message was judged without this call, which rules could not see yet.
    if let (Stage::New { .. }, Some(outcome)) =
        (stage, transaction.run().and_then(|run| run.outcome()))
    {
        return Err(Problem::run_closed(outcome));
    }
    halt_obstacle(transaction, call.intent()).map_or(Ok(()), Err)
}

fn rule(
    transaction: &mut Transaction,
    preparation: &Preparation,
    call: &Call,
    stage: &Stage,
    clearance: &Clearance,
) -> Result<Ruling, Problem> {
    let mut intent = clearance.applied_to(call.intent().clone());
    intent.facts = preparation.facts.cloned();
    match check_approval(call, clearance, transaction.now()) {
        Ok(()) => {}
        // Its caller waits, and has asked anew.
        Err(_) if stage.is_first_judgement() => intent.gate = None,
        Err(problem) => return Err(problem),
    }
    let is_approved = intent.gate.is_some();
    let may_ask = call.progress.compensates.is_none();
    let (reservations, over) = reserve(transaction, preparation, &intent, clearance, may_ask)?;
    if stage.is_first_judgement() {
        let run = intent.run_name();
        for spend in Spend::all_of(preparation.contract, &intent, run) {
            transaction.spend(spend);
        }
    }
    let is_unapproved = |budget: &&Budget| !intent.is_approved_over(&budget.name);
    let must_ask = may_ask && (!is_approved || over.iter().any(is_unapproved));
    let follows_denial = matches!(
        stage,
        Stage::New {
            follows_denial: true
        }
    );
    if must_ask && let Some(gate) = clearance.gate(follows_denial, &over, transaction.now()) {
        // A decision names an intent by its time, so none that was meant for an earlier gate fits.
        if !matches!(stage, Stage::New { .. }) {
            intent.at = transaction.now().max(intent.at + 1);
        }
        intent.gate = Some(gate);
        return Ok(Ruling::Ask(Arc::new(intent)));
    }
    let holders = transaction.holders(preparation.releases).into_iter();
    let succeeded = holders.filter(|other| other.status() == Status::Succeeded);
    Ok(Ruling::Send {
        intent: Arc::new(intent),
        reservations,
        frees: succeeded.map(|other| other.id.clone()).collect(),
    })
}

fn check_approval(call: &Call, clearance: &Clearance, now: Millis) -> Result<(), Problem> {
    if call.intent().gate.is_none() {
        return Ok(());
    }
    if call.status() == Status::Pending && !call.is_gate_open(now) {
        return Err(Problem::not_approved_in_time());
    }
    match clearance.difference_from(call) {
        Some(what) => Err(Problem::changed_since_approval(what)),
        None => Ok(()),
    }
}

/// Has the commit check each budget that is not known to be too full. Gives what the call would
/// hold, and the budgets that it can pass only by approval.
fn reserve<'a>(
    transaction: &mut Transaction,
    preparation: &Preparation,
    intent: &Intent,
    clearance: &'a Clearance,
    may_ask: bool,
) -> Result<(Vec<Reservation>, Vec<&'a Budget>), Problem> {
    let mut reservations = Vec::new();
    let mut ceilings = Vec::new();
    let mut over = Vec::new();
    for (budget, amount) in &clearance.spends {
        if *amount == Amount::ZERO {
            continue;
        }
        let reservation = Reservation::new(budget, *amount, intent, preparation.retention);
        let mut overruns = preparation.overruns.iter();
        match overruns.find(|overrun| overrun.account == reservation.account) {
            _ if budget.asks_when_over && intent.is_approved_over(&budget.name) => {
                over.push(&**budget)
            }
            None => ceilings.push(reservation.ceiling(budget.max)),
            Some(_) if budget.asks_when_over && may_ask => over.push(budget),
            Some(overrun) => return Err(Problem::budget_exceeded(budget, *amount, overrun.used)),
        }
        reservations.push(reservation);
    }
    transaction.expect_room(ceilings);
    Ok((reservations, over))
}
