//! A bound on the memory of all replies together. Most share a pool. One at a time may be of any size, so that some
//! reply can always go on, and one that stalls keeps out only those that do not fit in the pool.

use tokio::sync::{Semaphore, SemaphorePermit};

/// A reply this small needs no permit. It is also the unit in which capacity is taken.
const UNIT: usize = 128 << 10;
const LARGEST_IN_POOL: usize = 16 << 20;

static POOL: Semaphore = Semaphore::const_new((32 << 20) / UNIT);
static ANY_SIZE: Semaphore = Semaphore::const_new(1);

/// One reply's part of the memory that all replies share.
#[derive(Default)]
pub struct ReplyPermit {
    units: Vec<SemaphorePermit<'static>>,
    any_size: Option<SemaphorePermit<'static>>,
}

impl ReplyPermit {
    /// Waits until the reply may take `bytes` in all.
    pub async fn grow_to(&mut self, bytes: usize) {
        while self.any_size.is_none() && bytes / UNIT > self.units.len() {
            tokio::select! {
                biased;
                Ok(unit) = POOL.acquire(), if bytes <= LARGEST_IN_POOL => self.units.push(unit),
                Ok(any_size) = ANY_SIZE.acquire() => *self = ReplyPermit { units: Vec::new(), any_size: Some(any_size) },
                else => return,
            }
        }
    }

    /// Gives everything back, as dropping it does.
    pub fn release(&mut self) {
        *self = ReplyPermit::default();
    }

    /// False for a reply so small that it is not counted.
    pub fn is_held(&self) -> bool {
        self.any_size.is_some() || !self.units.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_stalled_reply_keeps_out_only_those_that_do_not_fit_in_the_pool() {
        let of = |megabytes: usize| {
            let mut permit = ReplyPermit::default();
            tokio::task::unconstrained(permit.grow_to(megabytes << 20))
                .now_or_never()
                .map(|()| permit)
        };
        let mut stalled = of(60).unwrap();
        let others = [of(17), of(16), of(15), of(2), of(1), of(0)];
        assert_eq!(
            others.each_ref().map(Option::is_some),
            [false, true, true, false, true, true]
        );
        stalled.release();
        assert!(of(60).is_some());
    }
}
