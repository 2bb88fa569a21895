//! What the gateway gives this layer to serve: a caller's tools, and the servers behind them.

use std::sync::Arc;

use async_trait::async_trait;
use interlock_json::{ObjectWriter, Raw, RawJson};
use tokio::sync::watch;

use crate::client::Client;
use crate::headers::MirroredArguments;
use crate::message::RpcError;
use crate::peer::Peer;
use crate::profile::Profile;
use crate::session::Session;

/// A result, and its receipt.
pub(super) type Outcome = Result<(RawJson, Option<String>), RpcError>;

/// What one caller can use.
#[async_trait]
pub trait Tools: Send + Sync + 'static {
    /// The array of definitions.
    fn list(&self) -> RawJson;

    /// Dropping the future means that the caller has gone.
    async fn call(&self, call: ToolCall<'_>) -> Result<ToolResult, RpcError>;

    /// The upstreams that the caller may reach with more than a tool call.
    fn offer(&self) -> Offer {
        Offer::default()
    }

    /// Takes on the tools of a wrapped server, and gives the array of those that can be called.
    async fn adopt(&self, _server: &Arc<Client>, _definitions: Vec<RawJson>) -> RawJson {
        self.list()
    }

    /// Changes whenever the list or the offer may have.
    fn generations(&self) -> watch::Receiver<()> {
        watch::channel(()).1
    }

    /// The caller's tenant. It keeps a shared server's questions from going to another's client.
    fn tenant(&self) -> &str {
        ""
    }

    /// Tells the caller from all others.
    fn caller(&self) -> String {
        String::new()
    }

    /// Whether a repeat of a call of this tool must not start a second one.
    fn is_write(&self, _tool: &str) -> bool {
        true
    }

    /// The longest message that is taken from the client.
    fn max_message_bytes(&self) -> usize {
        16 << 20
    }

    /// The tool's arguments that a modern HTTP request must repeat in its headers.
    fn mirrored_arguments(&self, _tool: &str) -> MirroredArguments {
        MirroredArguments::default()
    }

    /// The result with this receipt did not reach the client after all.
    fn undelivered(&self, _receipt: &str) {}
}

/// A server behind the gateway.
#[async_trait]
pub trait Upstream: Send + Sync + 'static {
    /// Its plugin's name. Where several have prompts, each prompt's name starts with it.
    fn name(&self) -> &str;

    /// The connection that serves this client. Fails with a sentence on why there is none.
    async fn connect(&self, peer: &Peer) -> Result<Arc<Client>, String>;

    /// Says who the gateway's only client is.
    fn set_only_client(&self, session: &Arc<Session>, profile: &Profile);
}

/// The upstreams that a caller may reach with more than a tool call.
#[derive(Clone, Default)]
pub struct Offer {
    /// The gateway stands in for this one, and relays all that it does not know.
    pub wrapped: Option<Arc<dyn Upstream>>,
    /// Whether the wrapped server's tasks are offered. Their results reach the client as they are.
    pub relays_tasks: bool,
    /// Those whose resources the caller may list, read and follow.
    pub resources: Vec<Arc<dyn Upstream>>,
    /// Those whose prompts the caller may list and get.
    pub prompts: Vec<Arc<dyn Upstream>>,
    /// Those above, and those behind the tools.
    pub all: Vec<Arc<dyn Upstream>>,
}

/// By agent.
pub type Offers = std::collections::HashMap<String, Offer>;

/// One `tools/call`, as [`Tools::call`] is given it.
pub struct ToolCall<'a> {
    /// The tool, as the client named it.
    pub name: &'a str,
    /// Not yet judged: it may be any JSON, with repeated keys.
    pub arguments: Option<Raw<'a>>,
    /// The request's `_meta`, with the keys of this hop still in it.
    pub meta: &'a interlock_json::Members<'a>,
    /// The client that made it.
    pub peer: &'a Arc<Peer>,
}

/// A result without the fields that depend on the generation.
#[derive(Default)]
pub struct ToolResult {
    /// The result's members, but for `_meta` and `resultType`.
    pub fields: ObjectWriter,
    /// The members of its `_meta`.
    pub meta: ObjectWriter,
    /// Asks for [`Tools::undelivered`] if the result turns out to be lost.
    pub receipt: Option<String>,
}

impl ToolResult {
    pub(super) fn of(fields: ObjectWriter) -> Self {
        ToolResult {
            fields,
            ..ToolResult::default()
        }
    }
}
