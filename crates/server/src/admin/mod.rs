//! The admin routes. Each needs an operator; no agent's request is one.

mod action;
pub(crate) mod calls;
pub(crate) mod events;
pub(crate) mod pauses;
pub(crate) mod reload;
pub(crate) mod runs;
mod search;

pub(crate) use self::action::run_detached;
pub(crate) use self::search::Search;
