//! Behaviour before and after a tool.

use std::sync::Arc;

use async_trait::async_trait;
use interlock_engine::{self as engine, Output, Report};

use crate::capability::Attempt;

/// Runs around each attempt of a tool, inside the contract's guards: a call that they refuse or replay never
/// reaches it. It cannot change the arguments or send twice.
pub trait Wrapper: Send + Sync + 'static {
    /// An error refuses the call with `check_failed`, and the model reads its text.
    fn before(&self, _attempt: &Attempt) -> impl Future<Output = Result<(), String>> + Send {
        async { Ok(()) }
    }

    /// Takes the result of a success as JSON, and gives the one to record and answer with.
    fn after(&self, _attempt: &Attempt, result: String) -> impl Future<Output = String> + Send {
        async { result }
    }
}

pub(crate) struct Wrapped<W> {
    pub tool: String,
    pub wrapper: Arc<W>,
    pub inner: Arc<dyn engine::Capability>,
}

#[async_trait]
impl<W: Wrapper> engine::Capability for Wrapped<W> {
    fn quarantine(&self) -> Option<String> {
        self.inner.quarantine()
    }

    async fn attempt(&self, attempt: engine::Attempt) -> Report {
        let shown = Attempt::new(&self.tool, &attempt);
        attempt.wire.connecting();
        if let Err(reason) = self.wrapper.before(&shown).await {
            return Report::Refused { reason };
        }
        if !attempt.wire.may_send() {
            return Report::denied();
        }
        let mut report = self.inner.attempt(attempt).await;
        if let Report::Answered(engine::Reply {
            signal,
            output: Some(output),
            ..
        }) = &mut report
            && signal.is_success()
        {
            let result = output.result();
            let reshaped = self.wrapper.after(&shown, result.to_string()).await;
            // An MCP result's other forms would still show what was taken out.
            if reshaped != result.as_str() {
                *output = Output::from_body(reshaped.as_bytes());
            }
        }
        report
    }
}
