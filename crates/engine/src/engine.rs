//! The engine's life: its start, its capacity, and an orderly end.

use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arc_swap::ArcSwap;
use interlock_ledger::{
    Call, Clock, Counts, KeptContract, Millis, Problem, Store, StoreError, Ticket,
};
use tokio::sync::{Notify, Semaphore};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::answer::Answer;
use crate::audit::Audit;
use crate::capacity::{Capacity, Claim, Place};
use crate::clock::{Rng, new_id};
use crate::deliveries::Deliveries;
use crate::generation::Generation;
use crate::ledger::{Ledger, patiently};
use crate::observer::{Happening, Observation, Observer};
use crate::page_cache::PageCache;
use crate::pauses::Pauses;

/// How long the audit gets to reach the store, before a look at the ledger or at the end.
const FLUSH_PATIENCE: Duration = Duration::from_secs(3);

/// How long calls that outlast a drain get to record that, before their callers are told anyway.
pub(crate) const ABANDON_GRACE: Duration = Duration::from_secs(1);

/// A handle to one gateway's engine. Clones share it.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

pub struct Shared {
    generation: ArcSwap<Generation>,
    pub(crate) ledger: Ledger,
    pub(crate) audit: Audit,
    pub(crate) pauses: Pauses,
    pub(crate) deliveries: Deliveries,
    pub(crate) pages: PageCache,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) rng: Arc<dyn Rng>,
    pub(crate) observer: OnceLock<Arc<dyn Observer>>,
    /// Work that an orderly end waits for.
    pub(crate) tasks: TaskTracker,
    /// No new work is taken.
    pub(crate) closing: CancellationToken,
    /// The drain has run out, so attempts are given up.
    pub(crate) abandoned: CancellationToken,
    /// Wakes the sweep before its time.
    pub(crate) work_due: Notify,
    /// Wakes pruning before its time.
    pub(crate) retention_cut: Notify,
    /// For calls that are answered and have work left, such as listening for a late reply.
    pub(crate) stragglers: Arc<Semaphore>,
    capacities: [Arc<Capacity>; 4],
    node: u64,
    serial: AtomicU64,
}

/// Each kind of work has a capacity of its own, so that none can stall another.
#[derive(Clone, Copy)]
pub(crate) enum Pool {
    /// Calls that a caller has made.
    Calls,
    /// Long polls.
    Waits,
    /// Approved calls, orphaned calls, and compensations.
    Recovery,
    /// Posts to the webhook.
    Notices,
}

/// A place among the work in flight.
pub(crate) struct InFlight {
    _place: Place,
    _awaited_at_end: TaskTrackerToken,
}

