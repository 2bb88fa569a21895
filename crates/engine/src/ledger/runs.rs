//! This process's copies of runs. They only save loads: each commit checks what it relied on.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use interlock_contract::{Digest, HistoryNeed};
use interlock_ledger::{Call, Committed, History, Run, RunChange, RunKey};
use tokio::time::Instant;

const MOST_BYTES: usize = 64 << 20;
/// What a run takes beside its history.
const RUN_BYTES: usize = 2048;

#[derive(Default)]
pub(super) struct Runs(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    /// By [`RunKey::family`].
    entries: HashMap<Digest, Entry>,
    bytes: usize,
    uses: u64,
}

struct Entry {
    copy: RunCopy,
    bytes: usize,
    last_use: u64,
}

/// One run. A copy that is found to be wrong is replaced, and never emptied, since a transaction
/// may be relying on what it saw in it.
#[derive(Clone)]
pub(super) struct RunCopy(Arc<Mutex<Known>>);

pub(super) struct Known {
    pub run: Run,
    /// `None` until a transaction needs it.
    pub history: Option<History>,
    made: Instant,
}

impl Runs {
    /// The copy of the run that `key` is believed to mean, unless it is older than `max_age`.
    pub fn get(&self, key: &RunKey, max_age: Duration) -> Option<RunCopy> {
        let copy = self.kept().touch(key)?;
        let known = copy.lock();
        let fits = key.ids().contains(&known.run.id) && known.made.elapsed() < max_age;
        drop(known);
        fits.then_some(copy)
    }

    pub fn put(&self, key: &RunKey, copy: &RunCopy) {
        let bytes = RUN_BYTES + copy.lock().history.as_ref().map_or(0, History::bytes);
        let mut kept = self.kept();
        kept.uses += 1;
        let entry = Entry {
            copy: copy.clone(),
            bytes,
            last_use: kept.uses,
        };
        let replaced = kept.entries.insert(key.family(), entry);
        kept.bytes = kept.bytes + bytes - replaced.map_or(0, |entry| entry.bytes);
        if kept.bytes > MOST_BYTES {
            kept.forget_older_half();
        }
    }

    pub fn forget(&self, key: &RunKey) {
        let mut kept = self.kept();
        if let Some(entry) = kept.entries.remove(&key.family()) {
            kept.bytes -= entry.bytes;
        }
    }

    pub fn forget_older_than(&self, max_age: Duration) {
        self.kept()
            .retain(|entry| entry.copy.lock().made.elapsed() < max_age);
    }

    /// Takes in a version of a call that is stored, with its output.
    pub fn learn(&self, call: &Call) {
        let Some(key) = RunKey::of(call.intent()) else {
            return;
        };
        let Some(copy) = self.kept().touch(&key) else {
            return;
        };
        if let Some(history) = &mut copy.lock().history {
            history.update(call);
        }
    }

    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Kept {
    fn touch(&mut self, key: &RunKey) -> Option<RunCopy> {
        if self.entries.is_empty() {
            return None;
        }
        self.uses += 1;
        let entry = self.entries.get_mut(&key.family())?;
        entry.last_use = self.uses;
        Some(entry.copy.clone())
    }

    /// The newest always stays, however large it is.
    fn forget_older_half(&mut self) {
        let mut uses: Vec<_> = self.entries.values().map(|entry| entry.last_use).collect();
        uses.sort_unstable();
        let middle = uses.get(uses.len() / 2).copied().unwrap_or_default();
        self.retain(|entry| entry.last_use >= middle);
    }

    fn retain(&mut self, keeps: impl Fn(&Entry) -> bool) {
        self.entries.retain(|_, entry| keeps(entry));
        self.bytes = self.entries.values().map(|entry| entry.bytes).sum();
    }
}

impl RunCopy {
    /// It knows none of the run's calls. That is safe to believe of any run.
    pub fn new(run: Run) -> Self {
        RunCopy(Arc::new(Mutex::new(Known {
            run,
            history: None,
            made: Instant::now(),
        })))
    }

    /// Whether it can serve a generation whose rules read `need`.
    pub fn serves(&self, need: &HistoryNeed) -> bool {
        self.lock()
            .history
            .as_ref()
            .is_none_or(|history| **history.need() == *need)
    }

    pub fn lock(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Known {
    pub fn history(&mut self, need: &Arc<HistoryNeed>) -> &mut History {
        self.history
            .get_or_insert_with(|| History::new(need.clone()))
    }

    /// Takes in `run` as it was stored, unless a later state is known.
    pub fn update_run(&mut self, run: Run) {
        if run.version >= self.run.version {
            self.run = run;
        }
    }

    /// Takes in what a commit has confirmed of its history.
    pub fn confirm(&mut self, change: &RunChange, committed: &Committed) {
        let check = change
            .expected
            .as_ref()
            .and_then(|expected| expected.history.as_ref());
        if let (Some(history), Some(check)) = (&mut self.history, check) {
            history.confirm(check, committed.run_revision);
        }
    }
}
