//! Finds the calls whose time has come, and takes those that this process can deal with.

use std::time::Duration;

use interlock_ledger::{Caller, CommitError, Due, DueKind, Millis, StoreError, Work};
use tokio::time::{sleep, timeout};

use crate::capacity::Claim;
use crate::engine::{Engine, Pool};
use crate::ledger::patiently;

/// With a lease of six seconds, a crashed call is noticed within seven.
pub(super) const SWEEP_EVERY: Duration = Duration::from_millis(500);
/// Keeps a backlog from having the store asked without pause.
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
/// A sweep asks for twice as many calls as the last one found. Those that this process cannot take
/// stay due, and must not hide the rest.
const FEWEST_ASKED_FOR: usize = 256;
const MOST_ASKED_FOR: usize = 32_768;

/// How long an orphaned call waits for a gateway that has its tool, before it is left to a person.
pub(super) const ORPHAN_WAIT_MS: Millis = 10 * 60_000;

impl Engine {
    pub(super) async fn sweep(&self) {
        let mut is_failing = false;
        let mut limit = FEWEST_ASKED_FOR;
        loop {
            let swept = self.sweep_once(limit).await;
            if let Ok(found) = swept {
                if found >= limit && limit < MOST_ASKED_FOR {
                    self.work_due.notify_one();
                }
                limit = (2 * found).clamp(FEWEST_ASKED_FOR, MOST_ASKED_FOR);
            }
            if let (Err(error), false) = (&swept, is_failing) {
                tracing::error!(
                    "approved and orphaned calls wait, since the ledger cannot be swept: {error}"
                );
            }
            is_failing = swept.is_err();
            sleep(SHORTEST_PAUSE).await;
            timeout(SWEEP_EVERY - SHORTEST_PAUSE, self.work_due.notified())
                .await
                .ok();
        }
    }

    /// Gives the number of calls that are due for work.
    async fn sweep_once(&self, limit: usize) -> Result<usize, StoreError> {
        let mut kinds = vec![DueKind::Timeout];
        if self.has_capacity(Pool::Recovery) {
            kinds.extend([Work::Send, Work::Recover, Work::Follow].map(DueKind::Work));
        }
        if self.has_capacity(Pool::Notices) && self.generation().notifier.is_some() {
            kinds.push(DueKind::Work(Work::Notify));
        }
        let mut timeouts = Vec::new();
        let mut found = 0;
        let all_due = patiently(self.ledger.store.due(kinds, limit)).await?;
        if all_due
            .iter()
            .any(|due| due.kind == DueKind::Work(Work::Send))
        {
            self.pauses.learn().await?;
        }
        for due in all_due {
            match due.kind {
                DueKind::Timeout => timeouts.push(due),
                DueKind::Work(work) => {
                    found += 1;
                    self.start_work(work, due);
                }
            }
        }
        if !timeouts.is_empty() {
            self.ledger.note_timeouts(&timeouts).await?;
            // A call whose lease has lapsed is now due for recovery.
            self.work_due.notify_one();
        }
        Ok(found)
    }

    /// What this process cannot do, or has no capacity for, stays due.
    fn start_work(&self, work: Work, due: Due) {
        let generation = self.generation();
        let tool = generation.any_tool(&due.tool);
        // It spares a load. A pause of one agent is found once the call is loaded.
        let is_paused = || {
            let of_no_agent = Caller::anonymous(&due.tenant, "");
            tool.is_some_and(|tool| self.pauses.obstacle(&of_no_agent, &tool.contract).is_some())
        };
        let pool = match work {
            Work::Send if is_paused() => return,
            Work::Notify => Pool::Notices,
            Work::Send | Work::Recover | Work::Follow if tool.is_some() => Pool::Recovery,
            Work::Recover if self.ledger.now() >= due.since + ORPHAN_WAIT_MS => Pool::Recovery,
            Work::Send | Work::Recover | Work::Follow => return,
        };
        let claim = Claim {
            tenant: &due.tenant,
            tool: &due.tool,
            plugin: tool.and_then(|tool| tool.plugin()),
            bytes: 0,
        };
        let Ok(place) = self.enter(pool, claim) else {
            return;
        };
        let engine = self.clone();
        self.tasks.spawn(async move {
            let done: Result<bool, CommitError> = match work {
                Work::Notify => engine.post_notice(&due.id).await,
                Work::Send | Work::Recover | Work::Follow => engine.take_up(&due.id).await,
            };
            drop(place);
            match done {
                // More may have waited for its place.
                Ok(true) => engine.work_due.notify_one(),
                Ok(false) => {}
                Err(error) => tracing::warn!("call {} could not be taken up: {error}", due.id),
            }
        });
    }
}
