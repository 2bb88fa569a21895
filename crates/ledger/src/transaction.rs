//! Decisions on a snapshot, gathered into a commit that expects all that they relied on.
//!
//! The snapshot may be stale, or a mere guess. The store then answers with a conflict.

use std::cmp::Reverse;

use indexmap::IndexMap;
use interlock_contract::Digest;

use crate::budget::{Ceiling, Reservation};
use crate::call::Call;
use crate::commit::{Commit, ExpectedRun, Join, RunChange, Write};
use crate::decide::{Input, WrongState, decide};
use crate::event::Event;
use crate::history::HistoryView;
use crate::rate::Spend;
use crate::run::{Member, Run, RunState};
use crate::state::Status;
use crate::store::{Query, Snapshot};
use crate::time::Millis;

/// A part of the ledger, with what has been decided about it so far.
#[derive(Debug)]
pub struct Transaction {
    now: Millis,
    calls: IndexMap<String, Tracked>,
    bindings: Vec<(Digest, String)>,
    run: Option<Run>,
    history: Option<HistoryView>,
    commit: Commit,
}

#[derive(Debug)]
struct Tracked {
    /// Its version has grown if it is changed.
    write: Write,
    is_changed: bool,
    is_relied_on: bool,
}

impl Transaction {
    /// `snapshot` is what `query` gave, or is believed to give.
    pub fn new(query: &Query, snapshot: Snapshot) -> Self {
        let mut commit = Commit::default();
        for name in &query.names {
            let bound = snapshot.bindings.iter().filter(|(bound, _)| bound == name);
            let ids = bound.map(|(_, id)| id.clone()).collect();
            commit.expected_names.push((*name, ids));
        }
        let mut transaction = Transaction {
            now: snapshot.now,
            calls: IndexMap::new(),
            bindings: snapshot.bindings,
            run: None,
            history: None,
            commit,
        };
        for call in snapshot.calls {
            transaction.add(call);
        }
        if let Some(key) = &query.run {
            let run = snapshot.run.unwrap_or_else(|| key.first_run(snapshot.now));
            let mut change = RunChange::new(key.clone(), run.id.clone());
            change.expected = Some(ExpectedRun {
                id: run.id.clone(),
                version: run.version,
                last_admitted_in: Millis::MIN..Millis::MAX,
                calls_below: None,
                history: None,
            });
            transaction.commit.run = Some(change);
            transaction.run = Some(run);
        }
        transaction
    }

    /// Gives it the calls of its run that rules read. The commit then expects them unchanged.
    pub fn read_history(&mut self, history: HistoryView) {
        if let Some(expected) = self.expected_run() {
            expected.history = Some(history.check().clone());
        }
        self.history = Some(history);
    }

    /// By the store's clock.
    pub fn now(&self) -> Millis {
        self.now
    }

    /// The call with this id, as it now stands.
    pub fn call(&self, id: &str) -> Option<&Call> {
        Some(&self.calls.get(id)?.write.call)
    }

