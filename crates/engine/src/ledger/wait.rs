//! Waiting for a call, which may be in the hands of another process.
//!
//! A waiter hears of this process's commits at once. One poller asks the store for the versions of
//! all watched calls together, so a waiter costs the store nothing of its own.

use std::collections::HashMap;
use std::time::Duration;

use interlock_ledger::{Call, StoreError};
use tokio::time::{Instant, timeout, timeout_at};

use super::handle::{Ledger, patiently};
use super::watchers::{Look, TICK};

const POLLED_AT_ONCE: usize = 1000;

impl Ledger {
    /// The call once `goes_on` no longer holds, or as it stands after `patience` or at `interrupted`.
    pub async fn wait_while(
        &self,
        mut call: Call,
        patience: Duration,
        interrupted: impl Future<Output = ()>,
        goes_on: impl Fn(&Call) -> bool,
    ) -> Call {
        if patience.is_zero() || !goes_on(&call) {
            return call;
        }
        let (mut newest, needs_poller) = self.watchers.watch(&call);
        if needs_poller {
            tokio::spawn(self.clone().poll());
        }
        let has_ended = |newer: &Call| newer.version > call.version && !goes_on(newer);
        tokio::select! {
            biased;
            _ = timeout(patience, newest.wait_for(has_ended)) => {}
            () = interrupted => {}
        }
        let newest = newest.borrow();
        if newest.version > call.version {
            call.clone_from(&newest);
        }
        call
    }

    /// Has a watched call looked at in the next tick.
    pub fn hint(&self, call_id: &str) {
        self.watchers.hint(call_id);
    }

    async fn poll(self) {
        let started = Instant::now();
        let ticks_passed = || (started.elapsed().as_millis() / TICK.as_millis()) as u64;
        let mut last = 0;
        while let Some(tick) = self.watchers.next_tick(last) {
            let at = started + Duration::from_millis(tick * TICK.as_millis() as u64);
            // A new call or a hint may need an earlier tick than the one that was planned.
            if tick == last + 1 {
                tokio::time::sleep_until(at).await;
            } else if timeout_at(at, self.watchers.is_wanted.notified())
                .await
                .is_ok()
            {
                last = ticks_passed().clamp(last, tick - 1);
                continue;
            }
            for looks in self
                .watchers
                .looks_at(tick, self.now())
                .chunks(POLLED_AT_ONCE)
            {
                if let Err(error) = self.look_at(looks).await {
                    tracing::debug!("the ledger could not be polled: {error}");
                }
            }
            last = tick.max(ticks_passed());
        }
    }

    async fn look_at(&self, looks: &[Look]) -> Result<(), StoreError> {
        let ids = looks.iter().map(|look| look.id.clone()).collect();
        let versions = HashMap::<_, _>::from_iter(patiently(self.store.versions(ids)).await?);
        let has_news = |look: &&Look| {
            versions
                .get(&look.id)
                .is_some_and(|version| *version > look.version || look.is_overdue)
        };
        let changed: Vec<_> = looks
            .iter()
            .filter(has_news)
            .map(|look| look.id.clone())
            .collect();
        self.refresh(&changed).await?;
        Ok(())
    }
}
