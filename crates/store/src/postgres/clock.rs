//! The server's time, as well as it can be told without asking.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Instant;

use interlock_ledger::{Millis, millis};

/// It runs on from the server's last word, so this machine's own time of day plays no part. It is
/// behind by the time that the word took to come.
pub(super) struct ServerClock {
    started: Instant,
    /// The server's time at `started`.
    origin: AtomicI64,
}

impl ServerClock {
    pub fn new(now: Millis) -> Self {
        ServerClock {
            started: Instant::now(),
            origin: now.into(),
        }
    }

    pub fn now(&self) -> Millis {
        self.origin.load(Ordering::Relaxed) + millis(self.started.elapsed())
    }

    pub fn set(&self, now: Millis) {
        /// So small a step back is a slow reply, and not a clock that was set.
        const SLOW_REPLY_MS: Millis = 1000;
        let origin = now - millis(self.started.elapsed());
        let earlier = self.origin.fetch_max(origin, Ordering::Relaxed);
        if earlier > origin + SLOW_REPLY_MS {
            self.origin.store(origin, Ordering::Relaxed);
        }
    }
}
