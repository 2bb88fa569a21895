//! What the ledger asks of a database. A store holds no policy.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use interlock_contract::Digest;
use interlock_json::RawJson;

use crate::call::{Call, Work};
use crate::commit::{Commit, CommitError, Committed, Record};
use crate::entry::{Entry, EntryKind};
use crate::event::Event;
use crate::feed::{FeedItem, FeedQuery};
use crate::run::{Run, RunKey};
use crate::search::Term;
use crate::state::Status;
use crate::time::Millis;

/// Where a ledger is kept. Any number of processes may share one.
///
/// A call whose record cannot be decoded is no error: it comes back as [`Call::damaged`].
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// The store's time, as well as it can be told without asking.
    fn now(&self) -> Millis;

    /// Reads what `query` names, as it stood at one moment. It takes no lock.
    async fn load(&self, query: Query) -> Result<Snapshot, StoreError>;

    /// Checks what `commit` expects and writes it durably, as one step.
    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed, CommitError>;

    /// Adds calls that are already over. One that is there already is passed over.
    async fn append(&self, records: Arc<[Record]>) -> Result<(), StoreError>;

    /// The calls that match, in [`Snapshot::calls`]. It may add some that only share
    /// [`Filter::terms`].
    async fn list(&self, filter: Filter) -> Result<Snapshot, StoreError>;

    /// The events of each call, oldest first. Of those after its first commit, it gives the newest
    /// [`LONGEST_STORY`] joins and as many others.
    async fn stories(&self, ids: Vec<String>) -> Result<Vec<Vec<Event>>, StoreError>;

    /// The newest [`LONGEST_STORY`] events of the run with this [`Run::name`], oldest first.
    async fn run_story(&self, run: Digest) -> Result<Vec<Event>, StoreError>;

    /// A part of the feed, oldest first. A pruned call takes its entries with it.
    async fn feed(&self, query: FeedQuery) -> Result<Vec<FeedItem>, StoreError>;

    /// The subjects of `tenant` that have a run with this id, at most `limit` of them.
    async fn run_subjects(
        &self,
        tenant: &str,
        id: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError>;

    /// The version of each of these calls that is there.
    async fn versions(&self, ids: Vec<String>) -> Result<Vec<(String, i64)>, StoreError>;

    /// Up to `limit` calls of each kind whose time has come. Tenants and tools take turns in that,
    /// each with its oldest first.
    async fn due(&self, kinds: Vec<DueKind>, limit: usize) -> Result<Vec<Due>, StoreError>;

    /// Marks a damaged call, if it still has this version. It is then listed as unknown, is never
    /// pruned, and is due for a [`DueKind::Timeout`] at `again_at`. A write takes the mark off.
    async fn set_aside(&self, id: &str, version: i64, again_at: Millis) -> Result<(), StoreError>;

    /// How many calls of these tenants need attention. `None` is all tenants.
    async fn counts(&self, tenants: Option<Vec<String>>) -> Result<Counts, StoreError>;

    /// Writes an entry durably, over any that has its key, and deletes those that have expired.
    async fn put_entry(&self, entry: Entry) -> Result<(), StoreError>;

    /// The entries of a kind that have not expired, or the one with `key`: at most
    /// [`MOST_ENTRIES`], from the highest key down.
    async fn entries(&self, kind: EntryKind, key: Option<String>)
    -> Result<Vec<Entry>, StoreError>;

    /// Waits for word that a call has changed which others may wait for. Word may never come, so
    /// it only shortens the pauses of polling.
    async fn hint(&self) -> Hint {
        std::future::pending().await
    }

    /// Keeps contracts for good. One that is there already is passed over.
    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError>;

    /// The contract with this digest.
    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError>;

    /// Deletes at most `limit` calls that have not changed for `age` and are past
    /// [`Call::kept_until`], at most as many such runs that have no call left, and expired meters and sums.
    /// Runs may be left while there are `limit` calls to delete. Gives the number of calls and runs.
    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError>;
}

/// Bounds what one story takes in memory. The store keeps all of it.
pub const LONGEST_STORY: usize = 5000;

/// Bounds what [`Store::entries`] gives.
pub const MOST_ENTRIES: usize = 2000;

/// Why a store could not do as it was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

/// What a decision needs to see.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Calls by id.
    pub calls: Vec<String>,
    /// Every call that is bound to one of these.
    pub names: Vec<Digest>,
    /// A run.
    pub run: Option<RunKey>,
    /// Some of that run's calls.
    pub members: Option<MemberQuery>,
}

