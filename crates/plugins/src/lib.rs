//! The ways to reach a tool. Each reports what happened on the wire and leaves the rest to the engine.

#![warn(missing_docs)]

mod command_slots;
mod command_tool;
mod embeddings;
mod generation;
mod http;
mod instance;
mod masking;
mod mcp;
mod process;
mod remote;
mod remote_settings;
mod settings;
mod sync;
mod tokens;
mod webhook;

pub use embeddings::embedder;
pub use generation::Plugins;
pub use mcp::{Connection, McpServer, OnlyClient, Place, Settings};
pub use process::Launch;
pub use remote::Remote;
pub use remote_settings::login_of;
pub use settings::Environment;
pub use tokens::{Login, SignIn, state_folder};
pub use webhook::notifier;
