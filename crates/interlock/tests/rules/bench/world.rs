//! A clock that follows tokio's, and chance that follows a seed.

use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering};

use interlock_engine::{Millis, World};
use tokio::time::Instant;

pub struct VirtualWorld {
    start: Instant,
    /// The time at `start`. Changing it makes the clock jump.
    pub epoch: AtomicI64,
    chance: Mutex<fastrand::Rng>,
}

impl VirtualWorld {
    pub fn new(seed: u64) -> Self {
        VirtualWorld {
            start: Instant::now(),
            epoch: AtomicI64::new(1_800_000_000_000),
            chance: Mutex::new(fastrand::Rng::with_seed(seed)),
        }
    }
}

impl World for VirtualWorld {
    fn now(&self) -> Millis {
        self.epoch.load(Ordering::Relaxed) + self.start.elapsed().as_millis() as Millis
    }

    fn random(&self) -> u128 {
        self.chance.lock().unwrap().u128(..)
    }
}
