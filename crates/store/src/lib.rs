//! Where the ledger is kept. A store applies the engine's decisions atomically and makes none itself.

mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod record;
mod sqlite;
mod tables;

use std::time::Duration;

use interlock_engine::Millis;

pub use memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use sqlite::{OpenError, SqliteStore};

fn time_before(now: Millis, age: Duration) -> Millis {
    now.saturating_sub(age.as_millis().try_into().unwrap_or(Millis::MAX))
}

/// An id starts with its call's time in hex, so the ids' index leads straight to the old calls.
fn first_id_after(time: Millis) -> String {
    let time = time.max(0) + 1;
    format!("{:08x}-{:04x}", time >> 16, time & 0xffff)
}
