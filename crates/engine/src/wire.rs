//! What the engine and a capability tell each other while an attempt is under way.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use crate::permit::Permit;

/// One attempt's leave to send, and its word on whether it has.
#[derive(Clone)]
pub struct Wire(Arc<Shared>);

struct Shared {
    /// `None` for a read that the ledger hears of afterwards.
    permit: Option<Permit>,
    /// Set for a write that a pause can stop.
    is_clear: Option<IsClear>,
    state: Mutex<State>,
    kept: OnceLock<Box<dyn Send + Sync>>,
    waited: OnceLock<Box<dyn Fn() -> Duration + Send + Sync>>,
}

pub(crate) type IsClear = Box<dyn Fn() -> bool + Send + Sync>;

#[derive(Default)]
struct State {
    /// A capability that says nothing is taken to have sent.
    is_untouched: bool,
    is_closed: bool,
    was_denied: bool,
}

impl Wire {
    pub(crate) fn new(permit: Option<Permit>, is_clear: Option<IsClear>) -> Self {
        Wire(Arc::new(Shared {
            is_clear,
            permit,
            state: Mutex::default(),
            kept: OnceLock::new(),
            waited: OnceLock::new(),
        }))
    }

    /// Says that nothing is sent from now until [`Wire::may_send`]. If the attempt times out
    /// meanwhile, the call fails and is not unknown.
    pub fn connecting(&self) {
        self.state().is_untouched = true;
    }

    /// Ask it after every wait, just before the first byte can leave. On false, send nothing and
    /// report [`crate::Report::NotSent`].
    #[must_use]
    pub fn may_send(&self) -> bool {
        let mut state = self.state();
        let has_leave = self.0.permit.as_ref().is_none_or(Permit::is_valid)
            && self.0.is_clear.as_ref().is_none_or(|is_clear| is_clear());
        if state.is_closed || !has_leave {
            state.was_denied = true;
            return false;
        }
        state.is_untouched = false;
        true
    }

    /// `waited` tells how long the attempt has waited for its own caller. That time does not count
    /// toward its timeout.
    pub fn excuse(&self, waited: impl Fn() -> Duration + Send + Sync + 'static) {
        self.0.waited.get_or_init(|| Box::new(waited));
    }

    /// Holds `guard` until the reply has been recorded.
    pub fn keep(&self, guard: impl Send + Sync + 'static) {
        self.0.kept.get_or_init(|| Box::new(guard));
    }

    /// Denies every later send, and says whether nothing has left.
    pub(crate) fn close(&self) -> bool {
        let mut state = self.state();
        state.is_closed = true;
        state.is_untouched
    }

    pub(crate) fn was_denied(&self) -> bool {
        self.state().was_denied
    }

    pub(crate) fn excused(&self) -> Duration {
        self.0
            .waited
            .get()
            .map(|waited| waited())
            .unwrap_or_default()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
