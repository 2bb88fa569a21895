//! What a contract says about admitting a call, about its failure, and about undoing it.

use std::time::Duration;

use crate::expression::Expression;

#[derive(Clone, Debug)]
pub struct Check {
    pub that: Expression,
    /// What the model is told if it does not hold.
    pub otherwise: String,
}

#[derive(Clone, Debug)]
pub struct Approval {
    /// `None` gates every call.
    pub when: Option<Expression>,
    pub expires: Duration,
}

#[derive(Clone, Debug)]
pub struct Retry {
    pub errors: Vec<String>,
    /// Caps all sends of one call, also those that follow an unknown outcome.
    pub max_attempts: u32,
    pub backoff: Duration,
}

#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    pub calls: u32,
    pub per: Duration,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Tenant,
    Agent,
    Run,
    Global,
}

#[derive(Clone, Debug)]
pub enum OnUnknown {
    Hold,
    Report,
    Retry,
    Reconcile(Box<Reconcile>),
}

#[derive(Clone, Debug)]
pub struct Reconcile {
    pub read: FollowUp,
    pub happened: Expression,
    /// Gives the read's result the write's shape.
    pub result: Option<Expression>,
    pub after: Duration,
    /// A send that has not landed when the read is made never will.
    pub is_final: bool,
}

/// A call that the gateway makes on another call's behalf.
#[derive(Clone, Debug)]
pub struct FollowUp {
    pub tool: String,
    pub arguments: Vec<(String, Expression)>,
}

impl Retry {
    pub const NONE: Retry = Retry {
        errors: Vec::new(),
        max_attempts: 1,
        backoff: Duration::from_millis(200),
    };
}

impl Scope {
    pub const ALL: [Scope; 4] = [Scope::Tenant, Scope::Agent, Scope::Run, Scope::Global];

    pub fn name(self) -> &'static str {
        match self {
            Scope::Tenant => "tenant",
            Scope::Agent => "agent",
            Scope::Run => "run",
            Scope::Global => "global",
        }
    }
}
