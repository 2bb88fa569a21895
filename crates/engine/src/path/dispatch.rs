//! One attempt, bounded by the contract's timeout.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_contract::format_duration;
use interlock_ledger::{LEASE, Problem, RESEND_WITHIN, Verdict};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use crate::capability::{Attempt, Report};
use crate::job::Job;
use crate::wire::Wire;

/// For questions to the caller, and for a task that the caller follows itself.
const LONGEST_EXCUSE: Duration = Duration::from_secs(24 * 3600);
/// Keeps a wait that began just before the timeout from being looked at without pause.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

/// An attempt that timed out and may yet be answered. Dropping it gives it up.
pub(super) type Straggler = BoxFuture<'static, Report>;

impl Job {
    /// Nothing more leaves through `wire` once this has returned.
    pub(super) async fn send(
        &self,
        call_id: &str,
        wire: &Wire,
        abandoned: &CancellationToken,
    ) -> (Verdict, Option<Straggler>) {
        // For a capability that sends at once. One that waits first asks again.
        if !wire.may_send() {
            return (Verdict::NotSent(Problem::ledger_unavailable()), None);
        }
        let mut running = self.start(call_id, wire);
        let ended = tokio::select! {
            biased;
            report = self.within_timeout(&mut running, wire) => Ok(report),
            () = abandoned.cancelled() => Err("the gateway was stopped"),
        };
        let is_untouched = wire.close();

        let verdict = match ended {
            Ok(Some(Report::NotSent { .. })) if wire.was_denied() => {
                Verdict::NotSent(Problem::ledger_unavailable())
            }
            Ok(Some(report)) => self.classify(call_id, report),
            Ok(None) if is_untouched => {
                let timeout = format_duration(self.tool.contract.timeout);
                let reason = format!("no connection was made within {timeout}");
                self.classify(call_id, Report::NotSent { reason })
            }
            Ok(None) => {
                return (
                    self.timed_out(),
                    self.tool.contract.is_write().then_some(running),
                );
            }
            Err(why) if is_untouched => {
                self.classify(call_id, Report::NotSent { reason: why.into() })
            }
            Err(why) => self.classify(call_id, Report::NoAnswer { reason: why.into() }),
        };
        (verdict, None)
    }

    /// About the longest that a call of this tool keeps its caller waiting, even if its process dies.
    pub(super) fn longest_run(&self) -> Duration {
        let contract = &self.tool.contract;
        let mut longest = contract.timeout + LEASE;
        if contract.retry.max_attempts > 1 {
            longest += RESEND_WITHIN;
        }
        if let Some(reconcile) = contract.reconcile() {
            longest += reconcile.after + contract.timeout;
        }
        longest
    }

    fn start(&self, call_id: &str, wire: &Wire) -> Straggler {
        let attempt = Attempt {
            call_id: call_id.into(),
            arguments: self.arguments.outgoing(&self.tool.contract, call_id),
            caller: self.caller.clone(),
            meta: self.meta.clone(),
            context: self.context.clone(),
            max_reply_bytes: self.max_reply_bytes(),
            wire: wire.clone(),
        };
        let capability = self.tool.capability.clone();
        let running = AssertUnwindSafe(async move { capability.attempt(attempt).await });
        let crashed = |_| Report::NoAnswer {
            reason: "the plugin crashed".into(),
        };
        running
            .catch_unwind()
            .map(move |report| report.unwrap_or_else(crashed))
            .boxed()
    }

    /// `None` if it has timed out. The time for which it waits for its own caller does not count.
    async fn within_timeout(&self, running: &mut Straggler, wire: &Wire) -> Option<Report> {
        let deadline = Instant::now() + self.tool.contract.timeout;
        let mut excused = Duration::ZERO;
        loop {
            let soonest = Instant::now() + SHORTEST_WAIT.min(excused);
            match timeout_at(soonest.max(deadline + excused), &mut *running).await {
                Ok(report) => return Some(report),
                Err(_) if wire.excused() > excused && excused < LONGEST_EXCUSE => {
                    excused = wire.excused()
                }
                Err(_) => return None,
            }
        }
    }
}
