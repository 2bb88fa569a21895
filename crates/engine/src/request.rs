//! A call as a door hands it in.

use interlock_contract::{Digest, Variables};
use interlock_json::{Object, RawJson};

use crate::{RunLookup, Trace};

/// How the id of an implicit run starts.
pub(crate) const IMPLICIT_RUN: &str = "mcp-";

#[derive(Clone, Debug)]
pub struct Caller {
    pub tenant: String,
    pub agent: String,
    /// Who holds the credential. Empty where there is none.
    pub subject: String,
    pub claims: Object,
}

#[derive(Clone, Debug)]
pub struct CallRequest {
    pub caller: Caller,
    pub tool: String,
    pub arguments: ArgumentText,
    /// Why the model stopped, in its provider's words.
    pub stop_reason: Option<String>,
    pub run: Option<RunName>,
    pub request_key: Option<RequestKey>,
    /// MCP's `_meta`, to be passed on to an MCP upstream. An HTTP upstream gets its `traceparent`.
    pub meta: Option<RawJson>,
    pub context: Option<Context>,
    pub trace: Option<Trace>,
}

/// Goes from a door to a capability unread: the way back to an MCP client.
pub type Context = std::sync::Arc<dyn std::any::Any + Send + Sync>;

#[derive(Clone, Debug)]
pub enum ArgumentText {
    Text(String),
    /// The door received something that is not text, for this reason.
    Unreadable(&'static str),
}

/// An HTTP `Idempotency-Key`, which makes a repeated request get the first one's answer.
#[derive(Clone, Debug)]
pub struct RequestKey {
    pub key: String,
    /// Names what was asked, so that a key reused for another request is noticed.
    pub content: Digest,
    /// The call's position, in a request that has several.
    pub part: Option<usize>,
}

impl Caller {
    pub const DEFAULT_TENANT: &str = "default";

    pub fn anonymous(tenant: impl Into<String>, agent: impl Into<String>) -> Self {
        Caller {
            tenant: tenant.into(),
            agent: agent.into(),
            subject: String::new(),
            claims: Object::default(),
        }
    }

    /// Fails with the rule that `name` breaks. The same rule holds for every label that a caller chooses.
    pub fn check_label(name: &str) -> Result<(), &'static str> {
        let fits = (1..=256).contains(&name.len())
            && name.trim() == name
            && !name.contains(char::is_control);
        fits.then_some(()).ok_or(
            "must be 1 to 256 bytes of text, with no control character and no space at either end",
        )
    }

    /// `caller` and `call`, as expressions see them.
    pub(crate) fn variables(&self, call_id: &str, tool: &str) -> Variables {
        let caller = Object::default()
            .with("tenant", self.tenant.as_str())
            .with("agent", self.agent.as_str())
            .with("subject", self.subject.as_str())
            .with("claims", self.claims.clone());
        Variables::default()
            .with_object("caller", &caller)
            .with_object(
                "call",
                &Object::default().with("id", call_id).with("tool", tool),
            )
    }
}

impl CallRequest {
    pub fn new(caller: Caller, tool: impl Into<String>, arguments: impl Into<String>) -> Self {
        let arguments = ArgumentText::Text(arguments.into());
        CallRequest {
            caller,
            tool: tool.into(),
            arguments,
            stop_reason: None,
            run: None,
            request_key: None,
            meta: None,
            context: None,
            trace: None,
        }
    }
}

#[derive(Clone, Debug)]
pub enum RunName {
    Named(String),
    /// The current one of the implicit runs of this process or session.
    Implicit {
        session: String,
    },
}

impl RunName {
    pub(crate) fn lookup(&self, caller: &Caller, with_calls: bool) -> RunLookup {
        let (id, is_series) = match self {
            RunName::Named(id) => (id.clone(), false),
            // Operators see a run's id, and must not learn the session's from it.
            RunName::Implicit { session } => (
                format!(
                    "{IMPLICIT_RUN}{:.16}-",
                    Digest::of(&["session", session]).to_string()
                ),
                true,
            ),
        };
        RunLookup {
            tenant: caller.tenant.clone(),
            subject: caller.subject.clone(),
            id,
            is_series,
            with_calls,
        }
    }
}
