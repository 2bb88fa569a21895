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
    /// Where its bearer tokens come from.
    pub auth: Option<BackendAuth>,
    /// Its own authority, and the gateway's certificate for it.
    pub tls: Option<TlsFiles>,
}

/// How a backend's bearer tokens are got.
#[derive(Clone, Debug)]
pub enum BackendAuth {
    /// As a service account.
    ClientCredentials(Box<ClientCredentials>),
    /// As the person who ran `interlock login`.
    Login {
        /// What is asked for. If it is empty, the server says.
        scopes: Vec<String>,
    },
    /// As each call's own user.
    TokenService {
        /// Who is asked for a user's token.
        url: Template,
        /// Sent with that request.
        headers: Vec<(String, Template)>,
    },
}

/// The settings of OAuth's client credentials grant.
#[derive(Clone, Debug)]
pub struct ClientCredentials {
    /// Where tokens are given out.
    pub token_url: Template,
    /// The service account's name.
    pub client_id: Template,
    /// Its password.
    pub client_secret: Template,
    /// The two go in the form, and not in a header.
    pub is_secret_in_body: bool,
    /// What is asked for.
    pub scopes: Vec<String>,
    /// The API that the token is for, where a provider wants that named.
    pub audience: Option<Template>,
}

/// Each is the path of a PEM file, or the PEM text itself.
#[derive(Clone, Debug)]
pub struct TlsFiles {
    /// The authorities to trust in place of the system's.
    pub ca: Option<Template>,
    /// A client certificate, and its key.
    pub identity: Option<(Template, Template)>,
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
    /// Where its requests go, unless it is a program.
    pub fn endpoint(&self) -> Option<&Endpoint> {
        match self {
            Plugin::Http(endpoint) | Plugin::McpHttp { endpoint, .. } => Some(endpoint),
            Plugin::Command(_) | Plugin::McpStdio { .. } => None,
        }
    }

    /// Whether each user reaches it with a token of their own.
    pub fn has_user_tokens(&self) -> bool {
        let auth = self.endpoint().and_then(|endpoint| endpoint.auth.as_ref());
        matches!(auth, Some(BackendAuth::TokenService { .. }))
    }

    /// Whether it is an MCP server, on either transport.
    pub fn is_mcp(&self) -> bool {
        matches!(self, Plugin::McpHttp { .. } | Plugin::McpStdio { .. })
    }
}
