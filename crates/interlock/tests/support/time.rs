//! A clock that follows tokio's, and chance that follows a seed.

use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering};

use interlock_engine::{Clock, Millis, Rng};
use tokio::time::Instant;

pub struct VirtualClock {
    start: Instant,
    /// The time at `start`. Changing it makes the clock jump.
    pub epoch: AtomicI64,
}

pub struct SeededRng(Mutex<fastrand::Rng>);

impl VirtualClock {
    pub fn starting_at(epoch: Millis) -> Self {
        VirtualClock {
            start: Instant::now(),
            epoch: epoch.into(),
        }
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Millis {
        self.epoch.load(Ordering::Relaxed) + self.start.elapsed().as_millis() as Millis
    }
}

impl SeededRng {
    pub fn new(seed: u64) -> Self {
        SeededRng(Mutex::new(fastrand::Rng::with_seed(seed)))
    }
}

impl Rng for SeededRng {
    fn random(&self) -> u128 {
        self.0.lock().unwrap().u128(..)
    }
}
