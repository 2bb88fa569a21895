//! Waiting for a call, which may be in the hands of another process.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::job::Job;
use crate::ledger::lease::LEASE;
use crate::ledger::plan::RESEND_WITHIN;
use crate::{Answer, Call, Caller, Engine, StoreError};

const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

impl Job {
    /// About the longest that a call of this tool keeps its caller waiting, even if its process dies.
    pub(super) fn longest_run(&self) -> Duration {
        let contract = &self.tool.contract;
        let resending = if contract.retry.max_attempts > 1 { RESEND_WITHIN } else { Duration::ZERO };
        let reconciling =
            contract.reconcile().map_or(Duration::ZERO, |reconcile| reconcile.after + contract.timeout);
        contract.timeout + resending + reconciling + LEASE
    }
}

impl Engine {
    /// The answer of a call that the caller made or joined, once it has settled or after `patience`.
    pub async fn result(
        &self,
        caller: &Caller,
        call_id: &str,
        patience: Duration,
    ) -> Result<Option<Answer>, StoreError> {
        let found = match self.ledger.find(call_id).await? {
            None => self.ledger().await.find(call_id).await?,
            found => found,
        };
        let Some(call) =
            found.filter(|call| call.tenant == caller.tenant && call.is_known_to(&caller.subject))
        else {
            return Ok(None);
        };
        let call =
            self.await_while(call, patience, |call| !call.is_settled() && !self.closing.is_cancelled()).await;
        self.hand_over(&call);
        Ok(Some(Answer::of(&call)))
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