    /// Every call, as it now stands.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.values().map(|tracked| &tracked.write.call)
    }

    /// The run, as it now stands.
    pub fn run(&self) -> Option<&Run> {
        self.run.as_ref()
    }

    /// See [`Transaction::read_history`].
    pub fn history(&self) -> Option<&HistoryView> {
        self.history.as_ref()
    }

    /// Takes in a call, which may be one that is not stored yet.
    pub fn add(&mut self, call: Call) {
        let tracked = Tracked {
            is_changed: false,
            is_relied_on: call.version > 0,
            write: Write {
                call,
                events: Vec::new(),
                announcements: Vec::new(),
                has_new_output: false,
                is_news_to_runs: false,
            },
        };
        self.calls.insert(tracked.write.call.id.clone(), tracked);
    }

    /// Notes each lapsed lease and expired approval. Only a fresh snapshot can tell of those.
    pub fn catch_up(&mut self) {
        self.catch_up_but("");
    }

    /// As [`Transaction::catch_up`], for the holder of the call `own`, who may still renew its lease.
    pub fn catch_up_but(&mut self, own: &str) {
        let overdue = self
            .calls()
            .filter(|call| call.id != own && call.is_overdue(self.now));
        let ids: Vec<_> = overdue.map(|call| call.id.clone()).collect();
        for id in ids {
            self.offer(&id, Input::Timeout);
        }
    }

    /// Takes a call through [`decide`].
    pub fn apply(&mut self, id: &str, input: Input) -> Result<(), WrongState> {
        let Some(tracked) = self.calls.get_mut(id) else {
            return Err(WrongState("The call is no longer in the ledger.".into()));
        };
        let before = &tracked.write.call;
        let mut transition = decide(before, input, self.now)?;
        if !transition.changes(before) {
            return Ok(());
        }
        let write = &mut tracked.write;
        write.is_news_to_runs |= transition.has_new_output
            || transition.call.status() != write.call.status()
            || transition.call.status_for_rules() != write.call.status_for_rules();
        write.has_new_output |= transition.has_new_output;
        write.events.append(&mut transition.events);
        write.announcements.append(&mut transition.announcements);
        let before = std::mem::replace(&mut write.call, transition.call);
        self.rewrite(id);
        self.settle_holdings(&before);
        self.tell_tied_calls(&before);
        Ok(())
    }

    /// As [`Transaction::apply`], for an input that is not a person's and so is never refused.
    pub fn offer(&mut self, id: &str, input: Input) {
        self.apply(id, input).unwrap_or_default();
    }

    /// Writes a call even if it is unchanged, so that no commit which saw it before can land.
    pub fn rewrite(&mut self, id: &str) {
        if let Some(tracked) = self.calls.get_mut(id)
            && !tracked.is_changed
            && !tracked.write.call.is_damaged()
        {
            tracked.is_changed = true;
            tracked.write.call.version += 1;
            tracked.write.call.updated_at = self.now;
        }
    }

    /// Lets a call be found under `name`.
    pub fn bind(&mut self, name: Digest, id: &str) {
        let binding = (name, id.to_owned());
        self.commit.unbind.retain(|unbound| *unbound != binding);
        if !self.bindings.contains(&binding) {
            self.commit.bind.push(binding.clone());
            self.bindings.push(binding);
        }
    }

    /// The reverse of [`Transaction::bind`].
    pub fn unbind(&mut self, name: Digest, id: &str) {
        let binding = (name, id.to_owned());
        self.bindings.retain(|bound| *bound != binding);
        self.commit.bind.retain(|bound| *bound != binding);
        self.commit.unbind.push(binding);
    }

    /// What is to be written.
    pub fn into_commit(mut self) -> Commit {
        for (id, tracked) in self.calls {
            if tracked.is_changed {
                self.commit.writes.push(tracked.write);
            } else if tracked.is_relied_on {
                let version = tracked.write.call.version;
                self.commit.expected_calls.push((id, version));
            }
        }
        self.commit
    }

    /// The calls that are bound to any of `names`, newest first.
    pub(crate) fn holders(&self, names: &[Digest]) -> Vec<&Call> {
        let is_bound = |call: &&Call| {
            let mut bindings = self.bindings.iter();
            bindings.any(|(name, id)| *id == call.id && names.contains(name))
        };
        let mut calls: Vec<_> = self.calls().filter(is_bound).collect();
        calls.reverse();
        calls.sort_by_key(|call| Reverse(call.intent().at));
        calls
    }

    /// Lets the call `id` hold `name`, or come to, in any state. The decision is the same.
    pub(crate) fn disregard(&mut self, name: Digest, id: &str) {
        if let Some(tracked) = self.calls.get_mut(id) {
            tracked.is_relied_on = false;
        }
        for (expected, ids) in &mut self.commit.expected_names {
            if *expected == name {
                ids.push(id.into());
            }
        }
    }

    pub(crate) fn join(&mut self, id: &str, event: Event) {
        let call = id.into();
        self.commit.joins.push(Join { call, event });
    }

    pub(crate) fn spend(&mut self, spend: Spend) {
        self.commit.spends.push(spend);
    }

    pub(crate) fn expect_room(&mut self, ceilings: Vec<Ceiling>) {
        self.commit.ceilings = ceilings;
    }

    pub(crate) fn run_change(&mut self) -> Option<&mut RunChange> {
        self.commit.run.as_mut()
    }

    pub(crate) fn expected_run(&mut self) -> Option<&mut ExpectedRun> {
        self.run_change()?.expected.as_mut()
    }

    /// Leaves the run for a new one of its series, which has no calls.
    pub(crate) fn begin_run(&mut self, run: Run) {
        if let Some(change) = self.run_change() {
            change.id.clone_from(&run.id);
        }
        if let Some(expected) = self.expected_run() {
            expected.history = None;
        }
        self.history = self.history.take().map(|_| HistoryView::default());
        self.run = Some(run);
    }

    pub(crate) fn change_run(&mut self, change: impl FnOnce(&mut RunState)) {
        if let (Some(run), Some(run_change)) = (&mut self.run, &mut self.commit.run) {
            change(&mut run.state);
            run_change.state = Some(run.state.clone());
        }
    }

    /// Makes a call part of the run. It must come after the call's last change.
    pub(crate) fn add_to_run(&mut self, id: &str) {
        let member = self.call(id).map(Member::of);
        if let Some(change) = self.run_change() {
            change.member = member;
        }
    }

    /// Has the store's sums and names follow what the call now holds. No transition need know of them.
    fn settle_holdings(&mut self, before: &Call) {
        let Some(tracked) = self.calls.get(&before.id) else {
            return;
        };
        let after = &tracked.write.call;
        if before.reserved() != after.reserved() {
            let charges = &mut self.commit.charges;
            charges.extend(before.reserved().iter().map(Reservation::refund));
            charges.extend(after.reserved().iter().map(Reservation::charge));
        }
        match (before.resource(), after.resource()) {
            (None, Some(name)) => self.bind(name, &before.id),
            (Some(name), None) => self.unbind(name, &before.id),
            _ => {}
        }
    }

    /// A call's status follows that of its compensation, and a success frees what it releases.
    fn tell_tied_calls(&mut self, before: &Call) {
        let Some(call) = self.call(&before.id) else {
            return;
        };
        let has_succeeded = call.status() == Status::Succeeded;
        let mut freed = Vec::new();
        if has_succeeded && !matches!(before.status(), Status::Succeeded | Status::RolledBack) {
            freed.clone_from(&call.progress.frees);
        }
        if let Some(original) = call.progress.compensates.clone() {
            let id = before.id.clone();
            self.offer(&original, Input::Compensation { id, has_succeeded });
        }
        for other in freed {
            self.offer(&other, Input::FreedBy(before.id.clone()));
        }
    }
}
