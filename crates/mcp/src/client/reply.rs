//! What comes of one request to a server.

use interlock_json::{Raw, RawJson, WriteJson, clip};

use crate::message::RpcError;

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
