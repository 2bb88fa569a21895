//! Time and chance, passed in so that tests can decide both.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Milliseconds since 1970.
pub type Millis = i64;

/// Waits are not here: they use tokio's clock, which tests pause.
pub trait World: Send + Sync + 'static {
    fn now(&self) -> Millis;
    fn random(&self) -> u128;

    /// A UUID that sorts by time, which keeps the ledger's index compact.
    fn new_id(&self) -> String {
        let [bytes @ .., _, _, _, _, _, _] = self.random().to_le_bytes();
        uuid::Builder::from_unix_timestamp_millis(self.now().unsigned_abs(), &bytes)
            .into_uuid()
            .into()
    }
}

#[derive(Debug)]
pub struct RealWorld;

impl World for RealWorld {
    #[expect(
        clippy::disallowed_methods,
        reason = "this is the one place that reads the clock"
    )]
    fn now(&self) -> Millis {
        SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .map_or(0, millis)
    }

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
        let half = || u128::from(RandomState::new().hash_one(self.now()));
        half() << 64 | half()
    }
}

pub(crate) fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

/// RFC 3339, in UTC.
pub fn format_time(time: Millis) -> String {
    jiff::Timestamp::from_millisecond(time)
        .map_or_else(|_| time.to_string(), |time| format!("{time:.3}"))
}
