//! The one task that runs a process's transactions, in order, and commits all that are waiting together.

use std::panic::{AssertUnwindSafe, catch_unwind};

use deadpool_postgres::Pool;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_engine::{Decide, Lookup, StoreError};
use tokio::sync::{mpsc, oneshot};

use super::batch::Batch;
use super::{PATIENCE, on_connection};

const QUEUE: usize = 16_384;
const BATCH: usize = 256;

type Job = ((Lookup, Decide), oneshot::Sender<Result<(), StoreError>>);

pub(super) struct Writer(mpsc::Sender<Job>);

impl Writer {
    pub fn start(pool: Pool) -> Self {
        let (queue, mut waiting) = mpsc::channel::<Job>(QUEUE);
        tokio::spawn(async move {
            let mut jobs = Vec::new();
            while waiting.recv_many(&mut jobs, BATCH).await > 0 {
                let (work, callers): (Vec<_>, Vec<_>) = jobs.drain(..).unzip();
                let results = commit(&pool, work).await;
                for (caller, place) in callers.into_iter().zip(0..) {
                    drop(
                        caller.send(
                            results
                                .as_ref()
                                .map_err(Clone::clone)
                                .and_then(|all| all[place].clone()),
                        ),
                    );
                }
            }
        });
        Writer(queue)
    }

    pub fn submit(
        &self,
        lookup: Lookup,
        decide: Decide,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        let (done, committed) = oneshot::channel();
        let queued = self.0.try_send(((lookup, decide), done)).is_ok();
        let failed = move |_| {
            Err(StoreError(
                if queued {
                    "the ledger's writer has stopped"
                } else {
                    "too many writes are waiting"
                }
                .into(),
            ))
        };
        committed
            .map(move |result| result.unwrap_or_else(failed))
            .boxed()
    }
}

/// Each job's own result, or the error of them all.
async fn commit(
    pool: &Pool,
    work: Vec<(Lookup, Decide)>,
) -> Result<Vec<Result<(), StoreError>>, StoreError> {
    let (lookups, decisions): (Vec<_>, Vec<_>) = work.into_iter().unzip();
    on_connection(pool, PATIENCE, async move |client| {
        let mut batch = Batch::begin(client, &lookups).await?;
        let apply = || {
            lookups
                .into_iter()
                .zip(decisions)
                .map(|(lookup, decide)| batch.apply(lookup, decide))
                .collect()
        };
        let results = catch_unwind(AssertUnwindSafe(apply))
            .map_err(|_| StoreError("a transaction crashed".into()))?;
        batch.commit(client).await?;
        Ok(results)
    })
    .await
}
