//! Who owns a tool's implementation.

use std::time::Duration;

use crate::template::Template;

#[derive(Clone, Debug)]
pub enum Plugin {
    Http(Endpoint),
    McpHttp {
        endpoint: Endpoint,
        start_timeout: Duration,
    },
    /// Its `command` is empty: each tool has its own.
    Command(Program),
    McpStdio {
        program: Program,
        start_timeout: Duration,
    },
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub url: Template,
    pub headers: Vec<(String, Template)>,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub command: Vec<Template>,
    pub env: Vec<(String, Template)>,
    pub cwd: Template,
}

impl Plugin {
    pub fn is_mcp(&self) -> bool {
        matches!(self, Plugin::McpHttp { .. } | Plugin::McpStdio { .. })
    }
}
