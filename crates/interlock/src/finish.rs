//! An agent's final message, and how it was judged.

use interlock_engine::{self as engine, AfterFinish, Caller};

use crate::user::Claims;

/// An agent's final message, which closes its run if the run's calls bear it out.
#[derive(Clone, Debug)]
#[must_use]
pub struct Finish {
    pub(crate) caller: Caller,
    pub(crate) run: String,
    pub(crate) message: String,
    pub(crate) after: AfterFinish,
}

/// How a final message was judged.
#[derive(Clone, Debug)]
#[must_use]
pub struct Verdict(pub(crate) engine::Finish);

impl Finish {
    /// `message` must start with one of the agent's `outcomes` and a colon.
    pub fn new(
        agent: impl Into<String>,
        run: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Finish {
            caller: Caller::anonymous(Caller::DEFAULT_TENANT, agent),
            run: run.into(),
            message: message.into(),
            after: AfterFinish::Close,
        }
    }

    /// Has the message judged, and leaves the run open for the user's next one.
    pub fn keep_open(mut self) -> Self {
        self.after = AfterFinish::StayOpen;
        self
    }

    /// As [`Call::tenant`](crate::Call::tenant) was for the run's calls.
    pub fn tenant(mut self, tenant: impl Into<String>) -> Self {
        self.caller.tenant = tenant.into();
        self
    }

    /// As [`Call::claims`](crate::Call::claims), for an outcome that reads them.
    pub fn claims(mut self, claims: &Claims) -> Self {
        self.caller.claims = claims.0.clone();
        self
    }

    /// As [`Call::subject`](crate::Call::subject) was for the run's calls.
    pub fn subject(mut self, subject: impl Into<String>) -> Self {
        self.caller.subject = subject.into();
        self
    }
}

impl Verdict {
    /// Whether the run's calls bear the message out.
    pub fn accepted(&self) -> bool {
        self.0.error.is_none()
    }

    /// The declared outcome that the message starts with, accepted or not.
    pub fn outcome(&self) -> Option<&str> {
        self.0.outcome.as_deref()
    }

    /// The error's code, unless it was accepted.
    pub fn error_code(&self) -> Option<&str> {
        self.0.error.as_ref().map(|error| error.code.as_str())
    }

    /// The whole verdict as JSON, as the HTTP API gives it. It is fit to hand to a model.
    pub fn to_json(&self) -> String {
        self.0.to_json().into_string()
    }
}
