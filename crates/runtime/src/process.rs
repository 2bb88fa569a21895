//! What is read from the process itself.

use interlock_engine::{Clock, Millis, SystemClock};

/// The value of an environment variable.
pub fn environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// This machine's time of day.
pub fn now() -> Millis {
    SystemClock.now()
}
