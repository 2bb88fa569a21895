//! What the ledger asks of a database. A store holds no policy.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use interlock_contract::Digest;
use interlock_json::RawJson;

use crate::{Call, Millis, Snapshot, Status};

#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Loads what `lookup` names, lets `decide` change it, and commits durably, as one step that no
    /// other process can come between.
    ///
    /// The work is queued by the call, not by the first poll, and a handle's transactions apply in
    /// that order. After an error the changes may or may not have been committed.
    fn transact(
        &self,
        lookup: Lookup,
        decide: Decide,
    ) -> BoxFuture<'static, Result<(), StoreError>>;

    /// Whether an error from [`Store::transact`] proves that nothing was committed.
    fn errors_undo(&self) -> bool {
        false
    }

    /// Adds calls that are already over. One that is there already is left as it is.
    async fn append(&self, calls: Arc<[Call]>) -> Result<(), StoreError>;

    async fn query(&self, filter: Filter) -> Result<Found, StoreError>;

    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError>;

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError>;

    /// Deletes at most `limit` calls, with their bindings, that have not changed for `age` and are past
    /// [`Call::kept_until`]; as many such runs that have no call left; and expired meters. Returns the
    /// number of calls and runs.
    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError>;
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(pub String);

pub type Decide = Box<dyn FnOnce(&mut Snapshot) + Send>;

#[derive(Clone, Debug, Default)]
pub struct Lookup {
    pub calls: Vec<String>,
    /// Every call that is bound to one of these.
    pub names: Vec<Digest>,
    pub run: Option<RunLookup>,
    pub meters: Vec<Digest>,
}

#[derive(Clone, Debug)]
pub struct RunLookup {
    pub tenant: String,
    pub subject: String,
    pub id: String,
    /// `id` is the start of the ids of a series of implicit runs, and the newest is meant.
    pub is_series: bool,
    /// Also the calls that are bound to [`crate::Run::name`].
    pub with_calls: bool,
}

impl RunLookup {
    /// The same for all lookups that can mean one run, so that a store can lock by it.
    pub fn family(&self) -> Digest {
        let is_implicit = self.is_series || self.id.starts_with(crate::request::IMPLICIT_RUN);
        let id = if is_implicit {
            self.id.trim_end_matches(|c: char| c.is_ascii_digit())
        } else {
            &self.id
        };
        Digest::of(&["runs", &self.tenant, &self.subject, id])
    }
}

/// Calls that match every field that is set, newest first.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub id: Option<String>,
    pub tenant: Option<String>,
    pub subject: Option<String>,
    pub tool: Option<String>,
    pub run: Option<String>,
    pub status: Option<Status>,
    pub unsettled: bool,
    /// Only writes that were not refused.
    pub admitted_writes: bool,
    /// Only calls whose [`Call::due_at`] has come.
    pub due: bool,
    /// Only calls recorded after the one with this id.
    pub after: Option<String>,
    /// Only calls recorded before the one with this id.
    pub before: Option<String>,
    pub limit: usize,
    /// Outputs can be large, and are left out unless asked for.
    pub with_output: bool,
}

#[derive(Debug)]
pub struct Found {
    /// By the store's clock.
    pub now: Millis,
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptContract {
    pub digest: String,
    pub tool: String,
    pub text: RawJson,
}
