//! The engine's life: start, room for calls, and an orderly end.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use arc_swap::ArcSwap;
use interlock_contract::Tool;
use tokio::sync::{Notify, Semaphore, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::audit::Audit;
use crate::ledger::delivery::Ticket;
use crate::ledger::{patiently, rate};
use crate::room::{Place, Room};
use crate::{
    CallRequest, Generation, KeptContract, Ledger, Lookup, Millis, Problem, Store, StoreError,
    World,
};

/// How long the last audit records get to reach the store.
const FINAL_FLUSH: Duration = Duration::from_secs(3);

/// A handle to one gateway's engine. Clones share it.
#[derive(Clone)]
pub struct Engine(Arc<Shared>);

pub struct Shared {
    generation: ArcSwap<Generation>,
    swapped: watch::Sender<()>,
    pub(crate) pages: crate::page::Cache,
    pub(crate) ledger: Ledger,
    pub(crate) world: Arc<dyn World>,
    pub(crate) audit: Audit,
    pub(crate) observer: std::sync::OnceLock<Arc<dyn crate::Observer>>,
    /// Work that an orderly end waits for.
    pub(crate) tasks: TaskTracker,
    pub(crate) closing: CancellationToken,
    /// Wakes the sweep before its time.
    pub(crate) work_due: Notify,
    room: Arc<Room>,
    /// Room for writes that timed out and are still listened to.
    pub(crate) stragglers: Arc<Semaphore>,
    node: u64,
    serial: AtomicU64,
}

/// A call's place among those in flight.
pub(crate) struct Permit {
    _place: Place,
    _awaited: TaskTrackerToken,
}

impl Engine {
    pub async fn start(
        generation: Generation,
        store: Arc<dyn Store>,
        world: Arc<dyn World>,
    ) -> Result<Self, StoreError> {
        keep_contracts(&*store, &generation, None).await?;
        let room = generation.catalog.limits.calls_in_flight;
        Ok(Engine(Arc::new(Shared {
            generation: ArcSwap::from_pointee(generation),
            swapped: watch::Sender::new(()),
            pages: Default::default(),
            observer: Default::default(),
            audit: Audit::start(store.clone()),
            ledger: Ledger::new(store),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            work_due: Notify::new(),
            room: Arc::default(),
            stragglers: Arc::new(Semaphore::new(room)),
            // 53 bits, so that any JSON reader keeps it whole.
            node: world.random() as u64 >> 11,
            serial: AtomicU64::new(0),
            world,
        })))
    }

    pub fn generation(&self) -> Arc<Generation> {
        self.generation.load_full()
    }

    /// New calls go to `next`. Those that have begun end on the generation that they began on.
    pub async fn swap(&self, next: Generation) -> Result<(), StoreError> {
        patiently(keep_contracts(
            &*self.ledger.store,
            &next,
            Some(&self.generation()),
        ))
        .await?;
        self.generation.store(Arc::new(next));
        self.swapped.send_replace(());
        Ok(())
    }

    /// Changes with each swap.
    pub fn generations(&self) -> watch::Receiver<()> {
        self.swapped.subscribe()
    }

    /// The ledger, with every call that this engine has answered in it.
    pub async fn ledger(&self) -> &Ledger {
        timeout(FINAL_FLUSH, self.audit.flush()).await.ok();
        &self.ledger
    }

    /// Fails with the reason why a write would be refused now.
    pub async fn readiness(&self) -> Result<(), String> {
        if self.closing.is_cancelled() {
            return Err("the gateway is shutting down".into());
        }
        self.ledger
            .transact(Lookup::default(), rate::probe)
            .await
            .map_err(|error| format!("the ledger cannot be written: {error}"))
    }

    /// Takes no more calls, and waits up to `patience` for those in flight. Says whether they all ended.
    pub async fn drain(&self, patience: Duration) -> bool {
        self.closing.cancel();
        self.tasks.close();
        let drained = timeout(patience, self.tasks.wait()).await.is_ok();
        // The empty transaction follows any that nobody awaits.
        let last_writes = async {
            tokio::join!(
                self.audit.flush(),
                self.ledger.transact(Lookup::default(), |_| ())
            )
        };
        timeout(FINAL_FLUSH, last_writes).await.ok();
        drained
    }

    pub(crate) fn enter(&self, request: Option<&CallRequest>) -> Result<Permit, Problem> {
        let awaited = self.tasks.token();
        if self.closing.is_cancelled() {
            return Err(Problem::overloaded("The gateway is shutting down."));
        }
        Ok(Permit {
            _place: self.room.enter(
                self.generation.load().catalog.limits.calls_in_flight,
                request,
            )?,
            _awaited: awaited,
        })
    }

    pub fn calls_in_flight(&self) -> usize {
        self.room.calls()
    }

    pub(crate) fn new_ticket(&self) -> Ticket {
        Ticket {
            node: self.node,
            serial: self.serial.fetch_add(1, Ordering::Relaxed),
        }
    }

    /// This process's time. The ledger's rules go by the store's.
    pub(crate) fn now(&self) -> Millis {
        self.world.now()
    }

    /// An id that nobody can guess.
    pub fn new_secret(&self) -> String {
        format!("{:032x}", self.world.random())
    }
}

/// Stores the contracts that are new, so that every call can show the one that it ran under.
async fn keep_contracts(
    store: &dyn Store,
    generation: &Generation,
    before: Option<&Generation>,
) -> Result<(), StoreError> {
    let is_kept = |tool: &Tool| {
        before
            .and_then(|before| before.registry.get(&tool.name))
            .is_some_and(|old| old.contract.digest == tool.digest)
    };
    let new = generation
        .registry
        .list()
        .map(|tool| &tool.contract)
        .filter(|tool| !is_kept(tool));
    let new: Vec<_> = new
        .map(|tool| KeptContract {
            digest: tool.digest.clone(),
            tool: tool.name.clone(),
            text: tool.source.clone(),
        })
        .collect();
    if new.is_empty() {
        Ok(())
    } else {
        store.keep_contracts(new).await
    }
}

impl Deref for Engine {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
