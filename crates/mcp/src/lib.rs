//! The Model Context Protocol in both of its generations, as a server and as a client.
//!
//! Messages stay raw JSON and are split only as far as they must be, so repeated keys, long numbers
//! and unknown fields reach whoever has to judge them. Nothing here knows about contracts.

pub mod client;
pub mod headers;
mod lines;
mod message;
pub mod server;
mod version;

pub use message::{Message, Request, RpcError};
pub use version::Version;

/// Keys of `_meta` that belong to one hop of the protocol.
pub mod meta {
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

    pub fn is_per_hop(key: &str) -> bool {
        [PROTOCOL_VERSION, CLIENT_CAPABILITIES, CLIENT_INFO, SERVER_INFO, LOG_LEVEL, "progressToken"]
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
