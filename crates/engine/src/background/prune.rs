//! Deletes the calls that are past the catalog's `retention`.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::engine::Engine;
use crate::ledger::patiently;

/// Small, since writes wait behind each batch.
const BATCH: usize = 200;
/// After a batch it rests this many times as long as that took, which leaves the store to calls.
const REST_FACTOR: u32 = 9;
const SHORTEST_REST: Duration = Duration::from_millis(5);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

impl Engine {
    pub(super) async fn prune(&self) {
        loop {
            self.ledger.forget_old_runs();
            let retention = self.generation().catalog.retention;
            let pause = retention.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            let started = Instant::now();
            match patiently(self.ledger.store.prune(retention, BATCH)).await {
                Ok(BATCH..) => sleep((started.elapsed() * REST_FACTOR).max(SHORTEST_REST)).await,
                Ok(_) => sleep(pause).await,
                Err(error) => {
                    tracing::warn!("old calls could not be pruned: {error}");
                    sleep(pause).await;
                }
            }
        }
    }
}
