//! Keeps the parsing and validating of a costly call from holding up the other calls on its thread.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Problem;

const COSTLY: Duration = Duration::from_millis(50);
/// So many of a tool's calls must be quick before it is trusted again.
const PROBATION: u32 = 100;
const PATIENCE: Duration = Duration::from_secs(5);

static PLACES: Semaphore = Semaphore::const_new(4);

/// Whether a tool's calls have been costly of late. Small arguments cannot show that beforehand.
#[derive(Default)]
pub(crate) struct Suspicion(AtomicU32);

impl Suspicion {
    /// A suspect tool's calls are prepared only a few at a time.
    pub(super) async fn place(&self) -> Result<Option<SemaphorePermit<'static>>, Problem> {
        if self.0.load(Ordering::Relaxed) == 0 || !can_step_aside() {
            return Ok(None);
        }
        let place = Box::pin(tokio::time::timeout(PATIENCE, PLACES.acquire())).await;
        place
            .map(Result::ok)
            .map_err(|_| Problem::overloaded("The gateway has too many costly calls in flight."))
    }

    pub(super) fn watch<T>(&self, work: impl FnOnce() -> T) -> T {
        let (started, done) = (Instant::now(), work());
        if started.elapsed() > COSTLY {
            self.0.store(PROBATION, Ordering::Relaxed);
        } else {
            self.0
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| {
                    left.checked_sub(1)
                })
                .ok();
        }
        done
    }
}

pub(super) fn run<T>(work: impl FnOnce() -> T) -> T {
    if can_step_aside() {
        tokio::task::block_in_place(work)
    } else {
        work()
    }
}

fn can_step_aside() -> bool {
    Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread
}
