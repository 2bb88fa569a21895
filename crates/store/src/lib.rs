//! Where the ledger is kept. A store applies the engine's decisions atomically and makes none itself.

mod record;
mod sqlite;

pub use sqlite::{OpenError, SqliteStore};
