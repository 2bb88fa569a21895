//! One attempt, bounded by the contract's timeout.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_contract::format_duration;
use tokio::time::{Instant, timeout_at};

use crate::job::Job;
use crate::ledger::outcome::Verdict;
use crate::{Attempt, Report, Wire};

const LONGEST_EXCUSE: Duration = Duration::from_secs(3600);
/// Keeps a wait that began just before the timeout from being looked at without pause.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

/// An attempt that timed out and may yet be answered. Dropping it gives it up.
pub(super) type Straggler = BoxFuture<'static, Report>;

impl Job {
    pub(super) async fn send(&self, call_id: &str, wire: &Wire) -> (Verdict, Option<Straggler>) {
        let contract = &self.tool.contract;

        let attempt = Attempt {
            call_id: call_id.into(),
            arguments: self.arguments.outgoing(contract, call_id),
            caller: self.caller.clone(),
            meta: self.meta.clone(),
            context: self.context.clone(),
            max_reply_bytes: self.max_reply_bytes(),
            wire: wire.clone(),
        };
        let capability = self.tool.capability.clone();
        let crashed = |_| Report::NoAnswer {
            reason: "the plugin crashed".into(),
        };
        let running =
            AssertUnwindSafe(async move { capability.attempt(attempt).await }).catch_unwind();
        let mut running: Straggler = running
            .map(move |report| report.unwrap_or_else(crashed))
            .boxed();

        let (started, mut waited) = (Instant::now(), Duration::ZERO);
        let ended = loop {
            match timeout_at(
                (started + contract.timeout + waited)
                    .max(Instant::now() + SHORTEST_WAIT.min(waited)),
                &mut running,
            )
            .await
            {
                Err(_) if wire.excused() > waited && waited < LONGEST_EXCUSE => {
                    waited = wire.excused()
                }
                ended => break ended,
            }
        };
        match ended {
            Ok(report) => (self.classify(call_id, report), None),
            Err(_) if wire.is_untouched() => {
                let reason = format!(
                    "no connection was made within {}",
                    format_duration(contract.timeout)
                );
                (self.classify(call_id, Report::NotSent { reason }), None)
            }
            Err(_) => (
                self.timed_out(),
                Some(running).filter(|_| contract.is_write()),
            ),
        }
    }
}
