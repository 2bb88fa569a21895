//! MCP servers as plugins.

mod child;
mod connection;
mod drift;
mod endpoint;
mod server;
mod settings;
mod slot;
mod streamable;
mod tool;

pub use connection::Connection;
pub use server::{McpServer, OnlyClient};
pub use settings::{Place, Settings};
