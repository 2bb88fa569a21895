//! The HTTP API, for programs that run the agent's loop themselves.

pub(crate) mod calls;
pub(crate) mod probes;
pub(crate) mod runs;
pub(crate) mod tools;
