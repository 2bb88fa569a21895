//! A call's path, from text to answer.
//!
//! The engine learns facts from a [`Capability`], has the ledger decide what they mean, and keeps
//! that in a [`Store`]. Start at `path/mod.rs`.

#![warn(missing_docs)]

mod advice;
mod answer;
mod audit;
mod background;
mod blocking;
mod capability;
mod capacity;
mod clock;
mod deliveries;
mod engine;
mod generation;
mod job;
mod ledger;
mod notifier;
mod observer;
mod operate;
mod page;
mod page_cache;
mod path;
mod permit;
mod redact;
mod refusal;
mod registry;
mod request;
mod rules;
mod trim;
mod variables;
mod view;
mod wire;

pub use answer::Answer;
pub use capability::{Attempt, Capability, Reply, Report, Signal};
pub use clock::{Rng, SystemClock, SystemRng};
pub use engine::Engine;
pub use generation::{Generation, StandIn};
pub use interlock_ledger::{
    Action, AfterFinish, Caller, Clock, Counts, Decision, Event, EventKind, Filter, Finish, Millis,
    Output, Problem, RequestKey, RunKey, Status, Store, StoreError, code, format_time,
};
pub use notifier::Notifier;
pub use observer::{Happening, Observation, Observer, Trace};
pub use operate::{FeedEvent, FeedPage, RunRollback, RunView};
pub use page::Page;
pub use path::NoResult;
pub use redact::Redaction;
pub use refusal::Refusal;
pub use registry::{Registered, Registry};
pub use request::{ArgumentText, CallRequest, Context, RunName};
pub use view::CallView;
pub use wire::Wire;
