//! Calling an MCP server of either generation, for a client of either. No request is ever sent twice.

mod changes;
mod connection;
mod handshake;
mod inbox;
mod lists;
mod pipes;
mod reply;
mod rounds;
mod tasks;
#[cfg(test)]
mod tests;
mod transport;

pub use changes::Changes;
pub use connection::Client;
pub use inbox::Inbox;
pub use pipes::Pipes;
pub use reply::Reply;
pub use rounds::Call;
pub use transport::{MaySend, Outgoing, SendOptions, Transport};

pub use crate::message::cancellation;
