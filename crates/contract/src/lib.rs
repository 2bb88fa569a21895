//! The catalog: what a contract says, how one is read from a file, and what it makes of a call's
//! arguments. No async and no network.

mod access;
mod arguments;
mod built_in;
mod catalog;
mod command;
mod cost_limit;
mod describe;
pub mod diff;
mod digest;
mod duration;
mod expression;
mod fault;
pub mod import;
pub mod lint;
mod lock;
mod nearest;
mod plugin;
mod policy;
mod read;
mod route;
pub mod scenario;
mod schema;
mod search;
mod secrets;
mod source;
pub mod specs;
mod template;
mod tool;
mod upstream;

pub use access::{Auth, Holder, Jwt, Key, Webhook};
pub use arguments::{Arguments, Rejection, Unchecked};
pub use built_in::BuiltIn;
pub use catalog::{Agent, Catalog, Limits, Pattern};
pub use command::CommandLine;
pub use digest::Digest;
pub use duration::{format_duration, parse_duration};
pub use expression::{Expression, HistoryNeed, PastCall, Variables};
pub use fault::{Fault, Faults, Location};
pub use lock::Lock;
pub use nearest::nearest;
pub use plugin::{Endpoint, Plugin, Program};
pub use policy::{Approval, Check, FollowUp, OnUnknown, RateLimit, Reconcile, Retry, Scope};
pub use read::Declaration;
pub use route::{BodyFormat, HttpRoute, Run, Style};
pub use schema::{Coercions, Schema, Violation};
pub use search::SearchIndex;
pub use secrets::Secrets;
pub use template::Template;
pub use tool::{
    DeclaredError, Deprecation, Description, Effect, Forward, Idempotency, Identity, Next,
    OutputCap, Role, Tool,
};

/// The JSON Schema of a catalog file, for editors.
pub fn catalog_schema() -> interlock_json::Json {
    built_in_document(include_str!("catalog-schema.yaml"))
}

/// YAML that is part of the program.
pub fn built_in_document(text: &str) -> interlock_json::Json {
    source::parse("built in".as_ref(), text.into(), &mut Vec::new())
        .map(|root| root.to_json())
        .unwrap_or_default()
}
