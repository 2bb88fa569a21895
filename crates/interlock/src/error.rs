//! Why a gateway could not do as it was asked.

use interlock_engine::{Refusal, StoreError};
use interlock_runtime::StartError;

/// Why a catalog could not be served, or a decision could not be made. Its text names the cause and
/// the cure.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Cause);

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Start(StartError),
    #[error(transparent)]
    Refused(Refusal),
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// Whether the ledger could not be reached. A decision may then have been recorded or not, so
    /// look at the call before you try again. After any other error nothing has changed.
    pub fn is_ledger_unavailable(&self) -> bool {
        matches!(self.0, Cause::Refused(Refusal::Store(_)))
    }

    pub(crate) fn start(error: impl Into<StartError>) -> Self {
        Error(Cause::Start(error.into()))
    }

    pub(crate) fn refused(refusal: Refusal) -> Self {
        Error(Cause::Refused(refusal))
    }

    pub(crate) fn store(error: StoreError) -> Self {
        Error::refused(error.into())
    }

    pub(crate) fn invalid(why: String) -> Self {
        Error(Cause::Invalid(why))
    }
}
