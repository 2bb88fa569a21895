//! A bound on what all exchanges with models hold together.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

const MOST_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(crate) struct Room {
    exchanges: AtomicUsize,
    bytes: AtomicUsize,
}

/// One exchange's part of it.
pub(super) struct Share {
    room: Arc<Room>,
    bytes: usize,
}

impl Room {
    pub(super) fn enter(self: &Arc<Self>, most_exchanges: usize) -> Option<Share> {
        let before = self.exchanges.fetch_add(1, Ordering::Relaxed);
        let share = Share { room: self.clone(), bytes: 0 };
        (before < most_exchanges).then_some(share)
    }
}

impl Share {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Notes how much the exchange now holds. Says whether there is room for any growth in that.
    pub fn hold(&mut self, bytes: usize) -> bool {
        let before = std::mem::replace(&mut self.bytes, bytes);
        if bytes <= before {
            self.room.bytes.fetch_sub(before - bytes, Ordering::Relaxed);
            return true;
        }
        self.room.bytes.fetch_add(bytes - before, Ordering::Relaxed) + bytes - before <= MOST_BYTES
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.hold(0);
        self.room.exchanges.fetch_sub(1, Ordering::Relaxed);
    }
}
