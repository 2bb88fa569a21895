//! A call as a door hands it in.

use std::any::Any;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use interlock_json::RawJson;
use interlock_ledger::{Caller, RequestKey, RunKey};

use crate::observer::Trace;

/// Arguments of more bytes are parsed on the blocking pool, and count toward a limit on memory.
const LARGE_BYTES: usize = 16 << 10;

/// One tool call, unparsed.
#[derive(Clone, Debug)]
pub struct CallRequest {
    /// Who makes it.
    pub caller: Caller,
    /// The tool's name, as it was sent.
    pub tool: String,
    /// The model's own text.
    pub arguments: ArgumentText,
    /// Why the model stopped, in its provider's words.
    pub stop_reason: Option<String>,
    /// Why no call of its turn may run, if the door has read the whole turn.
    pub turn_problem: Option<interlock_dialects::Problem>,
    /// The run that it belongs to.
    pub run: Option<RunName>,
    /// It is refused without a run, whatever its tool needs.
    pub needs_run: bool,
    /// Its `Idempotency-Key` header.
    pub request_key: Option<RequestKey>,
    /// MCP's `_meta`, to be passed on to an MCP upstream. An HTTP upstream gets its `traceparent`.
    pub meta: Option<RawJson>,
    /// See [`Context`].
    pub context: Option<Context>,
    /// Its own span.
    pub trace: Option<Trace>,
}

/// Goes from a door to a capability unread: the way back to an MCP client.
pub type Context = Arc<dyn Any + Send + Sync>;

/// A call's arguments, as they came.
#[derive(Clone, Debug)]
pub enum ArgumentText {
    /// Text, which may or may not be JSON.
    Text(String),
    /// The door received something that is not text, for this reason.
    Unreadable(&'static str),
}

/// How a request says which run it belongs to.
#[derive(Clone, Debug, Hash)]
pub enum RunName {
    /// By an id of its caller's choice.
    Named(String),
    /// The current one of a session's implicit runs.
    Implicit {
        /// Names the stdio process or the MCP session.
        session: String,
    },
}

impl CallRequest {
    /// A call in no run.
    pub fn new(caller: Caller, tool: impl Into<String>, arguments: impl Into<String>) -> Self {
        CallRequest {
            caller,
            tool: tool.into(),
            arguments: ArgumentText::Text(arguments.into()),
            stop_reason: None,
            turn_problem: None,
            run: None,
            needs_run: false,
            request_key: None,
            meta: None,
            context: None,
            trace: None,
        }
    }

    /// See [`crate::Observation::run`].
    pub(crate) fn run_hash(&self) -> Option<u64> {
        let run = (
            &self.caller.tenant,
            &self.caller.subject,
            self.run.as_ref()?,
        );
        Some(BuildHasherDefault::<DefaultHasher>::new().hash_one(run))
    }

    /// About what large arguments hold once they are parsed: their text several times over, and
    /// each value twice. It is 0 for others.
    pub(crate) fn weight(&self) -> usize {
        match &self.arguments {
            ArgumentText::Text(text) if text.len() > LARGE_BYTES => {
                let values = text
                    .bytes()
                    .filter(|byte| matches!(byte, b',' | b'[' | b':'));
                8 * text.len() + 100 * values.count()
            }
            _ => 0,
        }
    }
}

impl RunName {
    pub(crate) fn key(&self, caller: &Caller) -> RunKey {
        match self {
            RunName::Named(id) => RunKey::named(&caller.tenant, &caller.subject, id),
            RunName::Implicit { session } => RunKey::implicit(caller, session),
        }
    }
}
