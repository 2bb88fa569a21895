//! The calls that someone in this process waits for.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use interlock_ledger::{Call, Millis};
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

/// A call is polled each tick at first, and less often the longer it has been watched.
pub(super) const TICK: Duration = Duration::from_millis(20);
const LONGEST_PERIOD_IN_TICKS: u64 = 16;

#[derive(Default)]
pub(super) struct Watchers {
    state: Mutex<State>,
    /// Tells the poller that a call needs a look sooner than it had planned.
    pub is_wanted: Notify,
}

#[derive(Default)]
struct State {
    calls: HashMap<String, Watched>,
    is_polled: bool,
}

struct Watched {
    /// The newest version that is known, or the first watcher's own.
    newest: watch::Sender<Call>,
    since: Instant,
    is_hinted: bool,
}

/// A watched call that is to be looked at.
pub(super) struct Look {
    pub id: String,
    pub version: i64,
    pub is_overdue: bool,
}

impl Watchers {
    /// Also says whether a poller must be started.
    pub fn watch(&self, call: &Call) -> (watch::Receiver<Call>, bool) {
        let mut state = self.state();
        let watched = state.calls.entry(call.id.clone()).or_insert_with(|| {
            self.is_wanted.notify_one();
            Watched {
                newest: watch::Sender::new(call.clone()),
                since: Instant::now(),
                is_hinted: false,
            }
        });
        let receiver = watched.newest.subscribe();
        (receiver, !std::mem::replace(&mut state.is_polled, true))
    }

    /// Takes in a version of a call that is stored, with its output.
    pub fn learn(&self, call: &Call) {
        let state = self.state();
        if let Some(watched) = state.calls.get(&call.id) {
            watched.newest.send_if_modified(|newest| {
                let is_newer = call.version > newest.version;
                if is_newer {
                    newest.clone_from(call);
                }
                is_newer
            });
        }
    }

    pub fn hint(&self, id: &str) {
        if let Some(watched) = self.state().calls.get_mut(id) {
            watched.is_hinted = true;
            self.is_wanted.notify_one();
        }
    }

    /// The first tick after `tick` at which some call is looked at. `None` ends the poller.
    pub fn next_tick(&self, tick: u64) -> Option<u64> {
        let mut state = self.state();
        state.calls.retain(|_, watched| !watched.newest.is_closed());
        let period = state.calls.values().map(Watched::period).min();
        state.is_polled = period.is_some();
        Some((tick + 1).next_multiple_of(period?))
    }

    /// Periods are powers of two, so that all who have waited long share one query.
    pub fn looks_at(&self, tick: u64, now: Millis) -> Vec<Look> {
        let mut looks = Vec::new();
        for (id, watched) in &mut self.state().calls {
            if tick.is_multiple_of(watched.period()) {
                watched.is_hinted = false;
                let newest = watched.newest.borrow();
                looks.push(Look {
                    id: id.clone(),
                    version: newest.version,
                    is_overdue: newest.is_overdue(now),
                });
            }
        }
        looks
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watched {
    /// In ticks: about a quarter of the time that it has been watched.
    fn period(&self) -> u64 {
        if self.is_hinted {
            return 1;
        }
        let age = (self.since.elapsed().as_millis() / TICK.as_millis()) as u64;
        (age / 4).next_power_of_two().min(LONGEST_PERIOD_IN_TICKS)
    }
}
