//! What a contract says about a call's failure, its late end, and undoing it.

use std::time::Duration;

use crate::expression::Expression;
use crate::route::Run;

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

/// Another implementation of a read.
#[derive(Clone, Debug)]
pub struct Fallback {
    /// The error codes after which it is tried.
    pub errors: Vec<String>,
    /// How a plugin runs it.
    pub run: Run,
}

/// How to learn the end of a call that its backend has only accepted.
#[derive(Clone, Debug)]
pub struct Follow {
    /// Holds of a success that only says "accepted".
    pub when: Expression,
    /// The read that is asked. Its arguments are made from that reply.
    pub read: FollowUp,
    /// Holds if the read shows that the work is done.
    pub done: Expression,
    /// Holds if the read shows that it has ended with no effect.
    pub failed: Option<Expression>,
    /// Gives the read's result the call's shape.
    pub result: Option<Expression>,
    /// The pause between two reads.
    pub every: Duration,
    /// After this the outcome is unknown.
    pub within: Duration,
}

/// How a drill counts the effects of a write.
#[derive(Clone, Debug)]
pub struct EffectCount {
    /// The read that is asked.
    pub read: FollowUp,
    /// Gives the number from its result.
    pub value: Expression,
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
