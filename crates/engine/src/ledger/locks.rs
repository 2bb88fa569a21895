//! Lets transactions of this process that keep colliding take turns. Nothing is safe because of it.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Mutex as AsyncMutex, OwnedMutexGuard};

/// Each lock, with the number of transactions that have it or wait for it.
type Wanted = HashMap<u64, (Arc<AsyncMutex<()>>, usize)>;

#[derive(Default)]
pub(super) struct Locks {
    wanted: Mutex<Wanted>,
    hasher: RandomState,
}

pub(super) struct Lock<'a> {
    locks: &'a Locks,
    key: u64,
    guard: Option<OwnedMutexGuard<()>>,
}

impl Locks {
    pub fn key(&self, subject: impl Hash) -> u64 {
        self.hasher.hash_one(subject)
    }

    pub fn is_taken(&self, key: u64) -> bool {
        self.wanted().contains_key(&key)
    }

    pub async fn take(&self, key: u64) -> Lock<'_> {
        let mutex = {
            let mut wanted = self.wanted();
            let (mutex, users) = wanted.entry(key).or_default();
            *users += 1;
            mutex.clone()
        };
        let mut lock = Lock {
            locks: self,
            key,
            guard: None,
        };
        lock.guard = Some(mutex.lock_owned().await);
        lock
    }

    fn wanted(&self) -> MutexGuard<'_, Wanted> {
        self.wanted.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        let mut wanted = self.locks.wanted();
        match wanted.get_mut(&self.key) {
            Some((_, users @ 2..)) => *users -= 1,
            _ => drop(wanted.remove(&self.key)),
        }
    }
}
