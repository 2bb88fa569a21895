//! Looking at a run, and resuming it.

use std::collections::HashMap;

use interlock_ledger::{
    Call, Decision, Event, Filter, History, MemberQuery, Query, Run, RunKey, Status, StoreError,
    resume,
};

use crate::engine::Engine;
use crate::ledger::{HistoryUse, Scope, patiently};
use crate::refusal::Refusal;
use crate::view::CallView;

const REFUSALS_SHOWN: usize = 1000;

/// A run as operators see it.
pub struct RunView {
    /// Whose it is, and how it has ended.
    pub run: Run,
    /// Its calls and its refusals, oldest first, each with its story.
    pub calls: Vec<CallView>,
    /// Its own events.
    pub story: Vec<Event>,
    /// The tools whose failure halts it.
    pub halted_by: Vec<String>,
}

impl RunView {
    /// `open`, `halted` or `closed`.
    pub fn state(&self) -> &'static str {
        if self.run.outcome().is_some() {
            "closed"
        } else if self.halted_by.is_empty() {
            "open"
        } else {
            "halted"
        }
    }
}

impl Engine {
    /// The subjects of `tenant` that have a run with this id, at most `limit` of them. Beside a run
    /// that has calls, one that was only finished does not count.
    pub async fn run_subjects(
        &self,
        tenant: &str,
        id: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        self.flush().await;
        let subjects = patiently(self.ledger.store.run_subjects(tenant, id, limit)).await?;
        if subjects.len() < 2 || subjects.len() == limit {
            return Ok(subjects);
        }
        let mut with_calls = Vec::new();
        for subject in &subjects {
            let key = RunKey::named(tenant, subject, id);
            let run = self.ledger.load(Scope::run(key, None).query).await?.run;
            if run.is_some_and(|run| run.calls_made > 0) {
                with_calls.push(subject.clone());
            }
        }
        if with_calls.is_empty() {
            return Ok(subjects);
        }
        Ok(with_calls)
    }

    /// The run as it stands.
    pub async fn view_run(&self, key: &RunKey) -> Result<RunView, Refusal> {
        let (run, members) = self.load_run(key).await?;

        let mut calls = self.with_refusals(&run, &members).await?;
        self.add_stories(&mut calls).await?;
        for call in &mut calls {
            call.show_as_in(&run);
        }
        Ok(RunView {
            story: patiently(self.ledger.store.run_story(run.name())).await?,
            halted_by: self.halting_tools(&run, &members),
            run,
            calls,
        })
    }

    /// The tools whose failure halts the run.
    pub async fn halted_by(&self, key: RunKey) -> Result<Vec<String>, StoreError> {
        let query = Query {
            run: Some(key),
            members: Some(MemberQuery {
                tools: Some(Vec::new()),
                ..MemberQuery::default()
            }),
            ..Query::default()
        };
        let snapshot = self.ledger.load(query).await?;
        let halting = snapshot
            .run
            .map(|run| self.halting_tools(&run, &snapshot.members));
        Ok(halting.unwrap_or_default())
    }

    fn halting_tools(&self, run: &Run, members: &[Call]) -> Vec<String> {
        let mut history = History::new(self.generation().history_scope(HistoryUse::Halts).kept);
        let orchestrations = members.iter().filter(|call| call.terms().orchestrates);
        history.catch_up(&Vec::from_iter(orchestrations.cloned()), run.revision);
        let halts = history.view(None).halts(run);
        halts.into_iter().map(|halt| halt.tool).collect()
    }

    /// Lets a halted run write again.
    pub async fn resume_run(&self, key: &RunKey, decision: Decision) -> Result<RunView, Refusal> {
        self.load_run(key).await?;
        let scope = Scope::run(
            key.clone(),
            Some(self.generation().history_scope(HistoryUse::Halts)),
        );
        self.ledger
            .transact(scope, |transaction| resume(transaction, &decision))
            .await?
            .value?;
        self.view_run(key).await
    }

    /// The run, and its calls without their outputs.
    pub(super) async fn load_run(&self, key: &RunKey) -> Result<(Run, Vec<Call>), Refusal> {
        self.flush().await;
        let query = Query {
            run: Some(key.clone()),
            members: Some(MemberQuery::default()),
            ..Query::default()
        };
        let mut snapshot = self.ledger.load(query).await?;
        let Some(run) = snapshot.run else {
            return Err(Refusal::NotFound(format!(
                "The tenant {:?} has no run {:?}. If it is another tenant's, name that tenant.",
                key.tenant, key.id
            )));
        };
        self.ledger.bring_up_to_date(&mut snapshot.members).await;
        Ok((run, snapshot.members))
    }

    /// A refusal is counted in its run, and is no member of it.
    async fn with_refusals(
        &self,
        run: &Run,
        members: &[Call],
    ) -> Result<Vec<CallView>, StoreError> {
        let filter = Filter {
            tenant: Some(run.tenant.clone()),
            subject: Some(run.subject.clone()),
            run: Some(run.id.clone()),
            limit: REFUSALS_SHOWN + members.len(),
            ..Filter::default()
        };
        let listed = self.ledger.list(filter).await?;
        // The list has the order of recording, which the clock alone cannot give.
        let places: HashMap<_, _> = listed
            .iter()
            .rev()
            .map(|call| &call.id)
            .zip(0_usize..)
            .collect();

        let is_refused = |call: &&Call| call.status() == Status::Refused;
        let mut calls: Vec<_> = members
            .iter()
            .filter(|call| !is_refused(call) || !places.contains_key(&call.id))
            .collect();
        calls.extend(listed.iter().filter(is_refused));
        calls.sort_by_key(|call| (call.intent().at, places.get(&call.id)));
        Ok(calls.into_iter().map(CallView::of).collect())
    }
}
