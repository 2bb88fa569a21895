//! Why a catalog could not be served.

use interlock_contract::Faults;
use interlock_store::OpenError;

/// Why a catalog could not be served. Its text names the cause and the cure.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The catalog, its lock or its environment has faults.
    #[error(transparent)]
    Catalog(#[from] Faults),
    /// The store's file cannot be used.
    #[error(transparent)]
    Open(#[from] OpenError),
    /// The store takes no write.
    #[error(
        "The store {store} cannot be written: {cause}. Check its permissions and the free space, or keep the store somewhere else."
    )]
    Unwritable {
        /// Where it is.
        store: String,
        /// What it said.
        cause: String,
    },
    /// Anything else, in whole sentences.
    #[error("{0}")]
    Other(String),
}
