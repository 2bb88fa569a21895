//! What a serving process does for the ledger as a whole. Any number may do it at once.

use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use crate::job::Job;
use crate::ledger::take_up::take_up;
use crate::ledger::{lease, patiently};
use crate::{Call, Engine, Lookup};

const SWEEP_EVERY: Duration = Duration::from_millis(500);
const PRUNE_EVERY: Duration = Duration::from_secs(600);
/// Small, since writes wait behind each batch.
const PRUNE_BATCH: usize = 200;

impl Engine {
    /// Until the engine drains: sends approved calls, recovers those of processes that died, and prunes
    /// old ones.
    pub fn start_upkeep(&self) {
        let engine = self.clone();
        let upkeep = async move {
            engine
                .closing
                .run_until_cancelled(futures_util::future::join(engine.sweep(), engine.prune()))
                .await
        };
        tokio::spawn(upkeep);
    }

    async fn sweep(&self) {
        loop {
            let due = self
                .ledger
                .due()
                .await
                .inspect_err(|error| tracing::debug!("the ledger could not be swept: {error}"));
            // Oldest first. What there is no room for stays due.
            for (call, permit) in due
                .unwrap_or_default()
                .into_iter()
                .rev()
                .map_while(|call| Some((call, self.enter(None).ok()?)))
            {
                let engine = self.clone();
                self.tasks
                    .spawn(async move { (engine.take_up(call).await, permit) });
            }
            timeout(SWEEP_EVERY, self.work_due.notified()).await.ok();
        }
    }

    async fn take_up(&self, seen: Call) {
        if seen.plan.is_none() {
            return self.announce(seen).await;
        }
        let job = Job::of_stored(&self.generation(), &seen)
            .and_then(|job| job.tool.closure(self.now()).map_or(Ok(job), Err));
        let (ticket, asked) = (self.new_ticket(), Instant::now());
        let with_calls = job
            .as_ref()
            .is_ok_and(|job| job.tool.contract.reads_history() || job.generation.can_halt);
        let (lookup, offered, chance) = (seen.lookup(), job.clone(), self.world.random() as u8);
        let taken = self.ledger.transact(
            Lookup {
                run: seen.run_lookup(with_calls),
                ..lookup.clone()
            },
            move |snapshot| {
                take_up(
                    snapshot,
                    &seen,
                    offered.as_ref().map_err(Clone::clone),
                    ticket,
                    chance,
                )
            },
        );
        match (taken.await, job) {
            (Ok(Some(call)), Ok(job)) => {
                let id = call.id.clone();
                self.drive(call, job, ticket, asked, None).await;
                self.observe_recorded(&id, asked.elapsed()).await;
            }
            (Ok(_), _) => {}
            (Err(_), _) => drop(
                self.ledger
                    .transact(lookup, move |snapshot| lease::withdraw(snapshot, ticket)),
            ),
        }
    }

    async fn prune(&self) {
        loop {
            let retention = self.generation().catalog.retention;
            let pruned = patiently(self.ledger.store.prune(retention, PRUNE_BATCH)).await;
            let more = pruned
                .inspect_err(|error| tracing::warn!("old calls could not be pruned: {error}"))
                .is_ok_and(|count| count >= PRUNE_BATCH);
            sleep(if more {
                Duration::from_millis(5)
            } else {
                retention.clamp(SWEEP_EVERY, PRUNE_EVERY)
            })
            .await;
        }
    }
}
