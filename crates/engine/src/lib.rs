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
mod meaning;
mod notifier;
mod observer;
mod operate;
mod page;
mod page_cache;
mod path;
mod pauses;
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
    Action, AfterFinish, Caller, Clock, Counts, Decision, Entry, EntryKind, Event, EventKind,
    Filter, Finish, Gate, LONGEST_VALUE, Millis, Observed, Output, Pause, PauseScope, Person,
    Problem, RequestKey, RunKey, Status, Store, StoreError, Via, code, format_time, still_needed,
};
pub use meaning::Embedder;
pub use notifier::Notifier;
pub use observer::{Happening, Observation, Observer, Trace};
pub use operate::{
    BudgetUse, FeedEvent, FeedPage, RunRollback, RunView, no_such_call, no_such_pause,
};
pub use page::Page;
pub use path::NoResult;
pub use redact::Redaction;
pub use refusal::Refusal;
pub use registry::{Registered, Registry};
pub use request::{ArgumentText, CallRequest, Context, RunName};
pub use view::CallView;
pub use wire::Wire;
