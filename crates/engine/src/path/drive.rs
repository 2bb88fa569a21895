//! Takes an admitted call to its recorded end.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::Job;
use super::admission::Told;
use super::dispatch::Straggler;
use crate::ledger::delivery::Ticket;
use crate::ledger::lease::{self, RENEW_EVERY};
use crate::ledger::outcome::{self, Verdict};
use crate::{Call, Engine, Problem, Status, StoreError};

/// How long a write that timed out is still listened to.
const LATE_REPLY_WAIT: Duration = Duration::from_secs(300);
/// How long an outcome is kept in memory for a store that is down, and how often it is offered.
const UNRECORDED_WAIT: Duration = Duration::from_secs(3600);
const UNRECORDED_PAUSE: Duration = Duration::from_millis(500);

impl Engine {
    /// `asked` is when the admission was requested: the lease cannot have started earlier.
    pub(super) async fn drive(
        &self,
        mut call: Call,
        job: Job,
        ticket: Ticket,
        asked: Instant,
        tell: oneshot::Sender<Told>,
    ) {
        let send = call.sends;
        let (verdict, straggler) = if self.still_holds(&call.id, ticket, asked).await {
            tokio::select! {
                biased;
                sent = job.send(&call.id) => sent,
                never = self.keep_lease(&call.id, ticket) => match never {},
            }
        } else {
            (Verdict::Failed { problem: Problem::ledger_unavailable(), output: None }, None)
        };

        match self.record(&call.id, send, &verdict).await {
            Ok(recorded) => drop(tell.send(Told::Own(recorded))),
            Err(error) => {
                tracing::error!("the outcome of call {} cannot be recorded yet: {error}", call.id);
                if call.is_write() {
                    call.status = Status::Unknown;
                    call.error = Some(Problem::unknown(
                        "The gateway sent it, and could not record what came of it",
                        true,
                    ));
                } else {
                    outcome::record(&mut call, send, verdict.clone(), self.now());
                }
                drop(tell.send(Told::Own(call.clone())));
                self.record_eventually(&call.id, send, &verdict).await;
            }
        }
        if let Some(straggler) = straggler {
            self.listen_for_late_reply(call.id, send, job, straggler);
        }
    }

    /// A process that stalled after its admission must not send a call that others think is over.
    async fn still_holds(&self, id: &str, ticket: Ticket, since: Instant) -> bool {
        since.elapsed() < 2 * RENEW_EVERY
            || self.renew(id, ticket).await.is_ok_and(|call| lease::is_held(&call, ticket))
    }

    async fn keep_lease(&self, id: &str, ticket: Ticket) -> std::convert::Infallible {
        loop {
            sleep(RENEW_EVERY).await;
            // If it lapses the call becomes unknown, and the outcome is recorded as a late one.
            drop(self.renew(id, ticket).await);
        }
    }

    async fn renew(&self, id: &str, ticket: Ticket) -> Result<Call, StoreError> {
        self.ledger.update(id, move |call, now| lease::renew(call, ticket, now)).await
    }

    async fn record(&self, id: &str, send: u32, verdict: &Verdict) -> Result<Call, StoreError> {
        let verdict = verdict.clone();
        self.ledger.update(id, move |call, now| outcome::record(call, send, verdict, now)).await
    }

    async fn record_eventually(&self, id: &str, send: u32, verdict: &Verdict) {
        let deadline = Instant::now() + UNRECORDED_WAIT;
        while self.record(id, send, verdict).await.is_err() {
            if Instant::now() >= deadline {
                return tracing::error!(
                    "the outcome of call {id} could not be recorded; it will show as unknown"
                );
            }
            sleep(UNRECORDED_PAUSE).await;
        }
    }

    fn listen_for_late_reply(&self, id: String, send: u32, job: Job, straggler: Straggler) {
        let Ok(permit) = self.stragglers.clone().try_acquire_owned() else { return };
        let engine = self.clone();
        self.tasks.spawn(async move {
            let reply = engine.closing.run_until_cancelled(timeout(LATE_REPLY_WAIT, straggler)).await;
            if let Some(Ok(report)) = reply {
                engine.record_eventually(&id, send, &job.classify(&id, report)).await;
            }
            drop(permit);
        });
    }
}
