//! A store behind a link on which a test can inject faults.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use interlock_contract::Digest;
use interlock_ledger::{
    Commit, CommitError, Committed, Counts, Due, DueKind, Entry, EntryKind, Event, FeedItem,
    FeedQuery, Filter, KeptContract, Millis, Query, Record, Snapshot, Store, StoreError,
};

#[async_trait]
pub trait Interceptor: Send + Sync + 'static {
    fn store(&self) -> &Arc<dyn Store>;

    /// Runs anything but a commit. `name` is the method's.
    async fn run<T: Send>(
        &self,
        name: &'static str,
        operation: BoxFuture<'_, Result<T, StoreError>>,
    ) -> Result<T, StoreError>;

    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed, CommitError>;

    fn now(&self) -> Millis {
        self.store().now()
    }

    /// May change what a load has found.
    fn loaded(&self, _snapshot: &mut Snapshot) {}

    /// False spares the store a sweep that would find nothing.
    fn may_have_due_calls(&self, _kinds: &[DueKind]) -> bool {
        true
    }
}

pub struct Intercepted<I>(pub Arc<I>);

#[async_trait]
impl<I: Interceptor> Store for Intercepted<I> {
    fn now(&self) -> Millis {
        self.0.now()
    }

    async fn load(&self, query: Query) -> Result<Snapshot, StoreError> {
        let mut snapshot = self.0.run("load", self.0.store().load(query)).await?;
        self.0.loaded(&mut snapshot);
        Ok(snapshot)
    }

    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed, CommitError> {
        self.0.commit(commit).await
    }

    async fn append(&self, records: Arc<[Record]>) -> Result<(), StoreError> {
        self.0.run("append", self.0.store().append(records)).await
    }

    async fn list(&self, filter: Filter) -> Result<Snapshot, StoreError> {
        self.0.run("list", self.0.store().list(filter)).await
    }

    async fn stories(&self, ids: Vec<String>) -> Result<Vec<Vec<Event>>, StoreError> {
        self.0.run("stories", self.0.store().stories(ids)).await
    }

    async fn run_story(&self, run: Digest) -> Result<Vec<Event>, StoreError> {
        self.0.run("run_story", self.0.store().run_story(run)).await
    }

    async fn feed(&self, query: FeedQuery) -> Result<Vec<FeedItem>, StoreError> {
        self.0.run("feed", self.0.store().feed(query)).await
    }

    async fn run_subjects(
        &self,
        tenant: &str,
        id: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        self.0
            .run(
                "run_subjects",
                self.0.store().run_subjects(tenant, id, limit),
            )
            .await
    }

    async fn versions(&self, ids: Vec<String>) -> Result<Vec<(String, i64)>, StoreError> {
        self.0.run("versions", self.0.store().versions(ids)).await
    }

    async fn due(&self, kinds: Vec<DueKind>, limit: usize) -> Result<Vec<Due>, StoreError> {
        if !self.0.may_have_due_calls(&kinds) {
            return Ok(Vec::new());
        }
        self.0.run("due", self.0.store().due(kinds, limit)).await
    }

    async fn set_aside(&self, id: &str, version: i64, again_at: Millis) -> Result<(), StoreError> {
        self.0
            .run("set_aside", self.0.store().set_aside(id, version, again_at))
            .await
    }

    async fn counts(&self, tenants: Option<Vec<String>>) -> Result<Counts, StoreError> {
        self.0.run("counts", self.0.store().counts(tenants)).await
    }

    async fn put_entry(&self, entry: Entry) -> Result<(), StoreError> {
        self.0
            .run("put_entry", self.0.store().put_entry(entry))
            .await
    }

    async fn entries(
        &self,
        kind: EntryKind,
        key: Option<String>,
    ) -> Result<Vec<Entry>, StoreError> {
        self.0
            .run("entries", self.0.store().entries(kind, key))
            .await
    }

    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError> {
        self.0
            .run("keep_contracts", self.0.store().keep_contracts(contracts))
            .await
    }

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError> {
        self.0
            .run("contract", self.0.store().contract(digest))
            .await
    }

    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError> {
        self.0.run("prune", self.0.store().prune(age, limit)).await
    }
}
