//! A call's path, from text to answer, and the ledger's state machine.
//!
//! The engine decides all policy. It learns facts from a [`Capability`], and keeps them in a [`Store`].

mod answer;
mod audit;
mod capability;
mod engine;
mod generation;
mod herald;
mod job;
mod ledger;
mod observer;
mod operate;
mod output;
mod page;
mod path;
mod problem;
mod registry;
mod request;
mod room;
mod snapshot;
mod store;
mod upkeep;
mod view;
mod world;

pub use answer::Answer;
pub use capability::{Attempt, Capability, Reply, Report, Signal, Wire};
pub use engine::Engine;
pub use generation::Generation;
pub use herald::{Herald, Heralds};
pub use ledger::{
    Action, Call, Decision, Event, EventKind, Finish, Ledger, Meter, Refusal, Run, RunView, Status,
};
pub use observer::{Observation, Observer, Trace};
pub use operate::RunRollback;
pub use output::Output;
pub use page::{NoResult, Page};
pub use problem::{Problem, code};
pub use registry::{Registered, Registry};
pub use request::{ArgumentText, CallRequest, Caller, Context, RequestKey, RunName};
pub use snapshot::{Changes, Snapshot};
pub use store::{Decide, Filter, Found, KeptContract, Lookup, RunLookup, Store, StoreError};
pub use view::Veil;
pub use world::{Millis, RealWorld, World, format_time};