/// The calls of a run that have changed since a revision.
#[derive(Clone, Debug, Default)]
pub struct MemberQuery {
    /// A revision of the run. All calls have changed since 0.
    pub since: i64,
    /// The tools of interest, beside every orchestration tool. `None` is all.
    pub tools: Option<Vec<String>>,
    /// Outputs can be large, and are left out unless they are asked for.
    pub with_outputs: bool,
}

/// A part of the ledger.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// By the store's clock, read before the rest: a renewed lease never looks lapsed.
    pub now: Millis,
    /// Each once. Those that were loaded come in the order of their recording.
    pub calls: Vec<Call>,
    /// Each name that was asked for, with each call that is bound to it.
    pub bindings: Vec<(Digest, String)>,
    /// The run, if it is there.
    pub run: Option<Run>,
    /// Its calls, in the order of their recording.
    pub members: Vec<Call>,
}

/// Calls that match every field that is set.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// The call's id.
    pub id: Option<String>,
    /// Its tenant.
    pub tenant: Option<String>,
    /// One of these is its tenant.
    pub tenants: Option<Vec<String>>,
    /// The agent that first asked for it.
    pub agent: Option<String>,
    /// A value in its arguments.
    pub value: Option<String>,
    /// It was first asked for at this time or later.
    pub since: Option<Millis>,
    /// It was first asked for before this time.
    pub until: Option<Millis>,
    /// The subject that first asked for it.
    pub subject: Option<String>,
    /// Its tool.
    pub tool: Option<String>,
    /// The id of a run in which it was made or sent again.
    pub run: Option<String>,
    /// How it stands.
    pub status: Option<Status>,
    /// Only calls that an observed rule would have stopped.
    pub observed: bool,
    /// Only calls that have not settled.
    pub unsettled: bool,
    /// Only calls that wait for a decision, or are unknown and unsettled.
    pub undecided: bool,
    /// The oldest come first. Otherwise the newest do.
    pub oldest_first: bool,
    /// Only writes that were not refused.
    pub admitted_writes: bool,
    /// Only calls recorded after the one with this id.
    pub after: Option<String>,
    /// Only calls recorded before the one with this id.
    pub before: Option<String>,
    /// The most to give.
    pub limit: usize,
    /// Outputs can be large, and are left out unless they are asked for.
    pub with_output: bool,
}

/// What a call can be due for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DueKind {
    /// See [`Call::times_out_at`].
    Timeout,
    /// See [`Call::work`].
    Work(Work),
}

/// A call whose time has come. It has enough to choose by, without decoding the call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Due {
    /// What for.
    pub kind: DueKind,
    /// The call's id.
    pub id: String,
    /// Its tenant.
    pub tenant: String,
    /// Its tool.
    pub tool: String,
    /// Since when.
    pub since: Millis,
    /// See [`Store::set_aside`].
    pub is_set_aside: bool,
}

/// How many calls need attention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// They wait for approval, or for their send.
    pub pending: u64,
    /// Those of `pending` that have their approval.
    pub approved: u64,
    /// They may have run, and have not settled.
    pub unknown: u64,
    /// They are set aside. They count as unknown too.
    pub damaged: u64,
}

/// Word that a call has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    /// The call's id.
    pub call: String,
    /// It now waits for a gateway to send it.
    pub is_work: bool,
}

/// A contract's text, as it was when a call ran under it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptContract {
    /// See [`crate::Terms::digest`].
    pub digest: String,
    /// The tool's name.
    pub tool: String,
    /// The tool's entry in the catalog.
    pub text: RawJson,
}

impl From<CommitError> for StoreError {
    fn from(error: CommitError) -> Self {
        StoreError(error.to_string())
    }
}

impl Query {
    /// These calls alone.
    pub fn calls(ids: impl IntoIterator<Item = String>) -> Self {
        Query {
            calls: ids.into_iter().collect(),
            ..Query::default()
        }
    }
}

impl Filter {
    /// What an index can find its calls by.
    pub fn terms(&self) -> Vec<Term> {
        let value = self.value.as_deref().map(Term::value);
        let subject = self.subject.as_deref().map(Term::subject);
        let agent = self.agent.as_deref().map(Term::agent);
        [value, self.observed.then(Term::observed), subject, agent]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl Snapshot {
    /// A snapshot with nothing in it.
    pub fn empty(now: Millis) -> Self {
        Snapshot {
            now,
            ..Snapshot::default()
        }
    }

    /// The call with this id.
    pub fn call(&self, id: &str) -> Option<&Call> {
        self.calls.iter().find(|call| call.id == id)
    }
}

impl DueKind {
    /// As stores spell it.
    pub fn name(self) -> &'static str {
        match self {
            DueKind::Timeout => "timeout",
            DueKind::Work(work) => work.name(),
        }
    }
}
