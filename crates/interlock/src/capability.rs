//! The seam for whatever runs a tool.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use interlock_engine::{self as engine, Output, Report, Signal};
use interlock_json::WriteJson;

/// Runs one attempt of a tool, and says what happened. The gateway alone decides what follows, so never
/// send twice.
///
/// It is trusted code, and runs with all the rights of your program.
pub trait Capability: Send + Sync + 'static {
    /// Gives the result as JSON, or else as plain text. If the future is dropped or panics, a write's outcome
    /// is unknown.
    fn attempt(&self, attempt: &Attempt) -> impl Future<Output = Result<String, ToolError>> + Send;

    /// Where attempts go, such as an address. A pending approval does not outlive a change to it.
    fn destination(&self) -> String {
        String::new()
    }
}

/// A call that has passed every guard of its contract.
#[derive(Clone, Debug)]
pub struct Attempt {
    call_id: String,
    tool: String,
    arguments: String,
    caller: Caller,
}

/// Whose call it is.
#[derive(Clone, Debug)]
pub struct Caller(pub(crate) Arc<engine::Caller>);

/// Why an attempt gave no result, and whether it may have taken effect.
///
/// Any other error converts to one that may have, so `?` is always on the safe side.
#[derive(Clone, Debug)]
pub struct ToolError(Report);

impl Attempt {
    pub(crate) fn new(tool: &str, attempt: &engine::Attempt) -> Self {
        Attempt {
            call_id: attempt.call_id.clone(),
            tool: tool.into(),
            arguments: attempt.arguments.to_raw().into_string(),
            caller: Caller(attempt.caller.clone()),
        }
    }

    /// The same on every attempt of one call, so a backend can deduplicate by it.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The tool's name in the catalog.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// A JSON object, with the bound arguments and without the key.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// Whose call it is.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }
}

impl Caller {
    /// `default`, unless the call named one.
    pub fn tenant(&self) -> &str {
        &self.0.tenant
    }

    /// Empty, unless the call named one.
    pub fn subject(&self) -> &str {
        &self.0.subject
    }

    /// A JSON object, which is empty unless the call gave one.
    pub fn claims(&self) -> String {
        self.0.claims.to_raw().into_string()
    }

    /// The agent's name in the catalog.
    pub fn agent(&self) -> &str {
        &self.0.agent
    }
}

impl ToolError {
    /// The tool could not be reached, and nothing was sent. The call fails with `upstream_unreachable`.
    pub fn not_sent(reason: impl fmt::Display) -> Self {
        ToolError(Report::NotSent {
            reason: reason.to_string(),
        })
    }

    /// The tool turned the call down, and nothing took effect. The call fails with `upstream_error`, or with
    /// one of the contract's `errors`, which see the message as `response.text`.
    pub fn no_effect(message: impl fmt::Display) -> Self {
        ToolError(Report::answered(
            Signal::Declined,
            Output::Value(message.to_string().to_raw()),
        ))
    }

    /// It may have taken effect. A read fails, and a write is `unknown`.
    pub fn unknown(reason: impl fmt::Display) -> Self {
        ToolError(Report::NoAnswer {
            reason: reason.to_string(),
        })
    }
}

impl<E: std::error::Error> From<E> for ToolError {
    fn from(error: E) -> Self {
        ToolError::unknown(error)
    }
}

/// A [`Capability`] as the engine wants it.
pub(crate) struct Adapter<C> {
    pub tool: String,
    pub capability: C,
}

#[async_trait]
impl<C: Capability> engine::Capability for Adapter<C> {
    async fn attempt(&self, attempt: engine::Attempt) -> Report {
        match self
            .capability
            .attempt(&Attempt::new(&self.tool, &attempt))
            .await
        {
            Ok(result) => Report::Answered(engine::Reply {
                remark: None,
                headers: Default::default(),
                signal: Signal::Success,
                output: (result.len() <= attempt.max_reply_bytes)
                    .then(|| Output::from_body(result.as_bytes())),
                retry_after: None,
            }),
            Err(ToolError(report)) => report,
        }
    }

    fn destination(&self) -> String {
        self.capability.destination()
    }
}
