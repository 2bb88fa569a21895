//! A repeat waits for the call that it repeats, which may be running in another process.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Job;
use crate::ledger::lease::LEASE;
use crate::{Call, Engine, Status};

const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

impl Job {
    /// The longest that a call of this tool stays `running`, even if its process dies.
    pub(super) fn longest_run(&self) -> Duration {
        self.tool.contract.timeout + LEASE
    }
}

impl Engine {
    /// The call once it has stopped running, or as it stands after `patience`.
    pub(super) async fn await_end(&self, mut call: Call, patience: Duration) -> Call {
        let deadline = Instant::now() + patience;
        let mut pause = FIRST_PAUSE;
        while call.status == Status::Running && Instant::now() < deadline {
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
            if let Ok(Some(newer)) = self.ledger.find(&call.id).await {
                call = newer;
            }
        }
        call
    }
}
