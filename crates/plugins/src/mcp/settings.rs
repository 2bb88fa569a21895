//! Where an MCP server is, and how it is to be treated.

use std::time::Duration;

use crate::process::Launch;
use crate::remote::Remote;

/// Where a server is, and so which transport reaches it.
#[derive(Clone, PartialEq)]
pub enum Place {
    /// A child process, on stdio.
    Program(Launch),
    /// Streamable HTTP.
    Url(Remote),
}

/// A server whose settings are unchanged lives on across a reload.
#[derive(Clone, PartialEq)]
pub struct Settings {
    /// The plugin's name in the catalog.
    pub name: String,
    /// Starts a sentence about the server.
    pub label: String,
    /// Where it is.
    pub place: Place,
    /// For its handshake and its first list of tools together.
    pub start_timeout: Duration,
    /// The largest message that is taken from it.
    pub max_reply_bytes: usize,
    /// The gateway stands in for it, so each client must find it as it would by itself.
    pub is_wrapped: bool,
}
