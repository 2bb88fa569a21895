//! One attempt, bounded by the contract's timeout.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_contract::format_duration;
use interlock_ledger::{Call, LEASE, Problem, RESEND_WITHIN, Verdict};
use tokio::time::{Instant, timeout_at};

use crate::capability::{Attempt, Report};
use crate::engine::Engine;
use crate::job::Job;
use crate::observer::Happening;
use crate::wire::Wire;

/// For questions to the caller, and for a task that the caller follows itself.
const LONGEST_EXCUSE: Duration = Duration::from_secs(24 * 3600);
/// Keeps a wait that began just before the timeout from being looked at without pause.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

/// An attempt that timed out and may yet be answered. Dropping it gives it up.
pub(super) type Straggler = BoxFuture<'static, Report>;

/// Which call is sent, and to which of its tool's implementations.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub call_id: &'a str,
    pub run: Option<&'a str>,
    pub attempt: u32,
    pub fallback: Option<usize>,
}

impl<'a> Target<'a> {
    pub fn of(call: &'a Call) -> Self {
        Target {
            call_id: &call.id,
            run: call.intent().run.as_deref(),
            attempt: call.progress.sends.attempts,
            fallback: call.progress.sends.fallback,
        }
    }
}

impl Job {
    /// Nothing more leaves through `wire` once this has returned.
    pub(super) async fn send(
        &self,
        engine: &Engine,
        target: Target<'_>,
        wire: &Wire,
    ) -> (Verdict, Option<Straggler>) {
        engine.yield_to_other_calls().await;
        // For a capability that sends at once. One that waits first asks again.
        if !wire.may_send() {
            return (Verdict::NotSent(Problem::ledger_unavailable()), None);
        }
        if target.fallback.is_some() {
            engine.tell(Happening::FellBack {
                tool: &self.tool.contract.name,
            });
        }
        let classify = |report| self.classify(target.call_id, report, &engine.ledger);
        let mut running = self.start(target, wire);
        let ended = tokio::select! {
            biased;
            report = self.within_timeout(&mut running, wire) => Ok(report),
            () = engine.abandoned.cancelled() => Err("the gateway was stopped"),
        };
        let is_untouched = wire.close();
        engine.yield_to_other_calls().await;

        let verdict = match ended {
            Ok(Some(Report::NotSent { .. })) if wire.was_denied() => {
                Verdict::NotSent(Problem::ledger_unavailable())
            }
            Ok(Some(report)) => classify(report),
            Ok(None) if is_untouched => {
                let timeout = format_duration(self.tool.contract.timeout);
                let reason = format!("no connection was made within {timeout}");
                classify(Report::NotSent { reason })
            }
            Ok(None) => {
                return (
                    self.timed_out(),
                    self.tool.contract.is_write().then_some(running),
                );
            }
            Err(why) if is_untouched => classify(Report::NotSent { reason: why.into() }),
            Err(why) => classify(Report::NoAnswer { reason: why.into() }),
        };
        (verdict, None)
    }

    /// About the longest that a call of this tool keeps its caller waiting, even if its process dies.
    pub(super) fn longest_run(&self) -> Duration {
        let contract = &self.tool.contract;
        let mut longest = contract.timeout + LEASE;
        if self.tool.needs_preparation {
            // For its resource, and for its facts.
            longest += 2 * contract.timeout;
        }
        longest += contract.timeout * contract.fallbacks.len() as u32;
        if contract.retry.max_attempts > 1 {
            longest += RESEND_WITHIN;
        }
        if let Some(reconcile) = contract.reconcile() {
            longest += reconcile.after + contract.timeout;
        }
        longest
    }

    fn start(&self, target: Target, wire: &Wire) -> Straggler {
        let call_id = target.call_id;
        let capability = match target.fallback {
            Some(place) => self.tool.fallbacks.get(place),
            None => Some(&self.tool.capability),
        };
        let Some(capability) = capability.cloned() else {
            let reason = "this process does not serve the fallback".into();
            return std::future::ready(Report::NotSent { reason }).boxed();
        };
        let attempt = Attempt {
            call_id: call_id.into(),
            number: target.attempt,
            run: target.run.map(String::from),
            arguments: self.arguments.outgoing(&self.tool.contract, call_id),
            caller: self.caller.clone(),
            meta: self.meta.clone(),
            context: self.context.clone(),
            max_reply_bytes: self.max_reply_bytes(),
            wire: wire.clone(),
        };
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
