//! What is asked of a gateway.

use interlock_engine::{CallRequest, Caller, RunName};

use crate::user::Claims;

/// One tool call.
#[derive(Clone, Debug)]
#[must_use]
pub struct Call(pub(crate) CallRequest);

impl Call {
    /// `arguments` is the model's own text, unparsed and unrepaired. A catalog that declares no agent
    /// has one named `default`.
    pub fn new(
        agent: impl Into<String>,
        tool: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Call(CallRequest::new(
            Caller::anonymous(Caller::DEFAULT_TENANT, agent),
            tool,
            arguments,
        ))
    }

    /// Whose call it is. The tenant is `default` otherwise.
    pub fn tenant(mut self, tenant: impl Into<String>) -> Self {
        self.0.caller.tenant = tenant.into();
        self
    }

    /// The user for whom it is made. Each subject has runs and keyless calls of its own, and sees
    /// only its own results. Expressions see it as `caller.subject`.
    pub fn subject(mut self, subject: impl Into<String>) -> Self {
        self.0.caller.subject = subject.into();
        self
    }

    /// What your program knows of that user. Expressions see it as `caller.claims`.
    pub fn claims(mut self, claims: &Claims) -> Self {
        self.0.caller.claims = claims.0.clone();
        self
    }

    /// The run that it belongs to: one task of the agent's, under an id of your choice.
    pub fn run(mut self, run: impl Into<String>) -> Self {
        self.0.run = Some(RunName::Named(run.into()));
        self
    }

    /// Why the model stopped, in its provider's words. After a stop that is not clean, nothing runs.
    pub fn stop_reason(mut self, reason: impl Into<String>) -> Self {
        self.0.stop_reason = Some(reason.into());
        self
    }
}
