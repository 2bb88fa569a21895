//! The ways to reach a tool. Each reports what happened on the wire and leaves the rest to the engine.

#![warn(missing_docs)]

mod command_slots;
mod command_tool;
mod generation;
mod http;
mod instance;
mod mcp;
mod process;
mod settings;
mod sync;
mod webhook;

pub use generation::Plugins;
pub use mcp::{Connection, McpServer, OnlyClient, Place, Settings};
pub use process::Launch;
pub use settings::Environment;
pub use webhook::notifier;
