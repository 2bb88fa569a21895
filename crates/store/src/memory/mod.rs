//! A ledger that lasts as long as the process, for trials and tests. It needs no thread, so it works
//! on a paused clock.

mod tables;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use interlock_contract::Digest;
use interlock_ledger::{
    Clock, Commit, CommitError, Committed, Counts, Due, DueKind, Entry, EntryKind, Event, FeedItem,
    FeedQuery, Filter, KeptContract, LONGEST_STORY, MOST_ENTRIES, Millis, Query, Record, Snapshot,
    State, Status, Store, StoreError,
};

use self::tables::Tables;
use crate::check::check;
use crate::retention::time_before;

/// A ledger in memory.
pub struct MemoryStore {
    tables: Mutex<Tables>,
    clock: Arc<dyn Clock>,
}

impl MemoryStore {
    /// An empty ledger.
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        MemoryStore {
            tables: Mutex::default(),
            clock,
        }
    }

    /// Forgets every call and run. Rate limits and budgets keep what they have counted.
    pub fn forget_calls(&self) {
        self.tables().forget_calls();
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Store for MemoryStore {
    fn now(&self) -> Millis {
        self.clock.now()
    }

    async fn load(&self, query: Query) -> Result<Snapshot, StoreError> {
        let now = self.now();
        Ok(self.tables().load(&query, now))
    }

    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed, CommitError> {
        let mut tables = self.tables();
        let now = self.now();
        let Ok(checked) = check(&mut *tables, &commit, now);
        let checked = checked?;
        tables.meters.extend(checked.meters);
        tables.save(&commit, now);
        Ok(Committed {
            now,
            run_revision: checked.run_revision,
        })
    }

    async fn append(&self, records: Arc<[Record]>) -> Result<(), StoreError> {
        let mut tables = self.tables();
        for record in records.iter() {
            tables.append(record, self.now());
        }
        Ok(())
    }

    async fn list(&self, filter: Filter) -> Result<Snapshot, StoreError> {
        let mut snapshot = Snapshot::empty(self.now());
        snapshot.calls = self.tables().list(&filter);
        Ok(snapshot)
    }

    async fn stories(&self, ids: Vec<String>) -> Result<Vec<Vec<Event>>, StoreError> {
        let tables = self.tables();
        let story = |id: &String| tables.call(id).map(|kept| kept.story()).unwrap_or_default();
        Ok(ids.iter().map(story).collect())
    }

    async fn run_story(&self, run: Digest) -> Result<Vec<Event>, StoreError> {
        let tables = self.tables();
        let story = tables.run_story(run);
        Ok(story[story.len().saturating_sub(LONGEST_STORY)..].to_vec())
    }

    async fn feed(&self, query: FeedQuery) -> Result<Vec<FeedItem>, StoreError> {
        let feed = &self.tables().feed;
        let (start, limit) = match query {
            FeedQuery::After { cursor, limit } => {
                (feed.partition_point(|item| item.cursor <= cursor), limit)
            }
            FeedQuery::Last => (feed.len().saturating_sub(1), 1),
        };
        Ok(feed[start..].iter().take(limit).cloned().collect())
    }

    async fn run_subjects(
        &self,
        tenant: &str,
        id: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        let tables = self.tables();
        let runs = tables
            .runs()
            .filter(|run| run.tenant == tenant && run.id == id);
        Ok(runs.take(limit).map(|run| run.subject.clone()).collect())
    }

    async fn versions(&self, ids: Vec<String>) -> Result<Vec<(String, i64)>, StoreError> {
        let tables = self.tables();
        let with_version = |id: String| {
            let version = tables.call(&id)?.call.version;
            Some((id, version))
        };
        Ok(ids.into_iter().filter_map(with_version).collect())
    }

    async fn due(&self, kinds: Vec<DueKind>, limit: usize) -> Result<Vec<Due>, StoreError> {
        let tables = self.tables();
        let now = self.now();
        Ok(kinds
            .into_iter()
            .flat_map(|kind| tables.due(kind, now, limit))
            .collect())
    }

    /// Nothing is decoded here, so no call is ever damaged.
    async fn set_aside(&self, id: &str, _: i64, _: Millis) -> Result<(), StoreError> {
        Err(StoreError(format!(
            "the call {id} is in memory, and is not damaged"
        )))
    }

    async fn put_entry(&self, entry: Entry) -> Result<(), StoreError> {
        let entries = &mut self.tables().entries;
        entries.insert(entry.key.clone(), entry);
        entries.retain(|_, entry| entry.expires_at > self.now());
        Ok(())
    }

    async fn entries(
        &self,
        kind: EntryKind,
        key: Option<String>,
    ) -> Result<Vec<Entry>, StoreError> {
        let is_wanted = |entry: &&Entry| {
            let has_key = key.as_ref().is_none_or(|key| *key == entry.key);
            entry.kind == kind && has_key && entry.expires_at > self.now()
        };
        let entries = &self.tables().entries;
        Ok(entries
            .values()
            .rev()
            .filter(is_wanted)
            .take(MOST_ENTRIES)
            .cloned()
            .collect())
    }

    async fn counts(&self, tenants: Option<Vec<String>>) -> Result<Counts, StoreError> {
        let mut counts = Counts::default();
        for call in self.tables().open_calls().filter(|call| !call.is_settled()) {
            if tenants
                .as_ref()
                .is_some_and(|all| !all.contains(&call.first_intent.tenant))
            {
                continue;
            }
            counts.approved += u64::from(matches!(call.state(), State::Approved { .. }));
            counts.pending += u64::from(call.status() == Status::Pending);
            counts.unknown += u64::from(call.status() == Status::Unknown);
        }
        Ok(counts)
    }

    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError> {
        let mut tables = self.tables();
        for contract in contracts {
            tables.contracts.insert(contract.digest.clone(), contract);
        }
        Ok(())
    }

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError> {
        Ok(self.tables().contracts.get(digest).cloned())
    }

    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError> {
        let now = self.now();
        Ok(self.tables().prune(time_before(now, age), now, limit))
    }
}
