//! Which records are old.

use std::time::Duration;

use interlock_ledger::{Millis, millis};

pub(crate) fn time_before(now: Millis, age: Duration) -> Millis {
    now.saturating_sub(millis(age))
}

/// An id starts with its call's time in hex, so the ids' index leads straight to the old calls.
pub(crate) fn first_id_after(time: Millis) -> String {
    let time = time.max(0) + 1;
    format!("{:08x}-{:04x}", time >> 16, time & 0xffff)
}
