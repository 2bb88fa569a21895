//! The last check before a call leaves, which every plugin makes.

use interlock_engine::Attempt;

/// Ask it after all waits, just before the first byte can leave. On false, send nothing.
///
/// It may be asked more than once, and by the task that writes an MCP server's pipe.
pub(crate) fn may_send(attempt: &Attempt) -> impl Fn() -> bool + Send + Sync + use<> {
    let wire = attempt.wire.clone();
    move || {
        wire.sending();
        true
    }
}
