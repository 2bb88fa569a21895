//! What a contract says about admitting a call, about its failure, and about undoing it.

use std::time::Duration;

use crate::expression::Expression;

/// A condition that a call must meet to be admitted.
#[derive(Clone, Debug)]
pub struct Check {
    /// The condition.
    pub that: Expression,
    /// What the model is told if it does not hold.
    pub otherwise: String,
}

/// Which calls wait for a person before they run.
#[derive(Clone, Debug)]
pub struct Approval {
    /// `None` gates every call.
    pub when: Option<Expression>,
    /// How long a call may wait for a decision.
    pub expires: Duration,
}

/// Which failures are followed by another send.
#[derive(Clone, Debug)]
pub struct Retry {
    /// The error codes that are retried. Each says that nothing took effect.
    pub errors: Vec<String>,
    /// Caps all sends of one call, also those that follow an unknown outcome.
    pub max_attempts: u32,
    /// The first pause, which doubles with each attempt.
    pub backoff: Duration,
}

/// A sliding window over one tool's admitted calls.
#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    /// How many are admitted in one window.
    pub calls: u32,
    /// The window's length.
    pub per: Duration,
    /// Whose calls are counted together.
    pub scope: Scope,
}

/// Whose calls a rate limit counts together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those of one tenant.
    Tenant,
    /// Those of one agent of one tenant.
    Agent,
    /// Those of one run.
    Run,
    /// Everyone's.
    Global,
}

/// What follows when a write may or may not have taken effect.
#[derive(Clone, Debug)]
pub enum OnUnknown {
    /// The call and its repeats stay unknown until an operator resolves it.
    Hold,
    /// The caller is told, and a repeat is a new call.
    Report,
    /// It is sent again under the same id while attempts remain, and then held.
    Retry,
    /// A read is asked whether it happened.
    Reconcile(Box<Reconcile>),
}

/// How to find out whether a write took effect.
#[derive(Clone, Debug)]
pub struct Reconcile {
    /// The read that is asked.
    pub read: FollowUp,
    /// Holds if the read's result shows the write.
    pub happened: Expression,
    /// Gives the read's result the write's shape.
    pub result: Option<Expression>,
    /// How long to wait before the read is made.
    pub after: Duration,
    /// A send that has not landed when the read is made never will.
    pub is_final: bool,
}

/// A call that the gateway makes on another call's behalf.
#[derive(Clone, Debug)]
pub struct FollowUp {
    /// The name of the tool that is called.
    pub tool: String,
    /// Each argument's name, with the expression that gives its value.
    pub arguments: Vec<(String, Expression)>,
}

impl Retry {
    /// `retry: none`: a call is sent once.
    pub const NONE: Retry = Retry {
        errors: Vec::new(),
        max_attempts: 1,
        backoff: Duration::from_millis(200),
    };
}

impl Scope {
    /// Every scope.
    pub const ALL: [Scope; 4] = [Scope::Tenant, Scope::Agent, Scope::Run, Scope::Global];

    /// As a catalog spells it.
    pub fn name(self) -> &'static str {
        match self {
            Scope::Tenant => "tenant",
            Scope::Agent => "agent",
            Scope::Run => "run",
            Scope::Global => "global",
        }
    }
}
