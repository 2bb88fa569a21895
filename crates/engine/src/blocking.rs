//! Keeps costly parsing, validating and checking from holding up the other calls on a thread.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use interlock_ledger::Problem;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

const COSTLY: Duration = Duration::from_millis(50);
/// So many of a tool's calls must be quick before it counts as cheap again.
const QUICK_CALLS_NEEDED: u32 = 100;
const PATIENCE: Duration = Duration::from_secs(5);

static COSTLY_AT_ONCE: Semaphore = Semaphore::const_new(4);

/// Whether a tool's calls have been costly of late. Small arguments cannot show that beforehand.
#[derive(Default)]
pub(crate) struct RecentCost(AtomicU32);

impl RecentCost {
    /// A costly tool's calls are prepared only a few at a time. A cheap one's need no turn.
    pub async fn wait_for_turn(&self) -> Result<Option<SemaphorePermit<'static>>, Problem> {
        if self.0.load(Ordering::Relaxed) == 0 || !has_blocking_pool() {
            return Ok(None);
        }
        match Box::pin(timeout(PATIENCE, COSTLY_AT_ONCE.acquire())).await {
            Ok(turn) => Ok(turn.ok()),
            Err(_) => Err(Problem::overloaded(
                "The gateway has too many costly calls in flight.",
            )),
        }
    }

    pub fn measure<T>(&self, work: impl FnOnce() -> T) -> T {
        let started = Instant::now();
        let done = work();
        if started.elapsed() > COSTLY {
            self.0.store(QUICK_CALLS_NEEDED, Ordering::Relaxed);
        } else {
            let one_less = |left: u32| left.checked_sub(1);
            self.0
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_less)
                .ok();
        }
        done
    }
}

/// Runs `work` here. If it `is_costly`, the thread's other tasks first move to another thread.
pub(crate) fn run<T>(is_costly: bool, work: impl FnOnce() -> T) -> T {
    if is_costly && has_blocking_pool() {
        tokio::task::block_in_place(work)
    } else {
        work()
    }
}

fn has_blocking_pool() -> bool {
    Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread
}
