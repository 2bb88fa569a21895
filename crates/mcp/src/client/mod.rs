//! Calling an MCP server of either generation, for a client of either. No request is ever sent twice.

mod changes;
mod handshake;
mod inbox;
mod lists;
mod pipes;
mod rounds;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use http::HeaderMap;
use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson, clip};

pub use changes::Changes;
pub use inbox::Inbox;
pub(crate) use inbox::Notice;
pub use pipes::Pipes;
pub use rounds::Call;

use crate::headers::MirroredArguments;
use crate::server::Identity;
use crate::{Message, RpcError, Version};

#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// Dropping the future cancels the request.
    async fn request(&self, request: Outgoing<'_>) -> Reply;

    /// Sends a notification or a response.
    async fn send(&self, message: RawJson, version: Version);

    /// Asks for a request to be cancelled while its reply is still awaited. False if there is no such way.
    async fn cancel(&self, id: u64, version: Version) -> bool {
        self.send(cancellation(id), version).await;
        true
    }

    /// Opens the way on which a legacy server sends what belongs to no request.
    async fn listen(&self, _version: Version) {}

    fn inbox(&self) -> &Arc<Inbox>;

    /// Whether an unanswered request may mean that the server ignores methods it does not know.
    fn may_stay_silent(&self) -> bool;
}

pub struct Outgoing<'a> {
    pub id: u64,
    pub method: &'a str,
    pub params: ObjectWriter,
    /// `None` for `initialize`.
    pub version: Option<Version>,
    /// For a transport that has headers.
    pub headers: HeaderMap,
    pub options: SendOptions<'a>,
}

/// Asked after all waits, just before the first byte of a request can leave. On false nothing is written.
///
/// It may be asked more than once, and by another task, but never after the request's future has been dropped.
pub type MaySend = Arc<dyn Fn() -> bool + Send + Sync>;

/// What the sender of a request needs from its transport.
#[derive(Clone, Copy)]
pub struct SendOptions<'a> {
    /// `None` always may.
    pub may_send: Option<&'a MaySend>,
    /// Losing this request is costly, so a connection that may be stale is not used.
    pub has_effect: bool,
}

#[derive(Debug)]
pub enum Reply {
    Result(RawJson),
    Error(RpcError),
    /// An HTTP error, with the JSON-RPC error in it if there is one.
    Http {
        status: u16,
        body: String,
        error: Option<RpcError>,
        retry_after: Option<std::time::Duration>,
    },
    NotSent(String),
    NoAnswer(String),
}

pub struct Client {
    link: Link,
    pub identity: Identity,
    /// The server's.
    pub capabilities: RawJson,
    /// By tool, as they were last listed.
    mirrored: Mutex<HashMap<String, MirroredArguments>>,
    watched: changes::Watched,
}

/// All that a request needs. Tasks hold this, so that they do not keep the client alive.
#[derive(Clone)]
struct Link {
    transport: Arc<dyn Transport>,
    version: Version,
}

impl SendOptions<'_> {
    pub const NONE: SendOptions<'static> = SendOptions {
        may_send: None,
        has_effect: false,
    };
}

impl Outgoing<'_> {
    /// The requests that begin a connection cannot be.
    pub fn can_be_cancelled(&self) -> bool {
        !matches!(self.method, "initialize" | "server/discover")
    }
}

impl Client {
    pub fn inbox(&self) -> &Arc<Inbox> {
        self.link.transport.inbox()
    }

    pub fn is_open(&self) -> bool {
        !self.inbox().closed.is_cancelled()
    }

    pub fn version(&self) -> Version {
        self.link.version
    }

    /// Whether the server has the capability at a path such as `resources.subscribe`.
    pub fn offers(&self, path: &str) -> bool {
        let found = path
            .split('.')
            .try_fold(self.capabilities.as_raw(), Raw::get);
        found.is_some_and(|value| value.is_object() || value.is_true())
    }

    /// Whether one client has the connection to itself.
    pub(crate) fn is_owned(&self) -> bool {
        self.inbox().owner.is_some()
    }

    pub(crate) async fn notify(&self, method: &str, params: impl WriteJson) {
        self.link
            .transport
            .send(Message::call(None, method, params), self.version())
            .await;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.inbox().closed.cancel();
    }
}

/// The notification that gives up on a request.
pub fn cancellation(id: u64) -> RawJson {
    Message::call(
        None,
        "notifications/cancelled",
        ObjectWriter::new().field("requestId", id),
    )
}

impl Reply {
    pub fn of(outcome: Result<Raw<'_>, RpcError>) -> Self {
        outcome.map_or_else(Reply::Error, |result| Reply::Result(result.to_raw()))
    }

    /// The server's own error if it gave one, and ours otherwise.
    pub(crate) fn into_outcome(self) -> Result<RawJson, RpcError> {
        match self {
            Reply::Error(error)
            | Reply::Http {
                error: Some(error), ..
            } => Err(error),
            other => other
                .into_result()
                .map_err(|why| RpcError::internal(format!("The server gave no result: {why}."))),
        }
    }

    fn into_result(self) -> Result<RawJson, String> {
        match self {
            Reply::Result(result) => Ok(result),
            Reply::Error(error) => Err(format!(
                "it answered with the error {}: {}",
                error.code,
                clip(&error.message, 300)
            )),
            Reply::Http { status, body, .. } => Err(format!(
                "it answered with HTTP {status} {}",
                clip(body.trim(), 300)
            )),
            Reply::NotSent(reason) | Reply::NoAnswer(reason) => Err(reason),
        }
    }
}
