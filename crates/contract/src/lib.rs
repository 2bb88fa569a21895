//! The catalog: what a contract says, how one is read from a file, and what it makes of a call's
//! arguments. No async and no network.

mod arguments;
mod built_in;
mod catalog;
mod command;
mod describe;
mod digest;
mod duration;
mod expression;
mod fault;
mod nearest;
mod plugin;
mod policy;
mod read;
mod route;
mod schema;
mod search;
mod source;
mod template;
mod tool;
mod upstream;

pub use arguments::{Arguments, Rejection};
pub use built_in::BuiltIn;
pub use catalog::{Agent, Catalog, Limits, Pattern};
pub use command::CommandLine;
pub use digest::Digest;
pub use duration::{format_duration, parse_duration};
pub use expression::{Expression, Variables};
pub use fault::{Fault, Faults, Location};
pub use nearest::nearest;
pub use plugin::{Endpoint, Plugin, Program};
pub use policy::{Approval, Check, FollowUp, OnUnknown, RateLimit, Reconcile, Retry, Scope};
pub use read::Declaration;
pub use route::{BodyFormat, HttpRoute, Run};
pub use schema::{Coercions, Schema, Violation};
pub use search::SearchIndex;
pub use template::Template;
pub use tool::{
    DeclaredError, Description, Effect, Forward, Idempotency, Identity, Next, OutputCap, Role, Tool,
};
