//! A bound on the memory of all replies together. Most share a pool. One at a time may be of any size, so that some
//! reply can always go on, and one that stalls keeps out only those that the pool has no room for.

use tokio::sync::{Semaphore, SemaphorePermit};

/// A reply this small needs no room. It is also the unit in which room is taken.
const UNIT: usize = 128 << 10;
const LARGEST_IN_POOL: usize = 16 << 20;

static POOL: Semaphore = Semaphore::const_new((32 << 20) / UNIT);
static ALONE: Semaphore = Semaphore::const_new(1);

/// What one reply holds.
#[derive(Default)]
pub struct ReplyRoom {
    units: Vec<SemaphorePermit<'static>>,
    alone: Option<SemaphorePermit<'static>>,
}

impl ReplyRoom {
    pub async fn grow_to(&mut self, bytes: usize) {
        while self.alone.is_none() && bytes / UNIT > self.units.len() {
            tokio::select! {
                biased;
                Ok(unit) = POOL.acquire(), if bytes <= LARGEST_IN_POOL => self.units.push(unit),
                Ok(alone) = ALONE.acquire() => *self = ReplyRoom { units: Vec::new(), alone: Some(alone) },
                else => return,
            }
        }
    }

    pub fn give_back(&mut self) {
        *self = ReplyRoom::default();
    }

    pub fn is_held(&self) -> bool {
        self.alone.is_some() || !self.units.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_stalled_reply_keeps_out_only_those_that_the_pool_has_no_room_for() {
        let of = |megabytes: usize| {
            let mut room = ReplyRoom::default();
            tokio::task::unconstrained(room.grow_to(megabytes << 20))
                .now_or_never()
                .map(|()| room)
        };
        let mut stalled = of(60).unwrap();
        let others = [of(17), of(16), of(15), of(2), of(1), of(0)];
        assert_eq!(
            others.each_ref().map(Option::is_some),
            [false, true, true, false, true, true]
        );
        stalled.give_back();
        assert!(of(60).is_some());
    }
}
