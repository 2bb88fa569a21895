//! A bound on the work that one value can make a schema or an expression do. Neither evaluator has one, or a way to
//! stop, so both are given a step that calls [`spend`], and it unwinds out of them.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

/// For steps that are few and slow.
const LONGEST: Duration = Duration::from_secs(1);

thread_local! {
    /// The steps that are left, and the deadline.
    static LEFT: Cell<Option<(u32, Instant)>> = const { Cell::new(None) };
}

/// `None` if `work` takes more steps or too long, or panics.
pub(crate) fn within<T>(steps: u32, work: impl FnOnce() -> T) -> Option<T> {
    let outer = LEFT.replace(Some((steps, Instant::now() + LONGEST)));
    let done = catch_unwind(AssertUnwindSafe(work));
    LEFT.set(outer);
    done.ok()
}

pub(crate) fn spend() -> bool {
    match LEFT.get() {
        Some((steps, deadline)) if steps == 0 || (steps % 64 == 1 && Instant::now() > deadline) => {
            resume_unwind(Box::new(()))
        }
        left => LEFT.set(left.map(|(steps, deadline)| (steps - 1, deadline))),
    }
    true
}
