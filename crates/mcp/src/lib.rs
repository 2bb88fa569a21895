//! The Model Context Protocol in both of its generations, as a server and as a client.
//!
//! Messages stay raw JSON and are split only as far as they must be, so repeated keys, long numbers
//! and unknown fields reach whoever has to judge them. Nothing here knows about contracts.

#![warn(missing_docs)]

pub mod client;
pub mod headers;
mod identity;
pub mod lines;
mod log_budget;
mod message;
pub mod meta;
mod peer;
mod profile;
mod question;
mod response;
mod revision;
pub mod server;
mod session;
mod sessions;
mod sync;
mod task;
mod url_question;
mod version;

pub use identity::own_info;
pub use log_budget::LogBudget;
pub use message::{Message, Request, RpcError};
pub use peer::Peer;
pub use profile::Profile;
pub use revision::text_block;
pub use session::Session;
pub use sessions::Sessions;
pub use version::Version;
