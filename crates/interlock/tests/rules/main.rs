//! The rules of a call's path and of the ledger, on the real engine with a scripted tool and a paused clock.
#![allow(clippy::unwrap_used, clippy::panic)]

mod approval;
mod bench;
mod edges;
#[path = "../support/intercept.rs"]
mod intercept;
mod isolation;
mod keyless;
mod limits;
mod outcomes;
mod overload;
mod parsing;
mod retries;
mod rollback;
mod rollout;
mod runs;
mod same_operation;
mod store_trouble;
#[path = "../support/time.rs"]
mod time;
mod unknown;
