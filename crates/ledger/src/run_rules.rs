//! What a run allows, and how it ends.

use interlock_contract::{Agent, Variables};
use interlock_json::{ObjectWriter, RawJson};

use crate::authority::Decision;
use crate::decide::WrongState;
use crate::event::{Event, EventKind, clip_note};
use crate::history::Halt;
use crate::intent::Intent;
use crate::problem::Problem;
use crate::run::{Ending, Run, RunKey};
use crate::time::Millis;
use crate::transaction::Transaction;

/// An implicit run gives way to a new one this long after its last admitted call.
const IDLE_MS: Millis = 10 * 60_000;

/// How a final message was judged.
#[derive(Clone, Debug)]
pub struct Finish {
    /// The declared outcome that the message starts with.
    pub outcome: Option<String>,
    /// `None` if it was accepted.
    pub error: Option<Problem>,
}

/// What becomes of a run whose final message is accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterFinish {
    /// It takes no more calls.
    Close,
    /// It goes on, as when the user may answer.
    StayOpen,
}

impl Finish {
    /// As the HTTP API gives it.
    pub fn to_json(&self) -> RawJson {
        ObjectWriter::new()
            .field("accepted", self.error.is_none())
            .field("outcome", &self.outcome)
            .optional("error", self.error.as_ref())
            .finish()
    }
}

/// Counts a call in the transaction's run, which in a series may be a new one.
pub fn count_in_run(transaction: &mut Transaction) {
    open(transaction);
    if let Some(change) = transaction.run_change() {
        change.counts_call = true;
    }
}

/// The id of the run that a call of a series goes in. `newest` is the last that is stored.
pub fn current_run(series: &RunKey, newest: Option<&Run>, now: Millis) -> String {
    match newest {
        None => series.first_run(now).id,
        Some(run) if gives_way(run, now) => series.run_after(run, now).id,
        Some(run) => run.id.clone(),
    }
}

/// Whether a run of a series is finished or idle, so that the next call begins a new one.
fn gives_way(run: &Run, now: Millis) -> bool {
    run.outcome().is_some() || run.last_admitted_at < active_from(now)
}

fn active_from(now: Millis) -> Millis {
    now - IDLE_MS + 1
}

/// Why the transaction's run takes no call such as `intent`. `budget` is the most that it may make.
pub fn run_obstacle(
    transaction: &mut Transaction,
    intent: &Intent,
    budget: Option<u32>,
) -> Option<Problem> {
    let run = transaction.run()?;
    if let Some(problem) = closed_or_spent(run, budget) {
        return Some(problem);
    }
    let id = run.id.clone();
    if let Some(expected) = transaction.expected_run()
        && expected.id == id
    {
        expected.calls_below = budget;
    }
    halt_obstacle(transaction, intent)
}

/// Why `run` takes no call at all.
pub fn closed_or_spent(run: &Run, budget: Option<u32>) -> Option<Problem> {
    if let Some(outcome) = run.outcome() {
        return Some(Problem::run_closed(outcome));
    }
    match budget {
        Some(budget) if run.calls_made >= budget => Some(Problem::run_budget_spent(budget)),
        _ => None,
    }
}

/// A halted run takes no write but those of the tools that halt it.
pub fn halt_obstacle(transaction: &Transaction, intent: &Intent) -> Option<Problem> {
    let halts = halts(transaction);
    let could_lift_it = halts.iter().any(|halt| halt.tool == intent.tool);
    if !intent.is_write() || could_lift_it {
        return None;
    }
    Some(Problem::run_halted(&halts.first()?.tool))
}

/// Lets a halted run write again.
pub fn resume(transaction: &mut Transaction, decision: &Decision) -> Result<(), WrongState> {
    let halts = halts(transaction);
    if halts.is_empty() {
        return Err(WrongState("The run is not halted.".into()));
    }
    let marks = halts.into_iter().map(|halt| halt.mark);
    transaction.change_run(|state| state.forgiven.extend(marks));
    let event = decision.event(EventKind::Resumed, transaction.now());
    tell(transaction, event);
    Ok(())
}

/// Judges an agent's final message. `variables` has `caller`.
pub fn finish(
    transaction: &mut Transaction,
    agent: &Agent,
    variables: Variables,
    message: &str,
    after: AfterFinish,
) -> Finish {
    let claimed = message.trim_start().split_once(':');
    let claimed = claimed.and_then(|(outcome, _)| agent.outcomes.get_key_value(outcome));
    let outcome = claimed.map(|(outcome, _)| outcome.clone());
    let ending = outcome.clone().map(|outcome| Ending {
        outcome,
        message: clip_note(message),
    });

    // The repeat of an accepted message must not open the next run of a series.
    let is_repeat = |run: &Run| ending.is_some() && run.state.ending == ending;
    if transaction.run().is_some_and(is_repeat) {
        let error = None;
        return Finish { outcome, error };
    }
    open(transaction);
    if let Some(ended) = transaction.run().and_then(Run::outcome) {
        let error = Some(Problem::run_closed(ended));
        return Finish { outcome, error };
    }

    let calls = transaction.history().map(|history| history.calls_but(""));
    let variables = variables
        .with_calls(calls.unwrap_or_default())
        .with("message", &message.into());
    let error = objection(agent, outcome.as_deref(), &variables);
    let kind = match (&error, after) {
        (Some(_), _) => EventKind::FinishRefused,
        (None, AfterFinish::StayOpen) => EventKind::OutcomeReported,
        (None, AfterFinish::Close) => {
            transaction.change_run(|state| state.ending = ending);
            EventKind::Finished
        }
    };
    tell(
        transaction,
        Event::new(kind, transaction.now()).noting(message),
    );
    Finish { outcome, error }
}

fn objection(agent: &Agent, outcome: Option<&str>, variables: &Variables) -> Option<Problem> {
    let is_borne_out = |outcome: &str| match agent.outcomes.get(outcome) {
        Some(Some(when)) => when.holds(variables) == Ok(true),
        Some(None) => true,
        None => false,
    };
    match outcome {
        None => Some(Problem::outcome_missing(&agent.outcome_prefixes())),
        Some(outcome) if is_borne_out(outcome) => None,
        Some(outcome) => {
            let supported = agent.outcomes.keys().filter(|other| is_borne_out(other));
            Some(Problem::outcome_unsupported(outcome, supported))
        }
    }
}

/// In a series, moves on to a new run if the newest is closed or idle.
fn open(transaction: &mut Transaction) {
    let now = transaction.now();
    let key = transaction.run_change().map(|change| change.key.clone());
    let (Some(key), Some(run)) = (key, transaction.run()) else {
        return;
    };
    if !key.is_series {
        return;
    }
    let active_from = active_from(now);
    let is_closed = run.outcome().is_some();
    let gives_way = gives_way(run, now);
    let next = key.run_after(run, now);
    if let Some(expected) = transaction.expected_run()
        && !is_closed
    {
        expected.last_admitted_in = if gives_way {
            Millis::MIN..active_from
        } else {
            active_from..Millis::MAX
        };
    }
    if gives_way {
        transaction.begin_run(next);
    }
}

fn halts(transaction: &Transaction) -> Vec<Halt> {
    match (transaction.history(), transaction.run()) {
        (Some(history), Some(run)) => history.halts(run),
        _ => Vec::new(),
    }
}

fn tell(transaction: &mut Transaction, event: Event) {
    if let Some(change) = transaction.run_change() {
        change.events.push(event);
    }
}
