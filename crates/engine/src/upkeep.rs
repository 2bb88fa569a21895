//! What a serving process does for the ledger as a whole. Any number may do it at once.

use std::time::Duration;

use tokio::time::sleep;

use crate::Engine;
use crate::ledger::patiently;

const SWEEP_EVERY: Duration = Duration::from_secs(1);
const PRUNE_EVERY: Duration = Duration::from_secs(600);
/// Small, since writes wait behind each batch.
const PRUNE_BATCH: usize = 200;

impl Engine {
    /// Until the engine drains: settles the calls of processes that died, and prunes old calls.
    pub fn start_upkeep(&self) {
        let engine = self.clone();
        tokio::spawn(async move {
            engine.closing.run_until_cancelled(async { tokio::join!(engine.sweep(), engine.prune()) }).await
        });
    }

    async fn sweep(&self) {
        loop {
            if let Err(error) = self.ledger.settle_lapsed().await {
                tracing::debug!("the ledger could not be swept: {error}");
            }
            sleep(SWEEP_EVERY).await;
        }
    }

    async fn prune(&self) {
        loop {
            let retention = self.generation().catalog.retention;
            let pruned = patiently(self.ledger.store.prune(retention, PRUNE_BATCH)).await;
            let more = pruned
                .inspect_err(|error| tracing::warn!("old calls could not be pruned: {error}"))
                .is_ok_and(|count| count == PRUNE_BATCH);
            sleep(if more { Duration::from_millis(5) } else { retention.clamp(SWEEP_EVERY, PRUNE_EVERY) })
                .await;
        }
    }
}
