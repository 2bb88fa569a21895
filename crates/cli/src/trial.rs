//! An engine for a trial: its ledger is in memory, and its clock can be set.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use interlock_engine::{Clock, Engine, Generation, Millis, SystemRng};
use interlock_store::MemoryStore;
use tokio::runtime::{Builder, Runtime};
use tokio::time::Instant;

use crate::failure::Failure;

/// Follows tokio's clock, which may be paused.
pub struct TrialClock {
    started: Instant,
    time_at_start: AtomicI64,
}

impl TrialClock {
    pub fn at(time: Millis) -> Arc<Self> {
        Arc::new(TrialClock {
            started: Instant::now(),
            time_at_start: time.into(),
        })
    }

    pub fn set(&self, time: Millis) {
        self.time_at_start
            .store(time - self.elapsed(), Ordering::Relaxed);
    }

    fn elapsed(&self) -> Millis {
        self.started.elapsed().as_millis() as Millis
    }
}

impl Clock for TrialClock {
    fn now(&self) -> Millis {
        self.time_at_start.load(Ordering::Relaxed) + self.elapsed()
    }
}

/// On one that `is_paused`, no wait takes any time.
pub fn own_runtime(is_paused: bool) -> Result<Runtime, Failure> {
    let runtime = Builder::new_current_thread()
        .enable_all()
        .start_paused(is_paused)
        .build();
    runtime.map_err(|error| Failure::new(error.to_string()))
}

pub async fn start_engine(
    generation: Arc<Generation>,
    store: Arc<MemoryStore>,
    clock: Arc<TrialClock>,
) -> Result<Engine, Failure> {
    let started = Engine::start(generation, store, clock, Arc::new(SystemRng)).await;
    let engine = started.map_err(|error| Failure::new(error.0))?;
    engine.start_background_work();
    Ok(engine)
}
