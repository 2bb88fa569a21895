//! Why a command could not run. Every such failure is one message and the exit status 2.

use std::process::ExitCode;

use interlock_contract::Faults;
use interlock_runtime::StartError;
use interlock_server::ListenError;

use crate::screen::{self, BAD};

pub type Outcome = Result<ExitCode, Failure>;

pub enum Failure {
    Catalog(Faults),
    Message(String),
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Failure::Message(message.into())
    }

    pub fn report(self) -> ExitCode {
        match self {
            Failure::Catalog(faults) => screen::complain(faults.render(true)),
            Failure::Message(message) => screen::complain(format!(
                "{BAD}error:{BAD:#} {}",
                interlock_json::printable(&message)
            )),
        }
        ExitCode::from(2)
    }
}

/// The exit status 0 if all is `fine`, and 1 otherwise.
pub fn exit(fine: bool) -> Outcome {
    Ok(ExitCode::from(u8::from(!fine)))
}

impl From<Faults> for Failure {
    fn from(faults: Faults) -> Self {
        Failure::Catalog(faults)
    }
}

impl From<StartError> for Failure {
    fn from(error: StartError) -> Self {
        match error {
            StartError::Catalog(faults) => Failure::Catalog(faults),
            other => Failure::new(other.to_string()),
        }
    }
}

impl From<ListenError> for Failure {
    fn from(error: ListenError) -> Self {
        Failure::new(error.to_string())
    }
}
