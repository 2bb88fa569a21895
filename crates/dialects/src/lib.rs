//! The wire shapes of model providers: tool lists, calls, streams and results. Bytes in, values out.
//!
//! Replies stay raw JSON and are split only as far as they must be, so that what is not a call passes
//! through as it came.

#![warn(missing_docs)]

mod call;
mod export;
mod format;
mod frames;
mod guard;
mod problem;
mod providers;
mod reading;
mod request;
mod results;
mod seen;
mod turn;

pub use call::ToolCall;
pub use export::{Export, Finding, Restorer, legal_tool_name};
pub use format::Format;
pub use guard::{Ending, Guard, Unusable};
pub use problem::{Problem, Withheld};
pub use request::RequestInfo;
pub use results::{Image, ToolOutcome, result_messages};
pub use turn::Turn;
