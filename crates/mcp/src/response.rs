//! Messages on their way to a client.

use interlock_json::{Raw, RawJson};
use tokio::sync::mpsc;

use crate::message::{Message, RpcError};

/// Messages for a client that is behind by this many are dropped: no server waits for it.
pub(crate) const BACKLOG: usize = 4096;

/// A way to the client, for as long as somebody reads it.
pub(crate) type ClientSender = mpsc::WeakSender<Response>;

/// What to send to the client.
pub struct Response {
    /// One JSON-RPC message, or a batch of them.
    pub text: RawJson,
    /// Over HTTP.
    pub status: u16,
    pub(crate) receipts: Vec<String>,
}

impl Response {
    pub(crate) fn message(text: RawJson) -> Self {
        Response {
            text,
            status: 200,
            receipts: Vec::new(),
        }
    }

    /// An error response to the request `id`, with its status over HTTP.
    pub fn error(id: Option<Raw<'_>>, error: RpcError, status: u16) -> Self {
        Response {
            status,
            ..Response::message(Message::response(id, &Err::<bool, _>(error)))
        }
    }
}

/// Says whether the message was taken.
pub(crate) fn send(sender: Option<&ClientSender>, message: RawJson) -> bool {
    sender
        .and_then(ClientSender::upgrade)
        .is_some_and(|sender| sender.try_send(Response::message(message)).is_ok())
}
