//! Waiting for a call, which may be in the hands of another process.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::job::Job;
use crate::ledger::lease::LEASE;
use crate::ledger::plan::RESEND_WITHIN;
use crate::{Answer, Call, Caller, Engine, NoResult};

const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

impl Job {
    /// About the longest that a call of this tool keeps its caller waiting, even if its process dies.
    pub(super) fn longest_run(&self) -> Duration {
        let contract = &self.tool.contract;
        let resending = if contract.retry.max_attempts > 1 {
            RESEND_WITHIN
        } else {
            Duration::ZERO
        };
        let reconciling = contract.reconcile().map_or(Duration::ZERO, |reconcile| {
            reconcile.after + contract.timeout
        });
        contract.timeout + resending + reconciling + LEASE
    }
}

impl Engine {
    /// The answer of a call that the caller made or joined, once it has settled or after `patience`.
    /// `offset` picks a page of its result.
    pub async fn result(
        &self,
        caller: &Caller,
        call_id: &str,
        patience: Duration,
        offset: Option<usize>,
    ) -> Result<Answer, NoResult> {
        let found = match self
            .ledger
            .find_record(call_id)
            .await
            .map_err(NoResult::Store)?
        {
            None => self
                .ledger()
                .await
                .find_record(call_id)
                .await
                .map_err(NoResult::Store)?,
            found => found,
        };
        let own =
            found.filter(|call| call.tenant == caller.tenant && call.is_known_to(&caller.subject));
        let is_open = |call: &Call| !call.is_settled() && !self.closing.is_cancelled();
        let call = self
            .await_while(own.ok_or(NoResult::NoSuchCall)?, patience, is_open)
            .await;
        let answer = self.page(call.clone(), offset).await?;
        self.hand_over(&call);
        Ok(answer)
    }

    /// The call once `goes_on` no longer holds, or as it stands after `patience`.
    pub(crate) async fn await_while(
        &self,
        mut call: Call,
        patience: Duration,
        goes_on: impl Fn(&Call) -> bool,
    ) -> Call {
        let deadline = Instant::now() + patience;
        let mut pause = FIRST_PAUSE;
        while goes_on(&call) && Instant::now() < deadline {
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            if let Ok(Some(newer)) = self.ledger.find(&call.id).await {
                call = newer;
            }
        }
        call
    }
}
