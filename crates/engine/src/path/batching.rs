//! Has the calls on a thread take each step of the path together.
//!
//! The whole path is more code than a processor's caches hold. A call that runs through it alone
//! fetches each step anew, which costs more than the step's own work. So between steps a call yields:
//! the others that are ready take the same step while it is cached, and their writes to sockets come
//! close enough together to share a wake of the reader.

use crate::engine::Engine;

/// With fewer in flight, a yield would cost more than it saves.
const MANY_CALLS: usize = 4;

impl Engine {
    /// Goes on once the thread's other tasks have had their turn. It waits for no time and no event.
    pub(super) async fn yield_to_other_calls(&self) {
        if self.has_callers(MANY_CALLS) {
            tokio::task::yield_now().await;
        }
    }
}
