//! Commits, as the arguments of `interlock_commit`.

use std::collections::{BTreeMap, BTreeSet};

use interlock_contract::Digest;
use interlock_ledger::{
    Ceiling, Charge, Commit, CommitError, Committed, ExpectedRun, Millis, Overrun, RunChange,
    RunKey, StoreError, Write,
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::text::{column, term_array};
use crate::record::{CallRow, CommitRows, RunRow};

/// Commits that go in one transaction. Each stands or falls by itself.
#[derive(Default)]
pub(super) struct Batch {
    /// Keys of advisory locks.
    pub locks: BTreeSet<i64>,
    pub meters: BTreeSet<i64>,
    /// The stored calls to lock.
    pub ids: Vec<String>,
    /// The names of the runs to lock.
    pub runs: Vec<Digest>,
    pub plans: Vec<Value>,
    /// Apart from the plans, since they can be large.
    pub outputs: Vec<String>,
}

/// What `interlock_commit` gives.
#[derive(Deserialize)]
pub(super) struct Reply {
    pub now: Millis,
    outcomes: Vec<Outcome>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    /// With the run's revision.
    Committed(i64),
    Conflict,
    Limited {
        index: usize,
        wait_ms: Millis,
    },
    OverBudget(Vec<Overrun>),
}

impl Reply {
    pub fn results(self) -> Vec<Result<Committed, CommitError>> {
        let now = self.now;
        let result = |outcome| match outcome {
            Outcome::Committed(run_revision) => Ok(Committed { now, run_revision }),
            Outcome::OverBudget(overruns) => Err(CommitError::OverBudget(overruns)),
            Outcome::Conflict => Err(CommitError::Conflict),
            Outcome::Limited { index, wait_ms } => Err(CommitError::Limited { index, wait_ms }),
        };
        self.outcomes.into_iter().map(result).collect()
    }
}

fn lock_key(name: Digest) -> i64 {
    i64::from_be_bytes(name.0.first_chunk().copied().unwrap_or_default())
}

impl Batch {
    pub fn add(&mut self, commit: &Commit) -> Result<(), StoreError> {
        let rows = CommitRows::of(commit)?;
        self.add_locks(commit);

        let mut writes = Vec::new();
        for (write, row) in commit.writes.iter().zip(rows.calls) {
            writes.push(self.write(write, row));
        }
        let mut joins = Vec::new();
        for (join, events) in commit.joins.iter().zip(rows.joins) {
            joins.push(json!({ "call": join.call, "at": join.event.at, "events": events }));
        }
        let mut plan = json!({
            "versions": Vec::from_iter(commit.expected_versions()),
            "names": by_name(&commit.expected_names),
            "spends": spends(commit),
            "unbind": by_name(&commit.unbind),
            "bind": by_name(&commit.bind),
        });
        plan["writes"] = writes.into();
        plan["joins"] = joins.into();
        if commit
            .writes
            .iter()
            .any(|write| !write.announcements.is_empty())
        {
            plan["announces"] = true.into();
        }
        if !commit.ceilings.is_empty() {
            plan["ceilings"] = commit.ceilings.iter().map(ceiling).collect();
        }
        if !commit.charges.is_empty() {
            plan["charges"] = commit.charges.iter().map(charge).collect();
        }
        if let Some(change) = &commit.run {
            if let Some(expected) = &change.expected {
                plan["expected_run"] = expected_run(&change.key, expected);
            }
            if !change.is_empty() {
                plan["run"] = run_change(change, rows.run);
            }
        }
        self.plans.push(plan);
        Ok(())
    }

    fn add_locks(&mut self, commit: &Commit) {
        let expected = commit.expected_names.iter().map(|(name, _)| *name);
        let bound = commit.bind.iter().map(|(name, _)| *name);

        let family = commit.run.as_ref().map(|change| change.key.family());
        self.locks
            .extend(expected.chain(bound).chain(family).map(lock_key));
        let checked = commit.ceilings.iter().map(|ceiling| ceiling.account);
        let charged = commit.charges.iter().map(|charge| charge.account);
        self.locks.extend(checked.chain(charged).map(lock_key));
        self.meters
            .extend(commit.spends.iter().map(|spend| lock_key(spend.name)));

        for (id, version) in commit.expected_versions() {
            if version > 0 {
                self.ids.push(id.into());
            }
        }
        self.ids
            .extend(commit.joins.iter().map(|join| join.call.clone()));

        if let Some(change) = &commit.run {
            self.runs.push(change.name());
            self.runs.extend(
                change
                    .expected
                    .as_ref()
                    .map(|run| change.key.name_of(&run.id)),
            );
        }
    }

    fn write(&mut self, write: &Write, mut row: CallRow) -> Value {
        let call = &write.call;
        let first = &call.first_intent;
        let output = row.output.take();
        let mut item = json!(row);
        item["id"] = call.id.as_str().into();
        item["version"] = call.version.into();
        item["repeated_in"] = row.repeated_in.as_deref().map(column).into();
        item["is_write"] = call.is_write().into();
        item["updated_at"] = call.updated_at.into();
        item["has_new_output"] = write.has_new_output.into();
        item["is_news"] = write.is_news_to_runs.into();
        // A plain write takes two versions, and is answered by the gateway that sent it.
        item["is_watched"] = (call.version > 2 || call.intent().gate.is_some()).into();
        if let Some(index) = &row.index {
            item["created_at"] = index.created_at.into();
            item["terms"] = term_array(&index.terms).into();
            item["tenant"] = column(&first.tenant).into();
            item["subject"] = column(&first.subject).into();
            item["tool"] = column(&first.tool).into();
            item["run"] = first.run.as_deref().map(column).into();
        }
        if let Some(output) = output {
            self.outputs.push(output);
            item["output_place"] = self.outputs.len().into();
        }
        item
    }
}

/// As `interlock_newest_run` takes it.
pub(super) fn run_key(key: &RunKey) -> Value {
    let ids = key.ids();
    json!({
        "tenant": column(&key.tenant),
        "subject": column(&key.subject),
        "first_id": column(&ids.start),
        "beyond_id": column(&ids.end),
    })
}

fn by_name<T>(pairs: &[(Digest, T)]) -> Vec<(String, &T)> {
    pairs
        .iter()
        .map(|(name, value)| (name.to_string(), value))
        .collect()
}

fn spends(commit: &Commit) -> Vec<Value> {
    let mut meters = BTreeSet::new();
    let mut spends = Vec::new();
    for spend in &commit.spends {
        spends.push(json!({
            "name": spend.name.to_string(),
            "calls": spend.calls,
            "per_ms": spend.per_ms,
            "slice_ms": spend.slice_ms(),
            "is_first_of_meter": meters.insert(spend.name),
        }));
    }
    spends
}

fn ceiling(ceiling: &Ceiling) -> Value {
    json!({ "account": ceiling.account, "per_ms": ceiling.per_ms, "most": ceiling.most })
}

fn charge(charge: &Charge) -> Value {
    json!({
        "account": charge.account,
        "slice": charge.slice,
        "amount": charge.amount,
        "per_ms": charge.per_ms,
    })
}

fn expected_run(key: &RunKey, expected: &ExpectedRun) -> Value {
    let mut value = json!({
        "key": run_key(key),
        "id": column(&expected.id),
        "version": expected.version,
        "admitted_from": expected.last_admitted_in.start,
        "admitted_before": expected.last_admitted_in.end,
    });
    if let Some(most) = expected.calls_below {
        value["calls_below"] = most.into();
    }
    if let Some(history) = &expected.history {
        let known = BTreeMap::from_iter(history.known.iter().cloned());
        value["history"] = json!({ "since": history.since, "known": known });
        if let Some(tools) = &history.tools {
            value["history"]["tools"] = json!(tools);
        }
    }
    value
}

fn run_change(change: &RunChange, row: RunRow) -> Value {
    let mut value = json!({
        "name": change.name().to_string(),
        "tenant": column(&change.key.tenant),
        "subject": column(&change.key.subject),
        "id": column(&change.id),
        "record": row.record,
        "events": row.events,
        "counts_call": change.counts_call,
        "admits_call": change.admits_call,
    });
    if let Some(member) = &change.member {
        value["member"] = json!({
            "id": member.id,
            "version": member.version,
            "tool": column(&member.tool),
            "orchestrates": member.orchestrates,
        });
    }
    value
}
