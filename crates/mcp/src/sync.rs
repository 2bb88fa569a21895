//! Locking without poison.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing here leaves its data half changed, so a panic elsewhere spoils no lock.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
