//! What this process knows of the pauses in the store.
//!
//! A write leaves only on a reading that is less than a second old. So a pause holds on every gateway
//! within that time, with no word between them, and one that cannot read the store sends nothing.

use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Duration;

use arc_swap::ArcSwap;
use interlock_contract::Tool;
use interlock_ledger::{Caller, Entry, EntryKind, Event, EventKind, Pause, Problem, StoreError};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use crate::ledger::{Ledger, patiently};

/// A reading of this age is renewed, while calls still go by it.
const RENEWED_AFTER: Duration = Duration::from_millis(250);
/// From this age on, a call waits for the next.
const AWAITED_AFTER: Duration = Duration::from_millis(600);
const VALID_FOR: Duration = Duration::from_millis(950);
/// Reads go on while the store is down, by the pauses that were last known.
const PATIENCE_OF_A_READ: Duration = Duration::from_millis(250);

/// Clones share it.
#[derive(Clone)]
pub(crate) struct Pauses(Arc<Shared>);

struct Shared {
    ledger: Ledger,
    known: ArcSwap<Reading>,
    /// Held while the store is asked.
    turn: Arc<Mutex<()>>,
    renewer: std::sync::Mutex<Option<Renewer>>,
}

/// One task renews the reading for all sends. A short timer for each would cost each a system call.
struct Renewer {
    /// Each send holds a clone.
    sends: Arc<()>,
    task: JoinHandle<()>,
}

#[derive(Clone, Default)]
struct Reading {
    pauses: Vec<Pause>,
    /// From before the store was asked.
    began: Option<Instant>,
    /// Since when the store has not answered.
    unanswered_since: Option<Instant>,
    failure: Option<(Instant, StoreError)>,
}

impl Pauses {
    pub fn new(ledger: Ledger) -> Self {
        Pauses(Arc::new(Shared {
            ledger,
            known: ArcSwap::default(),
            turn: Arc::default(),
            renewer: Default::default(),
        }))
    }

    /// The refusal of such a call, by what is known.
    pub fn obstacle(&self, caller: &Caller, tool: &Tool) -> Option<Problem> {
        let known = self.0.known.load();
        let pause = known
            .pauses
            .iter()
            .find(|pause| pause.scope.covers(caller, tool))?;
        Some(Problem::paused(pause.reason()))
    }

    /// Whether what is known is new enough for a write to leave on it.
    pub fn are_known(&self) -> bool {
        self.is_newer_than(VALID_FOR)
    }

    /// Returns once what is known is new enough to begin a write on.
    pub async fn learn(&self) -> Result<(), StoreError> {
        if self.is_newer_than(AWAITED_AFTER) {
            self.renew_in_background();
            return Ok(());
        }
        let asked = Instant::now();
        let _turn = self.0.turn.lock().await;
        if let Some((at, error)) = &self.0.known.load().failure
            && *at > asked
        {
            return Err(error.clone());
        }
        if self.is_newer_than(AWAITED_AFTER) {
            return Ok(());
        }
        Box::pin(self.read()).await
    }

    /// As [`Pauses::learn`], but it does not wait long for a store in trouble.
    pub async fn learn_if_possible(&self) {
        self.renew_in_background();
        if self.is_newer_than(AWAITED_AFTER) {
            return;
        }
        let silence = self
            .0
            .known
            .load()
            .unanswered_since
            .map(|since| since.elapsed());
        let patience = PATIENCE_OF_A_READ.saturating_sub(silence.unwrap_or_default());
        if !patience.is_zero() {
            drop(Box::pin(timeout(patience, self.0.turn.lock())).await);
        }
    }

    /// Keeps what is known new until the result is dropped, for a send that may wait for its connection.
    #[must_use]
    pub fn keep_learning(&self) -> impl Sized + use<> {
        let mut renewer = self.renewer();
        // Its runtime may have ended.
        renewer.take_if(|renewer| renewer.task.is_finished());
        let renewer = renewer.get_or_insert_with(|| Renewer {
            sends: Arc::default(),
            task: tokio::spawn(self.clone().renew_for_sends()),
        });
        renewer.sends.clone()
    }

    /// Asks the store now, and gives what it says.
    pub async fn read_anew(&self) -> Result<Vec<Pause>, StoreError> {
        let _turn = self.0.turn.lock().await;
        self.read().await?;
        Ok(self.0.known.load().pauses.clone())
    }

    async fn renew_for_sends(self) {
        let is_idle = |renewer: &mut Renewer| Arc::strong_count(&renewer.sends) == 1;
        loop {
            sleep(RENEWED_AFTER / 2).await;
            if self.renewer().take_if(is_idle).is_some() {
                return;
            }
            self.renew_in_background();
        }
    }

    fn renewer(&self) -> MutexGuard<'_, Option<Renewer>> {
        self.0
            .renewer
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn renew_in_background(&self) {
        if !self.is_newer_than(RENEWED_AFTER)
            && let Ok(turn) = self.0.turn.clone().try_lock_owned()
        {
            let pauses = self.clone();
            tokio::spawn(async move {
                if let Err(error) = pauses.read().await {
                    tracing::debug!("the pauses could not be read: {error}");
                }
                drop(turn);
            });
        }
    }

    async fn read(&self) -> Result<(), StoreError> {
        let began = Instant::now();
        let mut last = Reading::clone(&self.0.known.load());
        last.unanswered_since.get_or_insert(began);
        self.0.known.store(Arc::new(last.clone()));
        let found = patiently(self.0.ledger.store.entries(EntryKind::Pause, None)).await;
        self.0.known.store(Arc::new(match &found {
            Ok(entries) => Reading {
                pauses: entries.iter().map(decode).collect(),
                began: Some(began),
                ..Reading::default()
            },
            Err(error) => Reading {
                failure: Some((Instant::now(), error.clone())),
                ..last
            },
        }));
        found.map(drop)
    }

    fn is_newer_than(&self, age: Duration) -> bool {
        self.0
            .known
            .load()
            .began
            .is_some_and(|began| began.elapsed() < age)
    }
}

/// A record that cannot be read stops all writes, until it is lifted.
pub(crate) fn decode(entry: &Entry) -> Pause {
    serde_json::from_str(&entry.record).unwrap_or_else(|_| Pause {
        id: entry.key.clone(),
        scope: Default::default(),
        made: Event::new(EventKind::Unreadable, 0).noting("the record of a pause is damaged"),
        lifted: None,
    })
}
