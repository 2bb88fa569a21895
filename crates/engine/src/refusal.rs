//! Why an action on a recorded call or run changed nothing.

use interlock_ledger::{CommitError, Forbidden, StoreError, WrongState};

/// Why an action on a call or a run changed nothing, or may not have.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    /// There is no such call or run.
    #[error("{0}")]
    NotFound(String),
    /// The action does not fit how it stands.
    #[error("{0}")]
    WrongState(String),
    /// It is not this person's to do.
    #[error("{0}")]
    Forbidden(String),
    /// It names what the catalog does not have.
    #[error("{0}")]
    Unfit(String),
    /// The store failed.
    #[error("The ledger cannot be reached: {0}. Look at the call before you try again.")]
    Store(#[from] StoreError),
}

impl From<WrongState> for Refusal {
    fn from(error: WrongState) -> Self {
        Refusal::WrongState(error.0)
    }
}

impl From<Forbidden> for Refusal {
    fn from(error: Forbidden) -> Self {
        Refusal::Forbidden(error.0)
    }
}

impl From<CommitError> for Refusal {
    fn from(error: CommitError) -> Self {
        Refusal::Store(error.into())
    }
}
