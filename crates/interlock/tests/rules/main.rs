//! The rules of a call's path and of the ledger, on the real engine with a scripted tool and a paused clock.
#![allow(clippy::unwrap_used, clippy::panic)]

mod approval;
mod bench;
mod budgets;
mod edges;
mod facts;
#[path = "../support/intercept.rs"]
mod intercept;
mod isolation;
mod keyless;
mod late_ends;
mod limits;
mod omitting;
mod outcomes;
mod overload;
mod parsing;
mod pauses;
mod policies;
mod resources;
mod retries;
mod rollback;
mod rollout;
mod runs;
mod same_operation;
mod store_trouble;
#[path = "../support/time.rs"]
mod time;
mod unknown;
