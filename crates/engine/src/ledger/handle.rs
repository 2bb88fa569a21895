//! A store, with what this process remembers of it.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use interlock_contract::Digest;
use interlock_ledger::{
    Call, Ceiling, Clock, Commit, CommitError, Committed, Millis, Query, Record, Snapshot, Spend,
    Store, StoreError,
};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::locks::Locks;
use super::runs::Runs;
use super::watchers::Watchers;

/// The longest that anyone waits for a store that neither answers nor fails.
pub(super) const STORE_PATIENCE: Duration = Duration::from_secs(5);
const SILENT: &str = "the store does not answer";

/// How long a damaged call is left before it is read again, in case it has been restored.
const DAMAGE_RECHECK_MS: Millis = 60_000;
const MOST_DAMAGED_REMEMBERED: usize = 10_000;

const LONGEST_RUN_AGE: Duration = Duration::from_secs(600);

/// Clones share it.
#[derive(Clone)]
pub(crate) struct Ledger(Arc<Shared>);

pub(crate) struct Shared {
    pub store: Arc<dyn Store>,
    /// Tells of this process's own additions.
    pub feed_has_grown: Notify,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) locks: Locks,
    pub(super) runs: Runs,
    pub(super) watchers: Watchers,
    retention_ms: AtomicU64,
    /// The ids of the damaged calls that this process has set aside.
    damaged: Mutex<HashSet<String>>,
}

impl Ledger {
    pub fn new(store: Arc<dyn Store>, clock: Arc<dyn Clock>) -> Self {
        Ledger(Arc::new(Shared {
            store,
            feed_has_grown: Notify::new(),
            clock,
            locks: Locks::default(),
            runs: Runs::default(),
            watchers: Watchers::default(),
            retention_ms: AtomicU64::new(u64::MAX),
            damaged: Mutex::default(),
        }))
    }

    /// By the store's clock.
    pub fn now(&self) -> Millis {
        self.store.now()
    }

    /// The calls that it gives may be overdue. A transaction notes that before anyone is told.
    pub async fn load(&self, query: Query) -> Result<Snapshot, StoreError> {
        let snapshot = patiently(self.store.load(query)).await?;
        for call in &snapshot.calls {
            self.learn(call);
        }
        self.set_damaged_aside(&snapshot.calls).await;
        self.set_damaged_aside(&snapshot.members).await;
        Ok(snapshot)
    }

    pub async fn append(&self, records: Arc<[Record]>) -> Result<(), StoreError> {
        patiently(self.store.append(records)).await
    }

    /// Waits for the calls of this process that wanted this resource first. Dropping what it gives
    /// lets the next one try.
    pub async fn queue_for(&self, resource: Digest) -> impl Sized {
        self.locks
            .take(self.locks.key(("resource", resource)))
            .await
    }

    /// Fails unless the store takes a write.
    pub async fn probe(&self) -> Result<(), CommitError> {
        let commit = Commit {
            spends: vec![Spend::probe()],
            ..Commit::default()
        };
        self.commit_alone(commit).await
    }

    /// For a commit that changes no call and no run.
    pub async fn commit_alone(&self, commit: Commit) -> Result<(), CommitError> {
        self.commit(Arc::new(commit)).await.map(drop)
    }

    /// Fails unless each sum is at or below its ceiling. Nothing is written.
    pub async fn check(&self, ceilings: Vec<Ceiling>) -> Result<(), CommitError> {
        if ceilings.is_empty() {
            return Ok(());
        }
        let commit = Commit {
            ceilings,
            ..Commit::default()
        };
        self.commit_alone(commit).await
    }

    /// Pruning tells no copy of a run that it has lost a call, so none is kept for longer.
    pub fn set_retention(&self, retention: Duration) {
        let retention = retention.as_millis().try_into().unwrap_or(u64::MAX);
        self.retention_ms.store(retention, Ordering::Relaxed);
    }

    pub fn forget_old_runs(&self) {
        self.runs.forget_older_than(self.run_age());
    }

    /// Has a damaged call set aside anew when it is next loaded.
    pub fn forget_damage(&self, id: &str) {
        self.damaged
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(id);
    }

    pub(super) fn run_age(&self) -> Duration {
        Duration::from_millis(self.retention_ms.load(Ordering::Relaxed)).min(LONGEST_RUN_AGE)
    }

    pub(super) async fn commit(&self, commit: Arc<Commit>) -> Result<Committed, CommitError> {
        match timeout(STORE_PATIENCE, self.store.commit(commit)).await {
            Ok(result) => result,
            Err(_) => Err(CommitError::Unknown(SILENT.into())),
        }
    }

    pub(super) fn learn(&self, call: &Call) {
        self.watchers.learn(call);
        self.runs.learn(call);
    }

    pub(super) async fn set_damaged_aside(&self, calls: &[Call]) {
        for call in calls.iter().filter(|call| call.is_damaged()) {
            if !self.note_damage(&call.id) {
                continue;
            }
            tracing::error!(
                "the record of call {} cannot be read; restore its row from a backup",
                call.id
            );
            let again_at = self.now() + DAMAGE_RECHECK_MS;
            if let Err(error) =
                patiently(self.store.set_aside(&call.id, call.version, again_at)).await
            {
                tracing::warn!("call {} could not be set aside: {error}", call.id);
                self.forget_damage(&call.id);
                return;
            }
        }
    }

    /// Says whether that is news.
    fn note_damage(&self, id: &str) -> bool {
        let mut damaged = self.damaged.lock().unwrap_or_else(PoisonError::into_inner);
        if damaged.len() >= MOST_DAMAGED_REMEMBERED {
            damaged.clear();
        }
        damaged.insert(id.into())
    }
}

impl Deref for Ledger {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

pub(crate) async fn patiently<T>(
    work: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    match timeout(STORE_PATIENCE, work).await {
        Ok(result) => result,
        Err(_) => Err(StoreError(SILENT.into())),
    }
}
