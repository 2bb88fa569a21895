//! The wire shapes of model providers: tool lists, calls, streams and results. Bytes in, values out.
//!
//! Replies stay raw JSON and are split only as far as they must be, so that what is not a call passes
//! through as it came.

#![warn(missing_docs)]

mod api;
mod call;
mod cut_error;
mod endpoint;
mod export;
mod format;
mod frames;
mod guard;
mod marker;
mod outgoing;
mod problem;
mod providers;
mod reading;
mod recognise;
mod request;
mod results;
mod second_try;
mod seen;
mod stop;
mod turn;
mod turn_end;
mod usage;

pub use api::Api;
pub use call::ToolCall;
pub use endpoint::Endpoint;
pub use export::{Export, Finding, Restorer, legal_tool_name};
pub use format::Format;
pub use guard::{Ending, Guard, Unusable};
pub use problem::{Problem, Withheld};
pub use providers::request_with_plain_notices;
pub use recognise::{Recogniser, Shape};
pub use request::{RequestInfo, offers_tools};
pub use results::{Image, ToolOutcome, result_messages};
pub use second_try::Repeatable;
pub use stop::is_clean_stop;
pub use turn::Turn;
