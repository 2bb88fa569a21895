//! What the ledger asks of a database. A store holds no policy.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use interlock_contract::Digest;
use interlock_json::RawJson;

use crate::{Call, Millis, Status};

#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Loads what `lookup` names, lets `decide` change it, and commits durably, as one step that no
    /// other process can come between.
    ///
    /// The work is queued by the call, not by the first poll, and a handle's transactions apply in
    /// that order. After an error the changes may or may not have been committed.
    fn transact(&self, lookup: Lookup, decide: Decide) -> BoxFuture<'static, Result<(), StoreError>>;

    /// Adds calls that are already over. One that is there already is left as it is.
    async fn append(&self, calls: Arc<[Call]>) -> Result<(), StoreError>;

    async fn query(&self, filter: Filter) -> Result<Found, StoreError>;

    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError>;

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError>;

    /// Deletes at most `limit` calls, with their bindings, that have not changed for `age` and are
    /// past [`Call::kept_until`]. Returns how many.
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
}

/// Calls that match every field that is set, newest first.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub id: Option<String>,
    pub tenant: Option<String>,
    pub subject: Option<String>,
    pub tool: Option<String>,
    pub status: Option<Status>,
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

/// The part of the ledger that one transaction sees. It remembers what was changed.
#[derive(Debug)]
pub struct Snapshot {
    /// By the store's clock, which all processes share.
    pub now: Millis,
    calls: Vec<(Call, bool)>,
    bindings: Vec<(Digest, String)>,
    changes: Changes,
}

#[derive(Debug, Default)]
pub struct Changes {
    /// To insert or replace.
    pub calls: Vec<Call>,
    pub bound: Vec<(Digest, String)>,
    pub unbound: Vec<(Digest, String)>,
}

impl Snapshot {
    pub fn new(now: Millis) -> Self {
        Snapshot { now, calls: Vec::new(), bindings: Vec::new(), changes: Changes::default() }
    }

    /// For stores: adds a call that was looked up, and the name that led to it.
    pub fn load(&mut self, name: Option<Digest>, call: Call) {
        self.bindings.extend(name.map(|name| (name, call.id.clone())));
        if self.call(&call.id).is_none() {
            self.calls.push((call, false));
        }
    }

    /// For stores: what is to be written.
    pub fn into_changes(self) -> Changes {
        Changes {
            calls: self.calls.into_iter().filter_map(|(call, changed)| changed.then_some(call)).collect(),
            ..self.changes
        }
    }

    pub fn call(&self, id: &str) -> Option<&Call> {
        self.calls().find(|call| call.id == id)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().map(|(call, _)| call)
    }

    /// The call will be written back.
    pub fn edit(&mut self, id: &str) -> Option<&mut Call> {
        let (call, changed) = self.calls.iter_mut().find(|(call, _)| call.id == id)?;
        *changed = true;
        call.updated_at = self.now;
        Some(call)
    }

    pub fn put(&mut self, mut call: Call) {
        call.updated_at = self.now;
        self.calls.retain(|(known, _)| known.id != call.id);
        self.calls.push((call, true));
    }

    /// The calls that were bound to a name that was looked up, newest first.
    pub fn bound(&self, name: Option<Digest>) -> Vec<&Call> {
        let mut calls: Vec<_> = self
            .bindings
            .iter()
            .filter(|(bound, _)| Some(*bound) == name)
            .filter_map(|(_, id)| self.call(id))
            .collect();
        calls.sort_by_key(|call| std::cmp::Reverse((call.admitted_at, &call.id)));
        calls
    }

    pub fn bind(&mut self, name: Digest, id: &str) {
        if !self.bindings.iter().any(|(bound, call)| *bound == name && call == id) {
            self.changes.bound.push((name, id.into()));
        }
    }

    pub fn unbind(&mut self, name: Digest, id: &str) {
        self.changes.unbound.push((name, id.into()));
    }
}
