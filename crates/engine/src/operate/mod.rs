//! What an operator sees of calls and runs, and does to them.

mod calls;
mod feed;
mod rollback;
mod runs;

pub use feed::{FeedEvent, FeedPage};
pub use rollback::RunRollback;
pub use runs::RunView;
