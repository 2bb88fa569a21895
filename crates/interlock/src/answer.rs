//! What a gateway answers.

use interlock_engine as engine;

/// How a call stands.
#[derive(Clone, Debug)]
#[must_use]
pub struct Answer(pub(crate) engine::Answer);

/// Whether a call ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It ran, and there is a result.
    Succeeded,
    /// It was never sent.
    Refused,
    /// It took no effect.
    Failed,
    /// It waits for approval.
    Pending,
    /// It has not ended yet.
    Running,
    /// It may have taken effect.
    Unknown,
    /// It ran, and was undone.
    RolledBack,
}

impl Answer {
    /// The call's id in the ledger. A replay has the first call's.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Whether the call ran.
    pub fn status(&self) -> Status {
        match self.0.status {
            engine::Status::Succeeded => Status::Succeeded,
            engine::Status::Refused => Status::Refused,
            engine::Status::Failed => Status::Failed,
            engine::Status::Pending => Status::Pending,
            engine::Status::Running => Status::Running,
            engine::Status::Unknown => Status::Unknown,
            engine::Status::RolledBack => Status::RolledBack,
        }
    }

    /// Whether this is an earlier call's answer, and nothing was sent again.
    pub fn replayed(&self) -> bool {
        self.0.replayed
    }

    /// The result as JSON, if the call succeeded. Of one over its cap it is the first page, as a string, and
    /// the tool `get_result` gives the others.
    pub fn result(&self) -> Option<String> {
        self.0
            .output
            .as_ref()
            .filter(|_| self.status() == Status::Succeeded)
            .map(|output| output.result().into_string())
    }

    /// The error's code, unless the call succeeded.
    pub fn error_code(&self) -> Option<&str> {
        self.0.error.as_ref().map(|error| error.code.as_str())
    }

    /// The whole answer as JSON, as the HTTP API gives it. It is fit to hand to a model.
    pub fn to_json(&self) -> String {
        self.0.to_json().into_string()
    }
}
