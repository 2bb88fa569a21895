//! What an operator sees of calls and runs, and does to them.

mod calls;
mod refusal;
mod rollback;
mod runs;

pub use refusal::Refusal;
pub use rollback::RunRollback;
pub use runs::RunView;
