//! The ledger: a state machine of pure functions, a file for each transition, over a [`Store`].

pub(crate) mod admit;
mod approval;
mod call;
pub(crate) mod delivery;
pub(crate) mod guards;
pub(crate) mod lease;
pub(crate) mod notice;
pub(crate) mod operation;
pub(crate) mod operator;
pub(crate) mod outcome;
pub(crate) mod plan;
pub(crate) mod rate;
pub(crate) mod reconcile;
pub(crate) mod rollback;
pub(crate) mod run;
mod same;
mod story;
pub(crate) mod take_up;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

pub use call::{Call, Status};
pub use operator::{Action, Decision, Refusal};
pub use rate::Meter;
pub use run::{Finish, Run, RunView};
pub use story::{Event, EventKind};

use crate::{Filter, KeptContract, Lookup, Millis, Problem, Snapshot, Store, StoreError};

/// The longest that anyone waits for a store that neither answers nor fails.
pub(crate) const STORE_PATIENCE: Duration = Duration::from_secs(5);
const DUE_AT_ONCE: usize = 256;

#[derive(Clone)]
pub struct Ledger {
    pub(crate) store: Arc<dyn Store>,
}

impl Ledger {
    pub(crate) fn new(store: Arc<dyn Store>) -> Self {
        Ledger { store }
    }

    pub async fn find(&self, id: &str) -> Result<Option<Call>, StoreError> {
        Ok(self
            .list(Filter {
                id: Some(id.into()),
                limit: 1,
                with_output: true,
                ..Filter::default()
            })
            .await?
            .pop())
    }

    /// As [`Ledger::find`], without the output.
    pub(crate) async fn find_record(&self, id: &str) -> Result<Option<Call>, StoreError> {
        Ok(self
            .list(Filter {
                id: Some(id.into()),
                limit: 1,
                ..Filter::default()
            })
            .await?
            .pop())
    }

    /// Calls as they stand now, even if no gateway has been alive to note a lapse or an expiry.
    pub async fn list(&self, filter: Filter) -> Result<Vec<Call>, StoreError> {
        if filter.status.is_some() {
            self.due().await.ok();
        }
        let mut found = patiently(self.store.query(filter)).await?;
        let overdue: Vec<_> = found
            .calls
            .iter()
            .filter(|call| is_overdue(call, found.now))
            .map(|call| call.id.clone())
            .collect();
        if !overdue.is_empty() {
            // Written down before it is told: its holder may be renewing it at this moment.
            let caught_up = self
                .transact(
                    Lookup {
                        calls: overdue,
                        ..Lookup::default()
                    },
                    |snapshot| snapshot.clone(),
                )
                .await
                .unwrap_or_default();
            for call in &mut found.calls {
                caught_up
                    .call(&call.id)
                    .into_iter()
                    .for_each(|newer| call.clone_from(newer));
            }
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

    /// Writes down lapses and expiries, and gives the calls that then wait for a gateway to take them up.
    pub(crate) async fn due(&self) -> Result<Vec<Call>, StoreError> {
        let due = patiently(self.store.query(Filter {
            due: true,
            limit: DUE_AT_ONCE,
            ..Filter::default()
        }))
        .await?;
        if !due.calls.iter().any(|call| is_overdue(call, due.now)) {
            return Ok(due.calls);
        }
        let lookup = Lookup {
            calls: due.calls.into_iter().map(|call| call.id).collect(),
            ..Lookup::default()
        };
        self.transact(lookup, |snapshot| {
            snapshot
                .calls()
                .filter(|call| {
                    call.lease.is_none() && (call.plan.is_some() || call.notice.is_some())
                })
                .cloned()
                .collect()
        })
        .await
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
        let decide = move |snapshot: &mut Snapshot| {
            let now = snapshot.now;
            snapshot.edit_each(|call| is_overdue(call, now), |call| catch_up(call, now));
            drop(decided.send(transition(snapshot)));
            rollback::propagate(snapshot);
            snapshot.edit_each(notice::is_stale, |call| notice::renew(call, now));
        };
        let committed = self.store.transact(lookup, Box::new(decide));
        async move {
            patiently(committed).await?;
            decision.try_recv().map_err(|_| {
                StoreError("the store committed a transaction that it did not run".into())
            })
        }
    }

    /// Applies a transition to one call, and gives its result with the call as it then stands.
    pub(crate) fn update<T, F>(
        &self,
        lookup: Lookup,
        transition: F,
    ) -> impl Future<Output = Result<(T, Call), StoreError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Call, Millis) -> T + Send + 'static,
    {
        let id = lookup.calls.first().cloned().unwrap_or_default();
        let updated = self.transact(lookup, move |snapshot| {
            let now = snapshot.now;
            let call = snapshot
                .edit(&id)
                .ok_or_else(|| StoreError(format!("the call {id} is not in the ledger")))?;
            Ok((transition(call, now), call.clone()))
        });
        async move { updated.await? }
    }
}

/// Whether time alone has changed the call.
fn is_overdue(call: &Call, now: Millis) -> bool {
    lease::has_lapsed(call, now) || approval::has_expired(call, now)
}

fn catch_up(call: &mut Call, now: Millis) {
    match call.lease {
        Some(_) => lease::give_up(call, now),
        None => call.refuse(
            Problem::approval_expired("It was not approved and sent in time."),
            now,
        ),
    }
}

pub(crate) async fn patiently<T>(
    work: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    tokio::time::timeout(STORE_PATIENCE, work)
        .await
        .unwrap_or_else(|_| Err(StoreError("the store does not answer".into())))
}
