//! Where the ledger is kept. A store checks what a commit expects and writes it. It decides nothing.

#![warn(missing_docs)]

mod check;
mod first_format;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod progress;
mod record;
mod retention;
mod sqlite;
mod sums;

pub use memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use sqlite::{OpenError, SqliteStore};
