//! What a way of reaching a server must provide, and the requests that it is given.

use std::sync::Arc;

use async_trait::async_trait;
use http::HeaderMap;
use interlock_json::{ObjectWriter, RawJson};

use super::inbox::Inbox;
use super::reply::Reply;
use crate::message::cancellation;
use crate::version::Version;

/// A way to exchange messages with one server.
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

    /// Where it puts the server's own requests and notifications.
    fn inbox(&self) -> &Arc<Inbox>;

    /// Whether an unanswered request may mean that the server ignores methods it does not know.
    fn may_stay_silent(&self) -> bool;
}

/// One request, as a [`Transport`] is given it.
pub struct Outgoing<'a> {
    /// Unique on its connection.
    pub id: u64,
    /// Such as `tools/call`.
    pub method: &'a str,
    /// With `_meta`, if it has any.
    pub params: ObjectWriter,
    /// `None` for `initialize`.
    pub version: Option<Version>,
    /// For a transport that has headers.
    pub headers: HeaderMap,
    /// The conditions on sending it.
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

impl SendOptions<'_> {
    /// For a request that changes nothing, and may always be sent.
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
