//! A run: the calls that an agent makes for one task.

use std::collections::BTreeMap;

use interlock_contract::{Agent, Digest, Variables};
use interlock_json::{Json, Object};
use serde::{Deserialize, Serialize};

use super::operator::{Decision, Refusal};
use super::rate::Meter;
use super::{Event, EventKind, story};
use crate::{Call, Millis, Output, Problem, RunLookup, Snapshot, Status};

/// An implicit run gives way to a new one this long after its last admitted call.
const IDLE_MS: Millis = 10 * 60_000;

/// Stores keep it as JSON, under the same rules as a [`Call`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub tenant: String,
    pub subject: String,
    pub id: String,
    /// Refused and replayed calls too.
    pub calls_made: u32,
    /// Set when a final message is accepted, which closes the run.
    pub outcome: Option<String>,
    pub story: Vec<Event>,
    pub updated_at: Millis,
    last_admitted_at: Millis,
    /// The orchestration calls, each with its last send, that no longer halt it.
    forgiven: Vec<(String, u32)>,
    pub(super) meters: BTreeMap<String, Meter>,
}

impl Run {
    /// The run's operations, those that it joined too, are bound to this name.
    pub fn name(&self) -> Digest {
        Digest::of(&["run", &self.tenant, &self.subject, &self.id])
    }

    pub(super) fn note_admission(&mut self, now: Millis) {
        self.last_admitted_at = now;
    }

    /// A call that failed here and then succeeded in another run has succeeded here once it is joined.
    pub(super) fn note_join(&mut self, call: &Call) {
        let mark = (call.id.clone(), call.sends);
        if call.orchestrates
            && call.status == Status::Succeeded
            && call.was_repeated()
            && !self.forgiven.contains(&mark)
        {
            self.forgiven.push(mark);
        }
    }
}

/// The failed or unknown calls of orchestration tools that have not succeeded in the run since.
fn halted_by(snapshot: &Snapshot) -> Vec<&Call> {
    let Some(run) = snapshot.run() else {
        return Vec::new();
    };
    // A failed call that is repeated has still failed, whatever becomes of the repeat short of success.
    let has_spoken = |call: &&Call| {
        call.orchestrates
            && (call.was_repeated()
                || !matches!(
                    call.status,
                    Status::Running | Status::Pending | Status::Refused
                ))
    };
    let last_words: BTreeMap<_, _> = snapshot
        .bound(Some(run.name()))
        .into_iter()
        .rev()
        .filter(has_spoken)
        .map(|call| (&call.tool, call))
        .collect();
    let succeeded_here = |call: &Call| {
        matches!(call.status, Status::Succeeded | Status::RolledBack)
            && (!call.was_repeated() || call.run.as_ref() == Some(&run.id))
    };
    last_words
        .into_values()
        .filter(|call| {
            !succeeded_here(call) && !run.forgiven.contains(&(call.id.clone(), call.sends))
        })
        .collect()
}

/// Makes sure that the snapshot has the run that `lookup` means now.
pub(super) fn open(snapshot: &mut Snapshot, lookup: &RunLookup) {
    let now = snapshot.now;
    let id = match snapshot.run() {
        Some(run)
            if lookup.is_series
                && (run.outcome.is_some() || now >= run.last_admitted_at + IDLE_MS) =>
        {
            let number: u64 = run
                .id
                .strip_prefix(&lookup.id)
                .and_then(|number| number.parse().ok())
                .unwrap_or(0);
            format!("{}{}", lookup.id, number.saturating_add(1))
        }
        Some(_) => return,
        None if lookup.is_series => format!("{}1", lookup.id),
        None => lookup.id.clone(),
    };
    snapshot.put_run(Run {
        tenant: lookup.tenant.clone(),
        subject: lookup.subject.clone(),
        id,
        last_admitted_at: now,
        ..Run::default()
    });
}

/// The run's operations, oldest first. They are there only if the lookup asked for them.
pub(super) fn operations(snapshot: &Snapshot) -> Vec<&Call> {
    snapshot
        .bound(snapshot.run().map(Run::name))
        .into_iter()
        .rev()
        .filter(|call| call.status != Status::Refused)
        .collect()
}

/// `calls`, as expressions see it, without the call `except`.
pub(super) fn history(snapshot: &Snapshot, except: &str) -> Json {
    let entry = |call: &Call| {
        let result = call
            .output
            .as_ref()
            .filter(|_| matches!(call.status, Status::Succeeded | Status::RolledBack))
            .and_then(Output::parsed);
        let entry = Object::default()
            .with("tool", call.tool.as_str())
            .with("args", call.all_arguments())
            .with("status", call.status.name());
        Json::Object(entry.with("result", result.unwrap_or_default()))
    };
    Json::Array(
        operations(snapshot)
            .into_iter()
            .filter(|call| call.id != except)
            .map(entry)
            .collect(),
    )
}

