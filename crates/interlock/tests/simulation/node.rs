//! One process's way to the store. At any step it may fail, stall, freeze or die.

use std::future::pending;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use interlock_ledger::{
    Commit, CommitError, Committed, Delivery, DueKind, Millis, Snapshot, Status, Store, StoreError,
};
use tokio::time::{Instant, sleep_until};

use crate::dice::Sim;
use crate::intercept::Interceptor;
use crate::sabotage::Sabotage;

pub struct Node {
    pub sim: Sim,
    store: Arc<dyn Store>,
    is_dead: AtomicBool,
    frozen_until: Mutex<Instant>,
    /// The ids of the calls that it has admitted.
    own_calls: Mutex<Vec<String>>,
    /// See [`Sabotage::RecordAfterSending`].
    unwritten: Mutex<Vec<Arc<Commit>>>,
}

impl Node {
    pub fn new(sim: Sim, store: Arc<dyn Store>) -> Arc<Self> {
        Arc::new(Node {
            sim,
            store,
            is_dead: AtomicBool::new(false),
            frozen_until: Mutex::new(Instant::now()),
            own_calls: Mutex::default(),
            unwritten: Mutex::default(),
        })
    }

    pub fn now(&self) -> Millis {
        self.store.now()
    }

    pub fn is_dead(&self) -> bool {
        self.is_dead.load(Ordering::SeqCst)
    }

    pub fn freeze(&self, duration: Duration) {
        *self.frozen_until.lock().unwrap() = Instant::now() + duration;
    }

    /// A place at which the process may die.
    pub async fn step(&self) {
        self.thaw().await;
        if self.sim.strikes("crash", 60) {
            self.is_dead.store(true, Ordering::SeqCst);
        }
        self.thaw().await;
    }

    async fn thaw(&self) {
        let until = *self.frozen_until.lock().unwrap();
        if until > Instant::now() {
            sleep_until(until).await;
        }
        if self.is_dead() {
            pending::<()>().await;
        }
    }

    fn unknown_outcome(&self) -> CommitError {
        match self.sim.sabotage {
            Sabotage::LostReplyMeansNotCommitted => CommitError::NotCommitted("injected".into()),
            _ => CommitError::Unknown("injected".into()),
        }
    }

    /// Says whether it has kept the commit back.
    async fn records_after_sending(&self, commit: &Arc<Commit>) -> bool {
        let unwritten = std::mem::take(&mut *self.unwritten.lock().unwrap());
        for earlier in unwritten {
            land(&self.sim, &*self.store, earlier).await.ok();
        }
        let is_intent = commit
            .writes
            .iter()
            .any(|write| write.call.version == 1 && write.call.status() == Status::Running);
        if is_intent {
            self.unwritten.lock().unwrap().push(commit.clone());
        }
        is_intent
    }
}

async fn land(sim: &Sim, store: &dyn Store, commit: Arc<Commit>) -> Result<Committed, CommitError> {
    let committed = store.commit(commit.clone()).await?;
    sim.truth().judge_commit(&commit, committed.now);
    Ok(committed)
}

#[async_trait]
impl Interceptor for Node {
    fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    async fn run<T: Send>(
        &self,
        name: &'static str,
        operation: BoxFuture<'_, Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        if name == "keep_contracts" {
            return operation.await;
        }
        self.thaw().await;
        if name != "load" {
            return operation.await;
        }
        if self.sim.strikes("store_error", 40) {
            return Err(StoreError("injected".into()));
        }
        // What was loaded can be out of date before it is decided on.
        let found = operation.await;
        self.sim.pause(4).await;
        found
    }

    async fn commit(&self, mut commit: Arc<Commit>) -> Result<Committed, CommitError> {
        let sim = &self.sim;
        let takes_resource = commit
            .writes
            .iter()
            .any(|write| write.call.resource().is_some());
        match sim.sabotage {
            Sabotage::NoCeilings => Arc::make_mut(&mut commit).ceilings.clear(),
            Sabotage::ResourcesLookFree if takes_resource => {
                Arc::make_mut(&mut commit).expected_names.clear()
            }
            _ => {}
        }
        self.step().await;
        if sim.strikes("store_error", 40) {
            return Err(CommitError::NotCommitted("injected".into()));
        }
        if sim.sabotage == Sabotage::RecordAfterSending && self.records_after_sending(&commit).await
        {
            return Ok(Committed {
                now: self.store.now(),
                run_revision: 0,
            });
        }
        if sim.strikes("late_commit", 50) {
            let delay = sim.pause(sim.pick(&[5, 8000]));
            let sim = sim.clone();
            let store = self.store.clone();
            tokio::spawn(async move {
                delay.await;
                land(&sim, &*store, commit).await
            });
            return Err(self.unknown_outcome());
        }

        let ids = commit.writes.iter().map(|write| write.call.id.clone());
        if sim.sabotage == Sabotage::OtherGatewaysCallersHaveLeft {
            self.own_calls.lock().unwrap().extend(ids);
        }
        let landed = land(sim, &*self.store, commit).await;
        self.step().await;
        sim.pause(if sim.strikes("stall", 50) { 9000 } else { 4 })
            .await;
        if sim.strikes("lost_commit_reply", 20) {
            return Err(self.unknown_outcome());
        }
        landed
    }

    fn loaded(&self, snapshot: &mut Snapshot) {
        if self.sim.sabotage != Sabotage::OtherGatewaysCallersHaveLeft {
            return;
        }
        let own_calls = self.own_calls.lock().unwrap();
        for call in &mut snapshot.calls {
            if matches!(call.progress.delivery, Delivery::Awaited(_))
                && !own_calls.contains(&call.id)
            {
                call.progress.delivery = Delivery::Owed(snapshot.now);
            }
        }
    }

    fn may_have_due_calls(&self, _: &[DueKind]) -> bool {
        let now = self.store.now();
        let truth = self.sim.truth();
        let mut calls = truth.ledger.values().map(|recorded| &recorded.call);
        calls.any(|call| call.is_overdue(now) || call.work().is_some())
    }
}
