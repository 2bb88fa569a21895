//! The ledger: a state machine of pure functions, a file for each transition, over a [`Store`].

pub(crate) mod admit;
mod call;
pub(crate) mod delivery;
pub(crate) mod lease;
pub(crate) mod operation;
pub(crate) mod outcome;
mod same;
mod story;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

pub use call::{Call, Status};
pub use story::{Event, EventKind};

use crate::{Filter, KeptContract, Lookup, Snapshot, Store, StoreError};

/// The longest that anyone waits for a store that neither answers nor fails.
const STORE_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Ledger {
    pub(crate) store: Arc<dyn Store>,
}

impl Ledger {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Ledger { store }
    }

    pub async fn find(&self, id: &str) -> Result<Option<Call>, StoreError> {
        Ok(self
            .list(Filter { id: Some(id.into()), limit: 1, with_output: true, ..Filter::default() })
            .await?
            .pop())
    }

    /// Calls as they stand now: one whose lease has lapsed is no longer running, even if no gateway
    /// has been alive to write that down.
    pub async fn list(&self, filter: Filter) -> Result<Vec<Call>, StoreError> {
        if filter.status.is_some() {
            self.settle_lapsed().await.ok();
        }
        let mut found = patiently(self.store.query(filter)).await?;
        for call in found.calls.iter_mut().filter(|call| lease::has_lapsed(call, found.now)) {
            lease::lapse(call, found.now);
        }
        Ok(found.calls)
    }

    /// The contract that a call ran under.
    pub async fn contract_of(&self, call: &Call) -> Result<Option<KeptContract>, StoreError> {
        match &call.contract_digest {
            Some(digest) => patiently(self.store.contract(digest)).await,
            None => Ok(None),
        }
    }

    /// Writes down the end of calls whose process is gone.
    pub(crate) async fn settle_lapsed(&self) -> Result<(), StoreError> {
        let due = patiently(self.store.query(Filter { due: true, limit: 256, ..Filter::default() })).await?;
        if due.calls.is_empty() {
            return Ok(());
        }
        let calls = due.calls.into_iter().map(|call| call.id).collect();
        self.transact(Lookup { calls, ..Lookup::default() }, lease::lapse_all).await
    }

    /// Applies a transition. It is queued at once, and takes place even if the result is not awaited.
    pub(crate) fn transact<T, F>(
        &self,
        lookup: Lookup,
        transition: F,
    ) -> impl Future<Output = Result<T, StoreError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Snapshot) -> T + Send + 'static,
    {
        let (decided, mut decision) = oneshot::channel();
        let committed =
            self.store.transact(lookup, Box::new(move |snapshot| drop(decided.send(transition(snapshot)))));
        async move {
            patiently(committed).await?;
            decision
                .try_recv()
                .map_err(|_| StoreError("the store committed a transaction that it did not run".into()))
        }
    }

    /// Applies a transition to one call, and gives the call as it then stands.
    pub(crate) fn update<F>(
        &self,
        id: &str,
        transition: F,
    ) -> impl Future<Output = Result<Call, StoreError>> + use<F>
    where
        F: FnOnce(&mut Call, crate::Millis) + Send + 'static,
    {
        let id = id.to_owned();
        let updated =
            self.transact(Lookup { calls: vec![id.clone()], ..Lookup::default() }, move |snapshot| {
                let now = snapshot.now;
                let call = snapshot
                    .edit(&id)
                    .ok_or_else(|| StoreError(format!("the call {id} is not in the ledger")))?;
                transition(call, now);
                Ok(call.clone())
            });
        async move { updated.await? }
    }
}

pub(crate) async fn patiently<T>(work: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
    tokio::time::timeout(STORE_PATIENCE, work)
        .await
        .unwrap_or_else(|_| Err(StoreError("the store does not answer".into())))
}
