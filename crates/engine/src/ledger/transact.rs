//! Decide, commit, and decide again if the ledger has changed meanwhile.
//!
//! The first try goes on a belief, and so takes one round trip. The second loads. Later ones wait
//! for this process's other transactions on the same thing, and then load.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_ledger::{
    Call, Commit, CommitError, Committed, HistoryView, MemberQuery, Millis, Query, Run, RunKey,
    Snapshot, StoreError, Transaction,
};
use tokio::time::{Instant, timeout_at};

use super::handle::{Ledger, STORE_PATIENCE};
use super::locks::Lock;
use super::runs::RunCopy;
use super::scope::{HistoryScope, Scope};
use crate::blocking;

const MOST_TRIES: u32 = 100;
const CONTENDED: &str = "too many calls are changing the same records";

/// More calls than this are taken in on the blocking pool.
const MANY_CALLS: usize = 200;

/// Shows that a commit is on disk. Only this file makes one.
#[derive(Clone, Copy)]
pub(crate) struct Receipt {
    /// When the commit was asked for, by this process's two clocks.
    pub asked: Instant,
    pub asked_at: Millis,
    /// By the store's clock.
    pub committed_at: Millis,
    _proof: (),
}

pub(crate) struct Done<T> {
    pub value: T,
    /// `None` if there was nothing to write.
    pub receipt: Option<Receipt>,
}

/// The tries of one transaction.
pub(crate) struct Tries<'a> {
    ledger: &'a Ledger,
    scope: Scope,
    loads: u32,
    deadline: Instant,
    lock: Option<Lock<'a>>,
    /// The run of the present try, and the copy that it was judged on.
    run: Option<(Run, RunCopy)>,
}

impl Ledger {
    /// Runs `decide` until its changes are committed. It must do nothing but change the transaction.
    pub async fn transact<T>(
        &self,
        scope: Scope,
        mut decide: impl FnMut(&mut Transaction) -> T,
    ) -> Result<Done<T>, CommitError> {
        let mut tries = self.tries(scope);
        loop {
            let mut transaction = tries.begin().await?;
            let value = decide(&mut transaction);
            match tries.commit(transaction).await {
                Err(CommitError::Conflict) => {}
                ended => return ended.map(|receipt| Done { value, receipt }),
            }
        }
    }

    /// For a caller that has more to do between tries than [`Ledger::transact`] allows.
    pub fn tries(&self, scope: Scope) -> Tries<'_> {
        Tries {
            ledger: self,
            scope,
            loads: 0,
            deadline: Instant::now() + STORE_PATIENCE,
            lock: None,
            run: None,
        }
    }
}

