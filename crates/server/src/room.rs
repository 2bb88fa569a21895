//! A bound on the bytes that many exchanges hold together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub(crate) struct Room {
    most_bytes: usize,
    exchanges: AtomicUsize,
    bytes: AtomicUsize,
}

/// One exchange's part of it.
pub(crate) struct Share {
    room: Arc<Room>,
    bytes: usize,
}

impl Room {
    pub fn new(most_bytes: usize) -> Arc<Self> {
        Arc::new(Room {
            most_bytes,
            exchanges: AtomicUsize::new(0),
            bytes: AtomicUsize::new(0),
        })
    }

    pub fn share(self: &Arc<Self>) -> Share {
        self.exchanges.fetch_add(1, Ordering::Relaxed);
        Share {
            room: self.clone(),
            bytes: 0,
        }
    }

    pub fn enter(self: &Arc<Self>, most_exchanges: usize) -> Option<Share> {
        Some(self.share()).filter(|_| self.exchanges.load(Ordering::Relaxed) <= most_exchanges)
    }
}

impl Share {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Notes how much the exchange now holds. Says whether there is room for any growth in that, as there always is for one alone.
    pub fn hold(&mut self, bytes: usize) -> bool {
        let before = std::mem::replace(&mut self.bytes, bytes);
        if bytes <= before {
            self.room.bytes.fetch_sub(before - bytes, Ordering::Relaxed);
            return true;
        }
        let others = self.room.bytes.fetch_add(bytes - before, Ordering::Relaxed) - before;
        others == 0 || others + bytes <= self.room.most_bytes
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.hold(0);
        self.room.exchanges.fetch_sub(1, Ordering::Relaxed);
    }
}