impl Engine {
    /// Stores the generation's contracts. See also [`Engine::start_background_work`].
    pub async fn start(
        generation: Arc<Generation>,
        store: Arc<dyn Store>,
        clock: Arc<dyn Clock>,
        rng: Arc<dyn Rng>,
    ) -> Result<Self, StoreError> {
        keep_contracts(&*store, &generation, None).await?;
        let ledger = Ledger::new(store, clock.clone());
        ledger.set_retention(generation.catalog.retention);
        Ok(Engine(Arc::new(Shared {
            stragglers: Arc::new(Semaphore::new(generation.catalog.limits.calls_in_flight)),
            generation: ArcSwap::new(generation),
            audit: Audit::start(ledger.clone()),
            pauses: Pauses::new(ledger.clone()),
            ledger,
            deliveries: Deliveries::default(),
            pages: PageCache::default(),
            observer: OnceLock::new(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            abandoned: CancellationToken::new(),
            work_due: Notify::new(),
            retention_cut: Notify::new(),
            capacities: Default::default(),
            // 53 bits, so that any JSON reader keeps it whole.
            node: rng.random() as u64 >> 11,
            serial: AtomicU64::new(0),
            clock,
            rng,
        })))
    }

    /// The generation that new calls go to.
    pub fn generation(&self) -> Arc<Generation> {
        self.generation.load_full()
    }

    /// New calls go to `next`. Those that have begun end on the generation that they began on.
    pub async fn swap(&self, next: Arc<Generation>) -> Result<(), StoreError> {
        patiently(keep_contracts(
            &*self.ledger.store,
            &next,
            Some(&self.generation()),
        ))
        .await?;
        let retention = next.catalog.retention;
        self.ledger.set_retention(retention);
        let before = self.generation.swap(next);
        if retention < before.catalog.retention {
            tracing::warn!(
                "`retention` is shorter: older calls, and their keys, are being deleted"
            );
            self.retention_cut.notify_one();
        }
        Ok(())
    }

    /// Only the first observer is kept.
    pub fn observe_with(&self, observer: Arc<dyn Observer>) {
        self.observer.get_or_init(|| observer);
    }

    /// Fails with the reason why a write would be refused now.
    pub async fn readiness(&self) -> Result<(), String> {
        if self.closing.is_cancelled() {
            return Err("the gateway is shutting down".into());
        }
        self.ledger
            .probe()
            .await
            .map_err(|error| format!("the ledger cannot be written: {error}"))
    }

    /// How many calls of these tenants need attention. `None` is all tenants.
    pub async fn counts(&self, tenants: Option<Vec<String>>) -> Result<Counts, StoreError> {
        patiently(self.ledger.store.counts(tenants)).await
    }

    /// The calls that this process holds: its callers', and those that it has taken up.
    pub fn calls_in_flight(&self) -> usize {
        self.capacity(Pool::Calls).in_use() + self.capacity(Pool::Recovery).in_use()
    }

    /// How many reads and refusals were answered, and are not in the ledger yet.
    pub fn records_waiting(&self) -> u64 {
        self.audit.waiting()
    }

    /// How many reads and refusals were answered, and will never be in the ledger.
    pub fn records_lost(&self) -> u64 {
        self.audit.lost()
    }

    /// An id that nobody can guess.
    pub fn new_secret(&self) -> String {
        format!("{:032x}", self.rng.random())
    }

    /// Takes no more calls, and waits up to `patience` for those in flight. Says whether they all
    /// ended. The caller of a write that has not is told that its outcome is unknown.
    pub async fn drain(&self, patience: Duration) -> bool {
        self.closing.cancel();
        self.tasks.close();
        let is_drained = timeout(patience, self.tasks.wait()).await.is_ok();
        if !is_drained {
            self.abandoned.cancel();
            timeout(ABANDON_GRACE, self.tasks.wait()).await.ok();
        }
        self.flush().await;
        if self.audit.waiting() > 0 {
            tracing::error!(
                "{} reads and refusals could not be recorded",
                self.audit.waiting()
            );
        }
        is_drained
    }

    /// Waits briefly until every call that this engine has answered is in the ledger.
    pub(crate) async fn flush(&self) {
        self.audit.flush(FLUSH_PATIENCE).await;
    }

    pub(crate) fn enter(&self, pool: Pool, claim: Claim<'_>) -> Result<InFlight, Problem> {
        let token = self.tasks.token();
        if self.closing.is_cancelled() {
            return Err(Problem::overloaded("The gateway is shutting down."));
        }
        Ok(InFlight {
            _place: self.capacity(pool).take(self.size_of(pool), claim)?,
            _awaited_at_end: token,
        })
    }

    pub(crate) fn has_capacity(&self, pool: Pool) -> bool {
        self.capacity(pool).in_use() < self.size_of(pool)
    }

    pub(crate) fn has_callers(&self, at_least: usize) -> bool {
        self.capacity(Pool::Calls).in_use() >= at_least
    }

    pub(crate) fn new_ticket(&self) -> Ticket {
        Ticket {
            node: self.node,
            serial: self.serial.fetch_add(1, Ordering::Relaxed),
        }
    }

    pub(crate) fn new_call_id(&self) -> String {
        new_id(self.now(), &*self.rng)
    }

    /// This process's time. The ledger's rules go by the store's.
    pub(crate) fn now(&self) -> Millis {
        self.clock.now()
    }

    pub(crate) fn tell(&self, happening: Happening<'_>) {
        if let Some(observer) = self.observer.get() {
            observer.note(happening);
        }
    }

    /// For a call that no door waits for.
    pub(crate) fn observe_call(&self, call: &Call, answer: &Answer, took: Duration) {
        if let Some(observer) = self.observer.get() {
            let intent = call.intent();
            observer.observe(&Observation {
                answer,
                tool: Some(&answer.tool),
                agent: &intent.agent,
                tenant: &intent.tenant,
                run: None,
                took,
                trace: None,
            });
        }
    }

    fn capacity(&self, pool: Pool) -> &Arc<Capacity> {
        &self.capacities[pool as usize]
    }

    fn size_of(&self, pool: Pool) -> usize {
        match pool {
            Pool::Calls => self.generation.load().catalog.limits.calls_in_flight,
            Pool::Waits => 16_384,
            Pool::Recovery => 256,
            Pool::Notices => 16,
        }
    }
}

impl Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

/// Stores the contracts that are new, so that every call can show the one that it ran under.
async fn keep_contracts(
    store: &dyn Store,
    generation: &Generation,
    before: Option<&Generation>,
) -> Result<(), StoreError> {
    let mut new = Vec::new();
    for tool in generation.registry.list() {
        let contract = &tool.contract;
        let earlier = before.and_then(|before| before.registry.get(&contract.name));
        if earlier.is_none_or(|earlier| earlier.contract.digest != contract.digest) {
            new.push(KeptContract {
                digest: contract.digest.clone(),
                tool: contract.name.clone(),
                text: contract.source.clone(),
            });
        }
    }
    if new.is_empty() {
        return Ok(());
    }
    store.keep_contracts(new).await
}
