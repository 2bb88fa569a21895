//! Serving clients of either generation. A transport hands its messages to an [`Exchange`]. Tool calls go to
//! the [`Tools`], and all else is relayed to the upstreams that they offer.

mod continuation;
mod envelope;
mod exchange;
mod hub;
mod in_flight;
mod listen;
mod merge;
mod relay;
mod respond;
mod serving;
mod stdio;
mod task_table;
mod tasks;
mod tools;

pub use exchange::Exchange;
pub use hub::Hub;
pub use listen::session_stream;
pub use stdio::StdioClient;
pub use tools::{Offer, Offers, ToolCall, ToolResult, Tools, Upstream};

pub use crate::identity::Identity;
pub use crate::response::Response;
