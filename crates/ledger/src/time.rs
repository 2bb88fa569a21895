//! Time as the ledger counts it.

use std::time::Duration;

/// Milliseconds since 1970, or a number of them.
pub type Millis = i64;

/// Tells the time of day. It is passed in, so that a test can decide it.
pub trait Clock: Send + Sync + 'static {
    /// The time now.
    fn now(&self) -> Millis;
}

/// A duration in milliseconds, or the most that there can be.
pub fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

/// RFC 3339, in UTC.
pub fn format_time(time: Millis) -> String {
    match jiff::Timestamp::from_millisecond(time) {
        Ok(time) => format!("{time:.3}"),
        Err(_) => time.to_string(),
    }
}
