//! Where the ledger is kept. A store applies the engine's decisions atomically and makes none itself.

mod memory;
mod record;
mod sqlite;

use std::time::Duration;

use interlock_engine::Millis;

pub use memory::MemoryStore;
pub use sqlite::{OpenError, SqliteStore};

fn time_before(now: Millis, age: Duration) -> Millis {
    now.saturating_sub(age.as_millis().try_into().unwrap_or(Millis::MAX))
}
