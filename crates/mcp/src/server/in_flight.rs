//! Requests that a client can still cancel.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use interlock_json::{Members, Raw};
use tokio::sync::oneshot;
use tokio::time::Instant;

/// A cancellation this soon after a result crossed it on the way.
const CROSSED_WITHIN: Duration = Duration::from_secs(1);
const RECEIPTS_KEPT: usize = 1024;

/// Carries a sender that is dropped once the work has been.
type Canceller = oneshot::Sender<oneshot::Sender<()>>;

#[derive(Clone, Default)]
pub(super) struct InFlight(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    running: HashMap<String, Canceller>,
    receipts: VecDeque<(String, Instant, String)>,
}

/// One request's place, from when it is read until it is answered.
pub(super) struct Slot {
    table: InFlight,
    key: String,
    cancelled: oneshot::Receiver<oneshot::Sender<()>>,
}

impl InFlight {
    /// `scope` tells clients apart, since each numbers its own requests.
    pub(super) fn register(&self, scope: &str, id: Raw<'_>) -> Slot {
        let (key, (canceller, cancelled)) = (key(scope, id), oneshot::channel());
        self.state().running.insert(key.clone(), canceller);
        Slot {
            table: self.clone(),
            key,
            cancelled,
        }
    }

    /// Acts on `notifications/cancelled`. Returns once the work is dropped, so that whatever the
    /// client sends next finds that done; or with the receipt of a result that came too late.
    pub(super) async fn cancel(&self, scope: &str, params: &Members<'_>) -> Option<String> {
        let key = key(scope, params.get("requestId")?);
        let canceller = self.state().running.remove(&key);
        let (dropped, done) = oneshot::channel();
        if canceller.is_some_and(|canceller| canceller.send(dropped).is_ok()) {
            // Bounded, since a request that waits its turn in a batch does not look up.
            tokio::time::timeout(CROSSED_WITHIN, done).await.ok();
        }
        let mut state = self.state();
        let index = state
            .receipts
            .iter()
            .rposition(|(answered, at, _)| *answered == key && at.elapsed() < CROSSED_WITHIN)?;
        state.receipts.remove(index).map(|(.., receipt)| receipt)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Slot {
    /// `None` if the request is cancelled first.
    pub async fn run<T>(
        &mut self,
        work: impl Future<Output = T>,
        on_cancel: impl FnOnce(),
    ) -> Option<T> {
        tokio::select! {
            biased;
            Ok(_dropped) = &mut self.cancelled => {
                on_cancel();
                None
            }
            result = work => Some(result),
        }
    }

    pub fn answered(self, receipt: Option<&String>) {
        let Some(receipt) = receipt else { return };
        let mut state = self.table.state();
        if state.receipts.len() >= RECEIPTS_KEPT {
            state.receipts.pop_front();
        }
        state
            .receipts
            .push_back((self.key.clone(), Instant::now(), receipt.clone()));
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.cancelled.close();
        let mut state = self.table.state();
        // A client that reused the id has put another request's canceller here.
        if state
            .running
            .get(&self.key)
            .is_some_and(Canceller::is_closed)
        {
            state.running.remove(&self.key);
        }
    }
}

fn key(scope: &str, id: Raw<'_>) -> String {
    format!("{scope}\n{}", id.text())
}
