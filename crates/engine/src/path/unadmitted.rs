//! A call whose admission failed, or may have.
//!
//! Its caller is told "not executed" only if nothing can ever send it.

use std::sync::Arc;
use std::time::Duration;

use interlock_json::printable;
use interlock_ledger::{
    Admission, Call, CommitError, Input, Problem, RetryPolicy, State, Status, StoreError, Ticket,
    Transaction, Verdict,
};
use tokio::time::{Instant, sleep, timeout};

use super::direct::Draft;
use super::prepare::Prepared;
use crate::answer::Answer;
use crate::engine::Engine;
use crate::ledger::Scope;

/// How long a caller whose answer does not depend on it waits for its intent to be taken back.
const BRIEF_WAIT: Duration = Duration::from_secs(1);
const RETRY_FOR: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_millis(500);

pub(super) struct Unadmitted {
    why: String,
    /// The call as a commit of unknown outcome would have left it: being sent, or pending.
    in_doubt: Option<Box<Call>>,
}

/// Takes an intent back if it was committed, and otherwise makes sure that it never will be.
#[derive(Clone)]
struct Withdrawal {
    attempted: Arc<Call>,
    ticket: Ticket,
    policy: RetryPolicy,
}

impl Unadmitted {
    pub fn new(error: CommitError, admission: Admission) -> Self {
        let in_doubt = match (&error, admission) {
            (CommitError::Unknown(_), Admission::Own(call)) if !call.is_settled() => {
                Some(Box::new(call))
            }
            _ => None,
        };
        Unadmitted {
            why: error.to_string(),
            in_doubt,
        }
    }
}

impl From<CommitError> for Unadmitted {
    fn from(error: CommitError) -> Self {
        Unadmitted {
            why: error.to_string(),
            in_doubt: None,
        }
    }
}

impl From<StoreError> for Unadmitted {
    fn from(error: StoreError) -> Self {
        Unadmitted {
            why: error.0,
            in_doubt: None,
        }
    }
}

impl Engine {
    pub(super) async fn give_up(&self, prepared: Prepared, unadmitted: Unadmitted) -> Answer {
        let Prepared { candidate, job, .. } = prepared;
        tracing::error!(
            "a call to {} was not admitted, since the ledger cannot be written: {}",
            printable(&candidate.intent.tool),
            unadmitted.why
        );
        if let (Some(attempted), Ok(job)) = (unadmitted.in_doubt, &job) {
            let withdrawal = Withdrawal {
                attempted: Arc::from(attempted),
                ticket: candidate.ticket,
                policy: RetryPolicy {
                    contract: job.tool.contract.clone(),
                    jitter: 0,
                },
            };
            if !self.is_never_sent(&withdrawal).await {
                return Answer::unknown(&withdrawal.attempted, Problem::perhaps_admitted());
            }
        }
        let mut draft = Draft::new(candidate.id, candidate.intent);
        draft.apply(
            Input::Refuse(job.err().unwrap_or_else(Problem::ledger_unavailable)),
            self.now(),
        );
        let answer = draft.answer();
        self.audit.queue(draft.into_record());
        answer
    }

    async fn is_never_sent(&self, withdrawal: &Withdrawal) -> bool {
        // An approval or a recovery could send it.
        if withdrawal.attempted.intent().can_be_sent_later() {
            return self.withdraw(withdrawal).await == Ok(true);
        }
        // This request is the only one that could, and it has no permit.
        if !matches!(
            timeout(BRIEF_WAIT, self.withdraw(withdrawal)).await,
            Ok(Ok(_))
        ) {
            self.withdraw_later(withdrawal.clone());
        }
        true
    }

    /// Says whether the call is now known to stay unsent.
    async fn withdraw(&self, withdrawal: &Withdrawal) -> Result<bool, CommitError> {
        let scope = Scope::call(&withdrawal.attempted.id);
        Ok(self
            .ledger
            .transact(scope, |transaction| withdrawal.decide(transaction))
            .await?
            .value)
    }

    /// Otherwise the call would come to be unknown, and wait for a person.
    fn withdraw_later(&self, withdrawal: Withdrawal) {
        let Ok(permit) = self.stragglers.clone().try_acquire_owned() else {
            return;
        };
        let engine = self.clone();
        tokio::spawn(async move {
            let deadline = Instant::now() + RETRY_FOR;
            let retrying = async {
                while engine.withdraw(&withdrawal).await.is_err() && Instant::now() < deadline {
                    sleep(RETRY_AFTER).await;
                }
            };
            engine.closing.run_until_cancelled(retrying).await;
            drop(permit);
        });
    }
}

impl Withdrawal {
    fn decide(&self, transaction: &mut Transaction) -> bool {
        let attempted = &self.attempted;
        let id = &attempted.id;
        match transaction.call(id) {
            // A refusal takes its id, so the commit that is on its way will conflict.
            None => {
                transaction.add(Call::received(id.clone(), attempted.first_intent.clone()));
                transaction.offer(id, Input::Refuse(Problem::ledger_unavailable()));
            }
            // So does a new version of the failed call that it would have repeated.
            Some(stored) if stored.version < attempted.version => transaction.rewrite(id),
            Some(stored) => {
                let is_ours = attempted.version == 1
                    || stored.progress.sends.repeated_by == Some(self.ticket);
                transaction.offer(id, Input::Withdraw(self.ticket));
                // If the lease has lapsed, its send is still known never to have left.
                if is_ours && matches!(attempted.state(), State::Sending { .. }) {
                    let verdict = Verdict::NotSent(Problem::ledger_unavailable());
                    transaction.offer(
                        id,
                        Input::Outcome {
                            send: attempted.progress.sends.made,
                            verdict,
                            policy: self.policy.clone(),
                        },
                    );
                }
            }
        }
        let status = transaction.call(id).map(Call::status);
        matches!(status, Some(Status::Refused | Status::Failed))
    }
}
