//! The Model Context Protocol in both of its generations, as a server and as a client.
//!
//! Messages stay raw JSON and are split only as far as they must be, so repeated keys, long numbers
//! and unknown fields reach whoever has to judge them. Nothing here knows about contracts.

pub mod client;
pub mod headers;
pub mod lines;
mod message;
mod peer;
mod profile;
mod question;
pub mod server;
mod session;
mod version;

pub use message::{Message, Request, RpcError};
pub use peer::Peer;
pub use profile::Profile;
pub use session::{Session, Sessions};
pub use version::Version;

/// Keys of `_meta` that belong to one hop of the protocol.
pub mod meta {
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
    pub const PROGRESS_TOKEN: &str = "progressToken";

    pub fn is_per_hop(key: &str) -> bool {
        [
            PROTOCOL_VERSION,
            CLIENT_CAPABILITIES,
            CLIENT_INFO,
            SERVER_INFO,
            LOG_LEVEL,
            SUBSCRIPTION_ID,
            PROGRESS_TOKEN,
        ]
        .contains(&key)
    }
}

/// Our `clientInfo`, and our `serverInfo` unless we speak for another server.
pub fn own_info() -> interlock_json::RawJson {
    interlock_json::ObjectWriter::new()
        .field("name", "interlock")
        .field("version", env!("CARGO_PKG_VERSION"))
        .finish()
}

/// Nothing here leaves its data half changed, so a panic elsewhere spoils no lock.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
