//! This process's way to the ledger: transactions that are tried until they land, and waits.

mod handle;
mod locks;
mod lookup;
mod runs;
mod scope;
mod series;
mod transact;
mod wait;
mod watchers;

pub(crate) use handle::{Ledger, patiently};
pub(crate) use scope::{HistoryScope, HistoryUse, Scope};
pub(crate) use transact::{Receipt, Tries};
