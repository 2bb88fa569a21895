//! Keys of `_meta` that belong to one hop of the protocol.

/// The revision that a request speaks.
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
/// The client's capabilities, which each modern request states.
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
/// The client's name and version, in a modern request.
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
/// The server's name and version, in a modern result.
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
/// The lowest level of the log messages that a modern request wants.
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
/// The id of the `subscriptions/listen` request that a notification belongs to.
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
/// Asks for progress notifications, which repeat it.
pub const PROGRESS_TOKEN: &str = "progressToken";

/// Whether `key` is one of these, and so must not be relayed as it came.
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
