//! One process's way to the store. At any step it may fail, stall, or die.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::{BoxFuture, FutureExt, pending, ready};
use interlock_engine::{
    Call, Changes, Decide, Filter, Found, KeptContract, Lookup, Snapshot, Status, Store, StoreError,
};

use crate::schedule::Sabotage;
use crate::truth::Sim;

pub struct Node {
    pub sim: Sim,
    store: Arc<dyn Store>,
    sabotage: Sabotage,
    dead: AtomicBool,
    /// Under sabotage: intents that are acknowledged, and written only with the next transaction.
    unwritten: Arc<Mutex<Vec<Changes>>>,
}

impl Node {
    pub fn new(sim: Sim, store: Arc<dyn Store>, sabotage: Sabotage) -> Arc<Self> {
        Arc::new(Node {
            sim,
            store,
            sabotage,
            dead: AtomicBool::new(false),
            unwritten: Arc::default(),
        })
    }

    pub fn is_dead(&self) -> bool {
        self.dead.load(Ordering::SeqCst)
    }

    fn dies(&self) -> bool {
        let dies = self.is_dead() || self.sim.strikes("crash", 60);
        self.dead.store(dies, Ordering::SeqCst);
        dies
    }

    /// A place at which the process may die.
    pub async fn step(&self) {
        if self.dies() {
            pending::<()>().await;
        }
    }

    fn write_unwritten(&self) {
        for changes in self.unwritten.lock().unwrap().drain(..) {
            let write = move |snapshot: &mut Snapshot| {
                changes
                    .bound
                    .iter()
                    .for_each(|(name, id)| snapshot.bind(*name, id));
                changes
                    .calls
                    .into_iter()
                    .for_each(|call| snapshot.put(call));
            };
            drop(self.store.transact(Lookup::default(), Box::new(write)));
        }
    }
}

#[async_trait]
impl Store for Node {
    fn transact(
        &self,
        lookup: Lookup,
        decide: Decide,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        let failure = || Err(StoreError("injected".into()));
        if self.dies() {
            return pending().boxed();
        }
        if self.sim.strikes("store_error", 30) {
            return ready(failure()).boxed();
        }
        self.write_unwritten();
        let (sim, unwritten) = (
            self.sim.clone(),
            (self.sabotage == Sabotage::RecordAfterSending).then(|| self.unwritten.clone()),
        );
        let judged = move |snapshot: &mut Snapshot| {
            let before = unwritten.as_ref().map(|_| snapshot.clone());
            decide(snapshot);
            let changes = snapshot.clone().into_changes();
            changes
                .calls
                .iter()
                .for_each(|call| sim.truth().judge_record(call));
            let is_intent = !changes.bound.is_empty()
                && changes
                    .calls
                    .iter()
                    .any(|call| call.status == Status::Running && call.story.len() == 1);
            if let Some((unwritten, before)) = unwritten.zip(before).filter(|_| is_intent) {
                unwritten.lock().unwrap().push(changes);
                *snapshot = before;
            }
        };
        let committed = self.store.transact(lookup, Box::new(judged));
        if self.dies() {
            return pending().boxed();
        }
        let delay = self.sim.pause(if self.sim.strikes("stall", 40) {
            9000
        } else {
            5
        });
        let is_lost = self.sim.strikes("store_error", 40);
        async move {
            delay.await;
            committed
                .await
                .and_then(|()| if is_lost { failure() } else { Ok(()) })
        }
        .boxed()
    }

    async fn append(&self, calls: Arc<[Call]>) -> Result<(), StoreError> {
        self.step().await;
        self.store.append(calls).await
    }

    async fn query(&self, filter: Filter) -> Result<Found, StoreError> {
        if self.is_dead() {
            pending::<()>().await;
        }
        self.store.query(filter).await
    }

    async fn keep_contracts(&self, _: Vec<KeptContract>) -> Result<(), StoreError> {
        Ok(())
    }

    async fn contract(&self, _: &str) -> Result<Option<KeptContract>, StoreError> {
        Ok(None)
    }

    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError> {
        self.store.prune(age, limit).await
    }
}
