//! The seam between the engine and whatever runs a tool.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use interlock_json::{Object, RawJson};
use interlock_ledger::{Caller, Output};

use crate::request::Context;
use crate::wire::Wire;

/// Runs one attempt and reports what it saw. It never sends twice, and it decides nothing.
#[async_trait]
pub trait Capability: Send + Sync + 'static {
    /// One that waits for anything before it sends must ask [`Wire::may_send`] afterwards.
    async fn attempt(&self, attempt: Attempt) -> Report;

    /// Why no call may be sent, if it is known that the tool is not the one that was locked.
    fn quarantine(&self) -> Option<String> {
        None
    }

    /// The address or command that attempts go to. An approval does not outlive a change to it.
    fn destination(&self) -> String {
        String::new()
    }
}

/// Only the engine makes one, and only from arguments that a contract accepted.
#[derive(Clone)]
#[non_exhaustive]
pub struct Attempt {
    /// The same on every attempt of a call.
    pub call_id: String,
    /// Counts the call's attempts, from 1.
    pub number: u32,
    /// The run that the call is in.
    pub run: Option<String>,
    /// What is to be sent.
    pub arguments: Object,
    /// Whose call it is.
    pub caller: Arc<Caller>,
    /// See [`crate::CallRequest::meta`].
    pub meta: Option<RawJson>,
    /// See [`Context`].
    pub context: Option<Context>,
    /// A longer reply is not read.
    pub max_reply_bytes: usize,
    /// Its leave to send.
    pub wire: Wire,
}

/// What an attempt came to.
#[derive(Clone, Debug)]
pub enum Report {
    /// No byte of the call left the gateway.
    NotSent {
        /// Why not.
        reason: String,
    },
    /// A wrapper kept the call from the tool.
    Refused {
        /// What the model is told.
        reason: String,
    },
    /// Nothing was sent. See [`Capability::quarantine`].
    Quarantined {
        /// What has changed.
        reason: String,
    },
    /// A whole reply came.
    Answered(Reply),
    /// A function says that nothing took effect.
    NoEffect {
        /// Its own code for that.
        code: Option<String>,
        /// What the model is told.
        why: String,
    },
    /// A function ended in an exception that says nothing of its effect.
    Raised {
        /// For operators alone.
        trace: String,
    },
    /// The call may have arrived, and no whole reply came.
    NoAnswer {
        /// What went wrong.
        reason: String,
    },
}

/// What a tool answered.
#[derive(Clone, Debug)]
pub struct Reply {
    /// Whether it is a success.
    pub signal: Signal,
    /// `None` if it was over the limit, or was an error's body that broke off.
    pub output: Option<Output>,
    /// A sentence on what the reply says outside its output, such as where it redirects.
    pub remark: Option<String>,
    /// Its headers by lower-case name, if [`interlock_contract::Tool::wants_headers`].
    pub headers: Object,
    /// How long the tool asks to be left alone.
    pub retry_after: Option<Duration>,
}

/// How a reply says whether it is a success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// It says so.
    Success,
    /// By its HTTP status.
    HttpStatus(u16),
    /// The tool itself says that it failed, as with MCP's `isError`.
    ToolError,
    /// The tool says that it failed, and that nothing took effect.
    Declined,
    /// It is a JSON-RPC error with this code.
    RpcError(i64),
    /// By a command's exit code.
    Exit(i32),
}

impl Signal {
    /// Whether the tool says that it did as it was asked.
    pub fn is_success(self) -> bool {
        matches!(
            self,
            Signal::Success | Signal::Exit(0) | Signal::HttpStatus(200..300)
        )
    }

    /// That of a success which the ledger has kept.
    pub(crate) fn of_success(http_status: Option<u16>) -> Self {
        http_status.map_or(Signal::Success, Signal::HttpStatus)
    }

    pub(crate) fn http_status(self) -> Option<u16> {
        match self {
            Signal::HttpStatus(status) => Some(status),
            _ => None,
        }
    }

    pub(crate) fn exit_code(self) -> Option<i32> {
        match self {
            Signal::Exit(code) => Some(code),
            _ => None,
        }
    }
}

impl Report {
    /// A reply that was read whole.
    pub fn answered(signal: Signal, output: Output) -> Self {
        Report::Answered(Reply {
            remark: None,
            headers: Object::default(),
            signal,
            output: Some(output),
            retry_after: None,
        })
    }

    /// For an attempt that [`Wire::may_send`] has denied.
    pub fn denied() -> Self {
        Report::NotSent {
            reason: "its leave to send had ended".into(),
        }
    }
}
