//! Deletes the calls that are past the catalog's `retention`.

use std::time::Duration;

use tokio::time::{Instant, timeout};

use crate::engine::Engine;
use crate::ledger::patiently;

/// Small, since writes wait behind each batch.
const BATCH: usize = 200;
/// After a batch it rests this many times as long as that took, which leaves the store to calls.
const REST_FACTOR: u32 = 9;
/// The same, while at least [`MANY_CALLS`] are in flight.
const BUSY_REST_FACTOR: u32 = 24;
const MANY_CALLS: usize = 16;
const SHORTEST_REST: Duration = Duration::from_millis(5);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

impl Engine {
    pub(super) async fn prune(&self) {
        let mut took_before = Duration::MAX;
        loop {
            self.ledger.forget_old_runs();
            let retention = self.generation().catalog.retention;
            let pause = retention.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            let started = Instant::now();
            let pruned = patiently(self.ledger.store.prune(retention, BATCH)).await;
            let took = started.elapsed();
            let rest = match pruned {
                // One slow batch has most likely only waited behind other work.
                Ok(BATCH..) => self.rest_after(took.min(took_before)),
                Ok(_) => pause,
                Err(error) => {
                    tracing::warn!("old calls could not be pruned: {error}");
                    pause
                }
            };
            took_before = took;
            timeout(rest, self.retention_cut.notified()).await.ok();
        }
    }

    fn rest_after(&self, batch: Duration) -> Duration {
        let factor = if self.calls_in_flight() >= MANY_CALLS {
            BUSY_REST_FACTOR
        } else {
            REST_FACTOR
        };
        (batch * factor).max(SHORTEST_REST)
    }
}
