//! Who owns a tool's implementation.

use std::time::Duration;

use crate::template::Template;

/// A backend, and how it is reached.
#[derive(Clone, Debug)]
pub enum Plugin {
    /// An HTTP API. Each tool is one request below its URL.
    Http(Endpoint),
    /// An MCP server on streamable HTTP.
    McpHttp {
        /// Where it listens.
        endpoint: Endpoint,
        /// For its handshake and its first list of tools together.
        start_timeout: Duration,
    },
    /// Its `command` is empty: each tool has its own.
    Command(Program),
    /// An MCP server that the gateway starts, on stdio.
    McpStdio {
        /// How it is started.
        program: Program,
        /// For its handshake and its first list of tools together.
        start_timeout: Duration,
    },
}

/// Where a plugin's HTTP requests go.
#[derive(Clone, Debug)]
pub struct Endpoint {
    /// An API's base URL, or an MCP server's own.
    pub url: Template,
    /// Sent with every request.
    pub headers: Vec<(String, Template)>,
}

/// How a plugin's processes are started. No shell is involved.
#[derive(Clone, Debug)]
pub struct Program {
    /// The program, and then its arguments.
    pub command: Vec<Template>,
    /// The environment variables that are set for it.
    pub env: Vec<(String, Template)>,
    /// Its working folder. A relative one starts at the folder of the file that declares it.
    pub cwd: Template,
}

impl Plugin {
    /// Whether it is an MCP server, on either transport.
    pub fn is_mcp(&self) -> bool {
        matches!(self, Plugin::McpHttp { .. } | Plugin::McpStdio { .. })
    }
}
