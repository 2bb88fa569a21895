//! A call's path, from text to answer, and the ledger's state machine.
//!
//! The engine decides all policy. It learns facts from a [`Capability`], and keeps them in a [`Store`].

mod answer;
mod audit;
mod capability;
mod engine;
mod generation;
mod ledger;
mod output;
mod path;
mod problem;
mod registry;
mod request;
mod store;
mod upkeep;
mod world;

pub use answer::Answer;
pub use capability::{Attempt, Capability, Reply, Report, Signal, Wire};
pub use engine::Engine;
pub use generation::Generation;
pub use ledger::{Call, Event, EventKind, Ledger, Status};
pub use output::Output;
pub use problem::{Problem, code};
pub use registry::{Registered, Registry};
pub use request::{ArgumentText, CallRequest, Caller, RequestKey};
pub use store::{Changes, Decide, Filter, Found, KeptContract, Lookup, Snapshot, Store, StoreError};
pub use world::{Millis, RealWorld, World, format_time};
