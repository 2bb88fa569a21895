//! What an operator sees of calls and runs, and does to them.

mod budgets;
mod calls;
mod feed;
mod pauses;
mod probe;
mod rollback;
mod runs;

pub use budgets::BudgetUse;
pub use calls::no_such_call;
pub use feed::{FeedEvent, FeedPage};
pub use pauses::no_such_pause;
pub use rollback::RunRollback;
pub use runs::RunView;
