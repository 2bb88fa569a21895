//! A call that the ledger must see before anything else happens to it.

use scopeguard::ScopeGuard;
use tokio::sync::oneshot;

use super::Job;
use crate::engine::Permit;
use crate::ledger::admit::{Admission, Candidate, admit};
use crate::ledger::delivery::{self, Delivery};
use crate::ledger::operation::{Operation, RequestNames};
use crate::ledger::outcome;
use crate::{Answer, Call, Engine, Filter, Problem, StoreError};

/// How many unanswered equal calls one admission looks into.
const MOST_OVERTAKEN: usize = 64;

/// What the task that owns a call tells the caller, if the caller is still there.
pub(super) enum Told {
    Own(Call),
    /// The call is a repeat of this one.
    Twin(Call),
}

impl Engine {
    pub(super) async fn through_ledger(
        &self,
        call: Call,
        job: Option<Job>,
        request: Option<RequestNames>,
        permit: Permit,
    ) -> Answer {
        let writing = job.as_ref().filter(|_| call.is_write());
        let operation =
            writing.map(|job| Operation::new(&call.tenant, job.tool.contract.clone(), job.arguments.clone()));
        let candidate =
            Candidate { call, operation, request, ticket: self.new_ticket(), still_owed: Vec::new() };
        let (lookup, ticket) = (candidate.lookup(), candidate.ticket);
        let keyless = candidate.operation.as_ref().is_some_and(|operation| operation.equal.is_some());
        let (patience, mut interrupted) =
            (job.as_ref().map(Job::longest_run).unwrap_or_default(), candidate.call.clone());

        // Queued here and not in the task, so that the ledger hears of the call before it can hear
        // that the caller left.
        let admitted = self.submit(&candidate);
        let waiting = scopeguard::guard((), |()| {
            if keyless {
                drop(self.ledger.transact(lookup, move |snapshot| delivery::abandon(snapshot, ticket)));
            }
        });
        let (tell, told) = oneshot::channel();
        let permit = std::sync::Arc::new(permit);
        self.tasks.spawn(self.clone().own(admitted, candidate, job, tell, permit.clone()));

        let (call, replayed) = match told.await {
            Ok(Told::Own(call)) => (call, false),
            Ok(Told::Twin(first)) => (self.await_end(first, patience).await, true),
            Err(_) => {
                outcome::leave_unknown(
                    &mut interrupted,
                    "The gateway was stopped while it held the call",
                    self.now(),
                );
                return Answer::of(&interrupted);
            }
        };
        if call.is_settled() && (replayed || call.status != crate::Status::Refused) {
            ScopeGuard::into_inner(waiting);
            self.hand_over(&call);
        }
        Answer { replayed, ..Answer::of(&call) }
    }

    fn submit(&self, candidate: &Candidate) -> impl Future<Output = Result<Admission, StoreError>> + use<> {
        let submitted = candidate.clone();
        self.ledger.transact(candidate.lookup(), move |snapshot| admit(snapshot, submitted))
    }

    fn hand_over(&self, call: &Call) {
        let admitted_at = call.admitted_at;
        if call.delivery != Delivery::Done {
            drop(self.ledger.update(&call.id, move |call, _| delivery::complete(call, admitted_at)));
        }
    }

    /// Notes that an answer which was sent never reached its caller, so that a repeat gets it.
    pub fn never_received(&self, call_id: &str) {
        drop(self.ledger.update(call_id, |call, _| delivery::revoke(call)));
    }

    /// Sees a call through, whether or not its caller stays.
    async fn own(
        self,
        admitted: impl Future<Output = Result<Admission, StoreError>>,
        mut candidate: Candidate,
        job: Option<Job>,
        tell: oneshot::Sender<Told>,
        _permit: std::sync::Arc<Permit>,
    ) {
        let asked = tokio::time::Instant::now();
        let mut admission = admitted.await;
        for _ in 0..MOST_OVERTAKEN {
            let Ok(Admission::Overtaken(first)) = &admission else { break };
            admission = self.look_into(first, &mut candidate).await;
        }
        let told = match (admission, job) {
            (Ok(Admission::Send(call)), Some(job)) => {
                return self.drive(call, job, candidate.ticket, asked, tell).await;
            }
            (Ok(Admission::Join(first) | Admission::Overtaken(first)), _) => Told::Twin(first),
            (Ok(Admission::Refused(call) | Admission::Send(call)), _) => Told::Own(call),
            (Err(error), _) => return self.give_up(candidate, &error, tell).await,
        };
        drop(tell.send(told));
    }

    /// Settles whether the caller has made a different write since it last asked for `first`, and asks
    /// for admission again.
    async fn look_into(&self, first: &Call, candidate: &mut Candidate) -> Result<Admission, StoreError> {
        let (tenant, subject) = (Some(first.tenant.clone()), Some(first.subject.clone()));
        let filter = Filter {
            tenant,
            subject,
            admitted_writes: true,
            after: Some(first.id.clone()),
            limit: 32,
            ..Filter::default()
        };
        let differs = |later: &Call| {
            later.tool != first.tool
                || candidate.operation.as_ref().is_some_and(|ours| ours.differences(later).is_some())
        };
        let since = first.last_asked_for();
        if self.ledger.list(filter).await?.iter().filter(|later| later.admitted_at >= since).any(differs) {
            self.hand_over(first);
        } else {
            candidate.still_owed.push(first.id.clone());
        }
        self.submit(candidate).await
    }

    /// Refuses a call whose admission failed, and takes the intent back in case it was committed after all.
    async fn give_up(&self, candidate: Candidate, error: &StoreError, tell: oneshot::Sender<Told>) {
        tracing::error!(
            "a call to {} was refused, since the ledger cannot be written: {error}",
            interlock_json::printable(&candidate.call.tool)
        );
        let (mut lookup, ticket, mut call) = (candidate.lookup(), candidate.ticket, candidate.call);
        lookup.calls.push(call.id.clone());
        let withdrawn = self.ledger.transact(lookup, move |snapshot| outcome::withdraw(snapshot, ticket));
        if !call.is_settled() {
            call.refuse(Problem::ledger_unavailable(), self.now());
        }
        drop(tell.send(Told::Own(call.clone())));
        drop(withdrawn.await);
        self.audit.record_now(call);
    }
}