/// Why the run takes no call like this one, which it has already counted.
pub(super) fn obstacle(snapshot: &Snapshot, call: &Call, budget: Option<u32>) -> Option<Problem> {
    let run = snapshot.run()?;
    if let Some(outcome) = &run.outcome {
        return Some(Problem::run_closed(outcome));
    }
    if let Some(budget) = budget.filter(|budget| run.calls_made > *budget) {
        return Some(Problem::run_budget_spent(budget));
    }
    halt(snapshot, call)
}

pub(super) fn halt(snapshot: &Snapshot, call: &Call) -> Option<Problem> {
    let halting = halted_by(snapshot);
    let is_other_write = call.is_write() && halting.iter().all(|halting| halting.tool != call.tool);
    halting
        .first()
        .filter(|_| is_other_write)
        .map(|halting| Problem::run_halted(&halting.tool))
}

/// How a final message was judged.
#[derive(Clone, Debug)]
pub struct Finish {
    /// The declared outcome that the message starts with.
    pub outcome: Option<String>,
    /// `None` if it was accepted.
    pub error: Option<Problem>,
}

/// `variables` has `caller`.
pub(crate) fn finish(
    snapshot: &mut Snapshot,
    lookup: &RunLookup,
    agent: &Agent,
    variables: Variables,
    message: &str,
) -> Finish {
    let claimed = message
        .trim_start()
        .split_once(':')
        .and_then(|(outcome, _)| agent.outcomes.get_key_value(outcome));
    let outcome = claimed.map(|(outcome, _)| outcome.clone());
    // The repeat of an accepted message must not open, and be judged on, the next run of a series.
    if snapshot.run().is_some_and(|run| {
        run.outcome.is_some()
            && run.outcome == outcome
            && run.story.last().is_some_and(|last| last.is_noting(message))
    }) {
        return Finish {
            outcome,
            error: None,
        };
    }
    open(snapshot, lookup);
    if let Some(ended) = snapshot.run().and_then(|run| run.outcome.as_ref()) {
        return Finish {
            outcome,
            error: Some(Problem::run_closed(ended)),
        };
    }
    let variables = variables
        .with("calls", &history(snapshot, ""))
        .with("message", &message.into());
    let borne_out = |outcome: &str| {
        agent.outcomes.get(outcome).is_some_and(|when| {
            when.as_ref()
                .is_none_or(|when| when.holds(&variables) == Ok(true))
        })
    };
    let error = match &outcome {
        None => Some(Problem::outcome_missing(&agent.outcome_prefixes())),
        Some(outcome) if !borne_out(outcome) => Some(Problem::outcome_unsupported(
            outcome,
            agent.outcomes.keys().filter(|other| borne_out(other)),
        )),
        Some(_) => None,
    };
    let event = Event::new(
        if error.is_none() {
            EventKind::Finished
        } else {
            EventKind::FinishRefused
        },
        snapshot.now,
    )
    .noting(message);
    if let Some(run) = snapshot.edit_run() {
        run.outcome = outcome.clone().filter(|_| error.is_none());
        story::tell(&mut run.story, event);
    }
    Finish { outcome, error }
}

pub(crate) fn resume(snapshot: &mut Snapshot, decision: &Decision) -> Result<(), Refusal> {
    let halting: Vec<_> = halted_by(snapshot)
        .into_iter()
        .map(|call| (call.id.clone(), call.sends))
        .collect();
    let event = decision.event(EventKind::Resumed, snapshot.now);
    let run = snapshot
        .edit_run()
        .filter(|_| !halting.is_empty())
        .ok_or_else(|| Refusal::WrongState("The run is not halted.".into()))?;
    run.forgiven.extend(halting);
    story::tell(&mut run.story, event);
    Ok(())
}

pub struct RunView {
    pub run: Run,
    /// Oldest first.
    pub calls: Vec<Call>,
    /// The tools whose failure halts it.
    pub halted_by: Vec<String>,
}

impl RunView {
    pub fn state(&self) -> &'static str {
        match (&self.run.outcome, self.halted_by.is_empty()) {
            (Some(_), _) => "closed",
            (None, false) => "halted",
            (None, true) => "open",
        }
    }
}

/// The run and its operations as they stand.
pub(crate) fn view(snapshot: &mut Snapshot) -> Option<RunView> {
    let halted_by = halted_by(snapshot)
        .into_iter()
        .map(|call| call.tool.clone())
        .collect();
    Some(RunView {
        run: snapshot.run()?.clone(),
        calls: operations(snapshot).into_iter().cloned().collect(),
        halted_by,
    })
}
