//! The ledger in one SQLite file, which any number of processes may share.

mod blocks;
mod commit;
mod contracts;
mod entries;
mod error;
mod feed;
mod list;
mod migrate;
mod names;
mod open;
mod prune;
mod read;
mod readers;
mod runs;
mod sums;
mod writer;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use interlock_contract::Digest;
use interlock_ledger::{
    Clock, Commit, CommitError, Committed, Counts, Due, DueKind, Entry, EntryKind, Event, FeedItem,
    FeedQuery, Filter, KeptContract, Millis, Query, Record, Snapshot, Store, StoreError,
};

pub use self::open::OpenError;
use self::readers::Readers;
use self::writer::Writer;
use crate::record::{CallRow, CommitRows, RunRow};
use crate::retention::time_before;

/// A ledger in an SQLite file.
pub struct SqliteStore {
    writer: Writer,
    /// For what calls wait for.
    readers: Readers,
    /// For what can take long, so that it holds up no call.
    slow_readers: Readers,
    clock: Arc<dyn Clock>,
}

impl SqliteStore {
    /// Creates the file and its folder if need be, and brings its tables up to date.
    pub fn open(path: &Path, clock: Arc<dyn Clock>) -> Result<Self, OpenError> {
        let writer = Writer::start(open::for_writing(path)?, path, clock.clone())
            .map_err(|error| OpenError::io(path, &error))?;
        Ok(SqliteStore {
            writer,
            readers: Readers::new(path, 3),
            slow_readers: Readers::new(path, 2),
            clock,
        })
    }
}

#[async_trait]
impl Store for SqliteStore {
    fn now(&self) -> Millis {
        self.clock.now()
    }

    async fn load(&self, query: Query) -> Result<Snapshot, StoreError> {
        let now = self.now();
        self.readers
            .read(move |file, names| read::load(file, names, &query, now))
            .await
    }

    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed, CommitError> {
        let rows = CommitRows::of(&commit).map_err(|error| CommitError::NotCommitted(error.0))?;
        let written = self
            .writer
            .write(move |file, names, now| commit::commit(file, names, &commit, rows, now));
        written.await?
    }

    async fn append(&self, records: Arc<[Record]>) -> Result<(), StoreError> {
        let mut rows = Vec::with_capacity(records.len());
        for record in records.iter() {
            rows.push((
                CallRow::of(&record.write)?,
                RunRow::of(record.run.as_ref())?,
            ));
        }
        let written = self.writer.write(move |file, _, now| {
            let mut each = records.iter().zip(rows);
            each.try_for_each(|(record, (call, run))| commit::append(file, record, call, &run, now))
        });
        Ok(written.await?)
    }

    async fn list(&self, filter: Filter) -> Result<Snapshot, StoreError> {
        let mut snapshot = Snapshot::empty(self.now());
        snapshot.calls = self
            .slow_readers
            .read(move |file, _| list::list(file, &filter))
            .await?;
        Ok(snapshot)
    }

    async fn stories(&self, ids: Vec<String>) -> Result<Vec<Vec<Event>>, StoreError> {
        let stories = self
            .slow_readers
            .read(move |file, _| ids.iter().map(|id| read::story(file, id)).collect());
        stories.await
    }

    async fn run_story(&self, run: Digest) -> Result<Vec<Event>, StoreError> {
        self.slow_readers
            .read(move |file, _| runs::story(file, &run))
            .await
    }

    async fn feed(&self, query: FeedQuery) -> Result<Vec<FeedItem>, StoreError> {
        self.readers
            .read(move |file, _| feed::read(file, query))
            .await
    }

    async fn run_subjects(
        &self,
        tenant: &str,
        id: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        let tenant = tenant.to_owned();
        let id = id.to_owned();
        self.readers
            .read(move |file, _| runs::subjects(file, &tenant, &id, limit))
            .await
    }

    async fn versions(&self, ids: Vec<String>) -> Result<Vec<(String, i64)>, StoreError> {
        self.readers
            .read(move |file, _| read::versions(file, ids))
            .await
    }

    async fn due(&self, kinds: Vec<DueKind>, limit: usize) -> Result<Vec<Due>, StoreError> {
        let now = self.now();
        self.readers
            .read(move |file, _| read::due(file, &kinds, now, limit))
            .await
    }

    async fn set_aside(&self, id: &str, version: i64, again_at: Millis) -> Result<(), StoreError> {
        let id = id.to_owned();
        let written = self
            .writer
            .write(move |file, _, _| commit::set_aside(file, &id, version, again_at));
        Ok(written.await?)
    }

    async fn counts(&self, tenants: Option<Vec<String>>) -> Result<Counts, StoreError> {
        self.readers
            .read(move |file, _| read::counts(file, tenants.as_deref()))
            .await
    }

    async fn put_entry(&self, entry: Entry) -> Result<(), StoreError> {
        Ok(self
            .writer
            .write(move |file, _, now| entries::put(file, &entry, now))
            .await?)
    }

    async fn entries(
        &self,
        kind: EntryKind,
        key: Option<String>,
    ) -> Result<Vec<Entry>, StoreError> {
        let now = self.now();
        self.readers
            .read(move |file, _| entries::find(file, kind, key, now))
            .await
    }

    async fn keep_contracts(&self, kept: Vec<KeptContract>) -> Result<(), StoreError> {
        Ok(self
            .writer
            .write(move |file, _, _| contracts::keep(file, &kept))
            .await?)
    }

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError> {
        let digest = digest.to_owned();
        self.readers
            .read(move |file, _| contracts::find(file, &digest))
            .await
    }

    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError> {
        let now = self.now();
        let cutoff = time_before(now, age);
        let search = self
            .slow_readers
            .read(move |file, _| prune::search(file, cutoff, now, limit));
        let old = search.await?;
        if old.is_empty() {
            return Ok(0);
        }
        Ok(self
            .writer
            .write(move |file, names, now| old.delete(file, names, now))
            .await?)
    }
}
