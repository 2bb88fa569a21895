//! The doors through which calls reach the engine: MCP on stdio and HTTP, and the HTTP API. And the
//! model guard, which keeps cut calls from reaching a framework.

#![warn(missing_docs)]

mod admin;
mod api;
mod auth;
mod body;
mod caller;
mod capacity;
mod console;
mod cors;
mod delegation;
mod descriptors;
mod doors;
mod exports;
mod fields;
mod front;
mod guard;
mod labels;
mod listener;
mod mcp;
mod models;
mod parts;
mod rejection;
mod router;
mod site;
mod stall;
mod telemetry;
mod vouched;
pub mod workers;

pub use auth::OperatorToken;
pub use cors::PageOrigin;
pub use doors::{Adopt, Doors, Host, Reload};
pub use front::Front;
pub use listener::{ListenError, Listener};
pub use parts::{DoorParts, DoorRuntime};
pub use router::guard_alone;
pub use telemetry::Exporter;
pub use vouched::Vouched;
