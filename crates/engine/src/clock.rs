//! Time and chance, passed in so that tests can decide both. Waits use tokio's clock, which tests pause.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::time::{SystemTime, UNIX_EPOCH};

use interlock_ledger::{Clock, Millis, millis};

/// A source of chance.
pub trait Rng: Send + Sync + 'static {
    /// Bits that nobody can guess.
    fn random(&self) -> u128;
}

/// This machine's time of day.
#[derive(Debug)]
pub struct SystemClock;

/// The operating system's randomness.
#[derive(Debug)]
pub struct SystemRng;

impl Clock for SystemClock {
    #[expect(
        clippy::disallowed_methods,
        reason = "this is the one place that reads the clock"
    )]
    fn now(&self) -> Millis {
        SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_or(0, millis)
    }
}

impl Rng for SystemRng {
    fn random(&self) -> u128 {
        thread_local! {
            /// One system call serves many ids.
            static DRAWN: RefCell<Vec<[u8; 16]>> = RefCell::default();
        }
        let draw = |drawn: &mut Vec<[u8; 16]>| {
            if drawn.is_empty() {
                let mut more = [[0; 16]; 16];
                getrandom::fill(more.as_flattened_mut()).ok()?;
                drawn.extend(more);
            }
            drawn.pop()
        };
        if let Some(bytes) = DRAWN.with_borrow_mut(draw) {
            return u128::from_le_bytes(bytes);
        }
        let half = || u128::from(RandomState::new().hash_one(SystemClock.now()));
        half() << 64 | half()
    }
}

/// A UUID that sorts by time, which keeps the ledger's index compact.
pub(crate) fn new_id(now: Millis, rng: &dyn Rng) -> String {
    let [bytes @ .., _, _, _, _, _, _] = rng.random().to_le_bytes();
    uuid::Builder::from_unix_timestamp_millis(now.unsigned_abs(), &bytes)
        .into_uuid()
        .into()
}
