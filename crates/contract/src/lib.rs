//! The catalog: what a contract says, how one is read from a file, and what it makes of a call's
//! arguments. No async and no network.

#![warn(missing_docs)]

mod access;
mod advice;
mod agent;
mod amount;
mod arguments;
mod built_in;
mod catalog;
mod command;
mod cost_limit;
mod describe;
pub mod diff;
mod digest;
mod duration;
mod event_type;
mod expression;
mod fact;
mod failure;
mod fault;
mod lock;
mod model;
mod nearest;
mod observed;
mod omit;
mod pattern;
mod plugin;
mod quorum;
mod read;
mod review;
mod route;
mod rules;
mod schema;
mod search;
mod secrets;
pub mod source;
mod template;
mod tool;
mod upstream;

pub use access::{Auth, Holder, Jwt, Key, Oidc, Webhook};
pub use advice::Advice;
pub use agent::Agent;
pub use amount::Amount;
pub use arguments::{Arguments, Rejection, Unchecked};
pub use built_in::BuiltIn;
pub use catalog::{Catalog, Limits};
pub use command::CommandLine;
pub use digest::Digest;
pub use duration::{format_duration, parse_duration};
pub use event_type::EventType;
pub use expression::{CallFields, Computed, Expression, HistoryNeed, PastCall, Variables};
pub use fact::{Fact, FactSource, Facts};
pub use failure::{EffectCount, Fallback, Follow, FollowUp, OnUnknown, Reconcile, Retry};
pub use fault::{Fault, Faults, Location};
pub use lock::Lock;
pub use model::{Embeddings, Model, OnCut};
pub use nearest::nearest;
pub use observed::Observing;
pub use omit::Omit;
pub use pattern::Pattern;
pub use plugin::{BackendAuth, ClientCredentials, Endpoint, Plugin, Program, TlsFiles};
pub use quorum::Quorum;
pub use read::{Application, Declaration, Function, LINT_WARNINGS, is_reserved_code};
pub use route::{BodyFormat, HttpRoute, Part, RequestBody, Run, Style};
pub use rules::{Approval, Budget, Check, Policy, RateLimit, Rules, Scope, Spending};
pub use schema::{Coercions, NAMED_SCHEMA_KEYWORDS, SCHEMA_KEYWORDS, Schema, Violation};
pub use search::{SearchIndex, Terms, closeness, words_of};
pub use secrets::Secrets;
pub use source::built_in_document;
pub use template::Template;
pub use tool::{
    DeclaredError, Deprecation, Description, Effect, Forward, Idempotency, Identity, Next,
    OutputCap, Role, Tool, day_of,
};
pub use upstream::Wrapping;