impl Tries<'_> {
    pub async fn begin(&mut self) -> Result<Box<Transaction>, CommitError> {
        // Calls whose rules read one run would only spoil each other's tries.
        let must_queue =
            self.scope.history_read().is_some() && self.ledger.locks.is_taken(self.lock_key());
        if let Some(calls) = self.scope.belief.take()
            && !must_queue
            && let Some(transaction) = self.on_belief(calls)
        {
            return Ok(transaction);
        }
        self.on_load(must_queue)
            .await
            .map_err(|error| CommitError::NotCommitted(error.0))
    }

    /// After a [`CommitError::Conflict`], begin again.
    pub async fn commit(
        &mut self,
        transaction: Box<Transaction>,
    ) -> Result<Option<Receipt>, CommitError> {
        let mut calls = Vec::new();
        if self.scope.history.is_some() {
            calls.extend(transaction.calls().cloned());
        }
        let commit = Arc::new(transaction.into_commit());
        if commit.is_empty() {
            // No store has confirmed a belief that led to nothing.
            return if self.loads > 0 {
                Ok(None)
            } else {
                Err(CommitError::Conflict)
            };
        }
        let asked = Instant::now();
        let asked_at = self.ledger.clock.now();
        let committed = self.ledger.commit(commit.clone()).await?;
        self.remember(&commit, &committed, &calls);
        Ok(Some(Receipt {
            asked,
            asked_at,
            committed_at: committed.now,
            _proof: (),
        }))
    }

    /// `None` if the run's history has calls that may have timed out.
    fn on_belief(&mut self, calls: Vec<Call>) -> Option<Box<Transaction>> {
        let mut snapshot = Snapshot::empty(self.ledger.now());
        snapshot.calls = calls;
        let Some(key) = &self.scope.query.run else {
            return Some(self.transaction(snapshot, None, None));
        };
        let copy = self
            .kept_copy(key)
            .unwrap_or_else(|| RunCopy::new(key.first_run(snapshot.now)));
        snapshot.run = Some(copy.lock().run.clone());
        let history = self.view(&copy, snapshot.now).ok()?;
        Some(self.transaction(snapshot, Some(copy), history))
    }

    /// Boxed, since noting a timeout in a run's history is itself a transaction.
    fn on_load(&mut self, must_queue: bool) -> BoxFuture<'_, Result<Box<Transaction>, StoreError>> {
        async move {
            if self.lock.is_none() && (must_queue || self.loads > 0) {
                let lock = timeout_at(self.deadline, self.ledger.locks.take(self.lock_key())).await;
                self.lock = Some(lock.map_err(|_| StoreError(CONTENDED.into()))?);
            }
            loop {
                // A slow store must not keep a transaction from its first load.
                if self.loads >= MOST_TRIES || (self.loads > 0 && Instant::now() >= self.deadline) {
                    return Err(StoreError(CONTENDED.into()));
                }
                self.loads += 1;
                if let Some(mut transaction) = self.load().await? {
                    if !self.scope.is_by_holder {
                        transaction.catch_up();
                    }
                    return Ok(transaction);
                }
            }
        }
        .boxed()
    }

    /// `None` if it has learnt that it must load again.
    async fn load(&mut self) -> Result<Option<Box<Transaction>>, StoreError> {
        let key = self.scope.query.run.clone();
        let kept = key.as_ref().and_then(|key| self.kept_copy(key));
        let members = self
            .scope
            .history_read()
            .map(|history| changed_members(history, kept.as_ref()));
        let since = members.as_ref().map_or(0, |members| members.since);
        let mut snapshot = self
            .ledger
            .load(Query {
                members,
                ..self.scope.query.clone()
            })
            .await?;
        if self.ask_for_tied_calls(&snapshot) {
            return Ok(None);
        }
        let Some(key) = key else {
            return Ok(Some(self.transaction(snapshot, None, None)));
        };

        let run = snapshot
            .run
            .get_or_insert_with(|| key.first_run(snapshot.now));
        let copy = match kept {
            Some(copy) if copy.lock().run.id == run.id && run.revision >= since => copy,
            _ if since > 0 => {
                self.ledger.runs.forget(&key);
                return Ok(None);
            }
            _ => RunCopy::new(run.clone()),
        };
        copy.lock().run = run.clone();
        if let Some(history) = self.scope.history_read() {
            let changed = &snapshot.members;
            blocking::run(changed.len() > MANY_CALLS, || {
                copy.lock()
                    .history(&history.kept)
                    .catch_up(changed, run.revision);
            });
        }
        self.ledger.runs.put(&key, &copy);

        match self.view(&copy, snapshot.now) {
            Ok(history) => Ok(Some(self.transaction(snapshot, Some(copy), history))),
            Err(overdue) => self.note_timeouts(&copy, &overdue).await.map(|()| None),
        }
    }

    /// See [`Call::tied_calls`]. Says whether the query has grown.
    fn ask_for_tied_calls(&mut self, snapshot: &Snapshot) -> bool {
        let asked = &mut self.scope.query.calls;
        let before = asked.len();
        for call in &snapshot.calls {
            for tied in call.tied_calls() {
                if asked.contains(&call.id) && !asked.contains(tied) {
                    asked.push(tied.clone());
                }
            }
        }
        asked.len() > before
    }

    async fn note_timeouts(&self, copy: &RunCopy, overdue: &[String]) -> Result<(), StoreError> {
        let refreshed = self.ledger.refresh(overdue).await?;
        if let Some(history) = &mut copy.lock().history {
            for id in overdue {
                match refreshed.iter().find(|call| call.id == *id) {
                    Some(call) => history.update(call),
                    None => history.stop_waiting_for(id),
                }
            }
        }
        Ok(())
    }

    /// Fails with the calls of the history that are overdue.
    fn view(&self, copy: &RunCopy, now: Millis) -> Result<Option<HistoryView>, Vec<String>> {
        let Some(scope) = self.scope.history_read() else {
            return Ok(None);
        };
        let mut known = copy.lock();
        let history = known.history(&scope.kept);
        match history.overdue(now) {
            overdue if overdue.is_empty() => Ok(Some(history.view(scope.calls_read()))),
            overdue => Err(overdue),
        }
    }

    fn transaction(
        &mut self,
        snapshot: Snapshot,
        copy: Option<RunCopy>,
        history: Option<HistoryView>,
    ) -> Box<Transaction> {
        self.run = snapshot.run.clone().zip(copy);
        let mut transaction = Box::new(Transaction::new(&self.scope.query, snapshot));
        if let Some(history) = history {
            transaction.read_history(history);
        }
        transaction
    }

    /// Tells waiters and the run's copy what was committed. `calls` are the transaction's.
    fn remember(&mut self, commit: &Commit, committed: &Committed, calls: &[Call]) {
        for write in &commit.writes {
            self.ledger.learn(&write.call);
            if !write.announcements.is_empty() {
                self.ledger.feed_has_grown.notify_waiters();
            }
        }
        let (Some(change), Some((mut run, mut copy))) = (&commit.run, self.run.take()) else {
            return;
        };
        if run.id != change.id {
            run = change.key.new_run(change.id.clone(), committed.now);
            copy = RunCopy::new(run.clone());
        }
        change.apply_to(&mut run, committed.now);
        // Any other is as a run is believed to be when nothing is kept of it.
        let is_worth_keeping =
            self.scope.history.is_some() || change.key.is_series || run.version > 0;

        let mut known = copy.lock();
        known.update_run(run);
        known.confirm(change, committed);
        if let (Some(history), Some(member)) = (&self.scope.history, &change.member)
            && let Some(call) = calls.iter().find(|call| call.id == member.id)
        {
            known.history(&history.kept).add(call);
        }
        drop(known);
        if is_worth_keeping {
            self.ledger.runs.put(&change.key, &copy);
        }
    }

    fn kept_copy(&self, key: &RunKey) -> Option<RunCopy> {
        let copy = self.ledger.runs.get(key, self.ledger.run_age())?;
        let history = self.scope.history.as_ref();
        history
            .is_none_or(|history| copy.serves(&history.kept))
            .then_some(copy)
    }

    fn lock_key(&self) -> u64 {
        let query = &self.scope.query;
        match (&query.run, query.names.first()) {
            (Some(run), None) => self.ledger.locks.key(run.family()),
            (Some(run), _) if self.scope.history_read().is_some() => {
                self.ledger.locks.key(run.family())
            }
            (_, Some(name)) => self.ledger.locks.key(name),
            (None, None) => self.ledger.locks.key(&query.calls),
        }
    }
}

/// Asks for what has changed since `copy` was whole.
fn changed_members(history: &HistoryScope, copy: Option<&RunCopy>) -> MemberQuery {
    MemberQuery {
        since: copy.map_or(0, |copy| copy.lock().history(&history.kept).revision()),
        tools: history.kept.tools.clone().map(Vec::from_iter),
        with_outputs: history.kept.results,
    }
}
