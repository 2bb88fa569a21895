//! What comes of one request to a server.

use interlock_json::{Raw, RawJson, WriteJson, clip};

use crate::message::RpcError;

/// The outcome of one request, down to whether it left at all.
#[derive(Debug)]
pub enum Reply {
    /// The server's `result`.
    Result(RawJson),
    /// The server's `error`.
    Error(RpcError),
    /// An HTTP error, with the JSON-RPC error in it if there is one.
    Http {
        /// The response's status.
        status: u16,
        /// The response's body, as text.
        body: String,
        /// The JSON-RPC error in the body.
        error: Option<RpcError>,
        /// The pause that `Retry-After` asks for.
        retry_after: Option<std::time::Duration>,
    },
    /// No byte of the request left, for this reason.
    NotSent(String),
    /// The request may have arrived, and no usable response came, for this reason.
    NoAnswer(String),
}

impl Reply {
    /// From the outcome of a [`Message::Response`](crate::Message::Response).
    pub fn of(outcome: Result<Raw<'_>, RpcError>) -> Self {
        outcome.map_or_else(Reply::Error, |result| Reply::Result(result.to_raw()))
    }

    /// The server's JSON-RPC error, in whichever way it came.
    pub(crate) fn error(&self) -> Option<&RpcError> {
        match self {
            Reply::Error(error) => Some(error),
            Reply::Http { error, .. } => error.as_ref(),
            _ => None,
        }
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

    pub(super) fn into_result(self) -> Result<RawJson, String> {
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
