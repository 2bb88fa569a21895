//! One attempt, bounded by the contract's timeout.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_contract::format_duration;

use crate::job::Job;
use crate::ledger::outcome::Verdict;
use crate::{Attempt, Report, Wire};

/// An attempt that timed out and may yet be answered. Dropping it gives it up.
pub(super) type Straggler = BoxFuture<'static, Report>;

impl Job {
    pub(super) async fn send(&self, call_id: &str) -> (Verdict, Option<Straggler>) {
        let contract = &self.tool.contract;
        let wire = Wire::default();
        let attempt = Attempt {
            call_id: call_id.into(),
            arguments: self.arguments.outgoing(contract, call_id),
            meta: self.meta.clone(),
            max_reply_bytes: self.max_reply_bytes(),
            wire: wire.clone(),
        };
        let capability = self.tool.capability.clone();
        let crashed = |_| Report::NoAnswer { reason: "the plugin crashed".into() };
        let running = AssertUnwindSafe(async move { capability.attempt(attempt).await }).catch_unwind();
        let mut running: Straggler = running.map(move |report| report.unwrap_or_else(crashed)).boxed();

        match tokio::time::timeout(contract.timeout, &mut running).await {
            Ok(report) => (self.classify(call_id, report), None),
            Err(_) if wire.is_untouched() => {
                let reason = format!("no connection was made within {}", format_duration(contract.timeout));
                (self.classify(call_id, Report::NotSent { reason }), None)
            }
            Err(_) => (self.timed_out(), Some(running).filter(|_| contract.is_write())),
        }
    }
}
