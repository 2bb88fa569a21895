//! Tells a run's first call from its later ones, within a bounded memory.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

/// A run is forgotten once between this many others and twice as many have made a call.
const REMEMBERED: usize = 50_000;

#[derive(Default)]
pub(super) struct SeenRuns(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    recent: HashSet<u64>,
    older: HashSet<u64>,
}

impl SeenRuns {
    /// Notes the run, and says whether it is new.
    pub fn note(&self, run: u64) -> bool {
        let mut seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if seen.recent.len() >= REMEMBERED {
            seen.older = std::mem::take(&mut seen.recent);
        }
        seen.recent.insert(run) && !seen.older.contains(&run)
    }
}
