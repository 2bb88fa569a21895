//! A bound on the bytes that many exchanges hold together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// For all exchanges with models together.
pub(crate) const GUARD_BYTES: usize = 256 << 20;

pub(crate) struct Capacity {
    max_bytes: usize,
    exchanges: AtomicUsize,
    bytes: AtomicUsize,
}

/// One exchange's part of it.
pub(crate) struct Permit {
    capacity: Arc<Capacity>,
    bytes: usize,
}

impl Capacity {
    pub fn new(max_bytes: usize) -> Arc<Self> {
        Arc::new(Capacity {
            max_bytes,
            exchanges: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
        })
    }

    /// An empty permit, however many exchanges there are.
    pub fn permit(self: &Arc<Self>) -> Permit {
        self.exchanges.fetch_add(1, Ordering::Relaxed);
        Permit {
            capacity: self.clone(),
            bytes: 0,
        }
    }

    /// An empty permit, unless there are `max_exchanges` already.
    pub fn enter(self: &Arc<Self>, max_exchanges: usize) -> Option<Permit> {
        let permit = self.permit();
        let fits = self.exchanges.load(Ordering::Relaxed) <= max_exchanges;
        fits.then_some(permit)
    }
}

impl Permit {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Notes how much the exchange now holds. Says whether any growth in that fits, as it always does for one alone.
    pub fn hold(&mut self, bytes: usize) -> bool {
        let before = std::mem::replace(&mut self.bytes, bytes);
        if bytes <= before {
            self.capacity
                .bytes
                .fetch_sub(before - bytes, Ordering::Relaxed);
            return true;
        }
        let others = self
            .capacity
            .bytes
            .fetch_add(bytes - before, Ordering::Relaxed)
            - before;
        others == 0 || others + bytes <= self.capacity.max_bytes
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.hold(0);
        self.capacity.exchanges.fetch_sub(1, Ordering::Relaxed);
    }
}
