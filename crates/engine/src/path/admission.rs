//! A call that the ledger must see before anything else happens to it.

use std::sync::Arc;

use interlock_ledger::{
    Admission, Call, Clearance, CommitError, HistoryView, Problem, Transaction, admit,
};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::prepare::Prepared;
use super::told::Told;
use super::unadmitted::Unadmitted;
use crate::answer::Answer;
use crate::engine::{ABANDON_GRACE, Engine, InFlight};
use crate::job::Job;
use crate::ledger::{Receipt, Scope};
use crate::{blocking, rules};

/// How many unanswered equal calls one admission looks into.
const MOST_OVERTAKEN: usize = 64;

/// Rules that read more calls than this run on the blocking pool.
const LONG_HISTORY: usize = 200;

/// What a commit has made of a request.
enum Admitted {
    /// Its intent is on disk, and this process holds its lease.
    ToSend(Call, Job, Receipt),
    /// It is refused, or pending.
    Unsent(Call),
    Joined(Call),
}

impl Engine {
    /// A task of its own sees the call through, so that it does not depend on its caller's staying.
    pub(crate) async fn admit_and_send(
        &self,
        prepared: Prepared,
        place: Option<InFlight>,
    ) -> Answer {
        let patience = prepared
            .job
            .as_ref()
            .map(Job::longest_run)
            .unwrap_or_default();
        let unadmitted = Call::received(
            prepared.candidate.id.clone(),
            Arc::new(prepared.candidate.intent.clone()),
        );
        let (mut caller, admitted) = self.caller_arrives(&prepared.candidate);

        let (tell, told) = oneshot::channel();
        let place = Arc::new(place);
        let owning = Box::pin(self.clone().own(prepared, admitted, tell));
        let its_place = place.clone();
        self.tasks.spawn(async move {
            owning.await;
            drop(its_place);
        });

        let abandoned = async {
            self.abandoned.cancelled().await;
            sleep(ABANDON_GRACE).await;
        };
        let told = tokio::select! {
            biased;
            told = told => told.ok(),
            () = abandoned => None,
        };
        let (call, replayed) = match told {
            Some(Told::Own(call)) => (call, false),
            Some(Told::Twin(first)) => {
                let is_underway = |call: &Call| call.state().is_underway();
                let waiting = self.ledger.wait_while(
                    first,
                    patience,
                    self.abandoned.cancelled(),
                    is_underway,
                );
                (Box::pin(waiting).await, true)
            }
            Some(Told::Unrecorded(answer)) => return answer,
            None => return interrupted(unadmitted, caller.call_id()),
        };
        caller.is_answered(&call);
        Answer {
            replayed,
            ..Answer::of(&call)
        }
    }

    /// `admitted` is told the id of the call, if it is the request's own.
    async fn own(
        self,
        mut prepared: Prepared,
        admitted: oneshot::Sender<String>,
        tell: oneshot::Sender<Told>,
    ) {
        let ticket = prepared.candidate.ticket;
        // The caller may have left, and then hears none of this.
        match self.admit(&mut prepared).await {
            Ok(Admitted::ToSend(call, job, receipt)) => {
                admitted.send(call.id.clone()).ok();
                drop(prepared);
                self.drive_for_caller(call, job, ticket, receipt, tell)
                    .await;
            }
            Ok(Admitted::Unsent(call)) => drop(tell.send(Told::Own(call))),
            Ok(Admitted::Joined(first)) => drop(tell.send(Told::Twin(first))),
            Err(unadmitted) => {
                let answer = Box::pin(self.give_up(prepared, unadmitted)).await;
                tell.send(Told::Unrecorded(answer)).ok();
            }
        }
    }

    /// Decides and commits, until a decision is committed on what is really in the ledger.
    async fn admit(&self, prepared: &mut Prepared) -> Result<Admitted, Unadmitted> {
        let arrived = Instant::now();
        if prepared.candidate.equal_name().is_some() {
            self.deliveries.revocations_written().await;
        }
        let mut tries = self.ledger.tries(Scope {
            query: prepared.candidate.query(),
            history: prepared.history.clone(),
            // Most calls are new.
            belief: prepared.candidate.undoing.is_none().then(Vec::new),
            is_by_holder: false,
        });
        let mut limit_reached = None;
        loop {
            let mut transaction = tries.begin().await?;
            if self.wait_for_delivery_notes(&transaction).await {
                continue;
            }
            self.note_distinct_calls(&mut prepared.candidate, arrived);

            let (admission, job) = decide(&mut transaction, prepared, limit_reached.as_ref());
            match &admission {
                Admission::MayBeOvertaken(first)
                    if prepared.candidate.overtaken.len() < MOST_OVERTAKEN =>
                {
                    Box::pin(self.find_out_if_overtaken(first, &mut prepared.candidate)).await?;
                    continue;
                }
                Admission::Own(call) => self.note_id_of_request(&prepared.candidate, call),
                _ => {}
            }

            match tries.commit(transaction).await {
                Ok(receipt) => return Ok(Admitted::new(admission, job, receipt)),
                Err(CommitError::Conflict) => {}
                Err(CommitError::Limited { index, wait_ms }) => {
                    let limit = job
                        .as_ref()
                        .and_then(|job| job.tool.contract.rate_limits.get(index));
                    limit_reached =
                        limit.map(|limit| Problem::rate_limited(limit, wait_ms.unsigned_abs()));
                }
                Err(error) => return Err(Unadmitted::new(error, admission)),
            }
        }
    }
}

/// Also gives the job that the rules let through.
fn decide(
    transaction: &mut Transaction,
    prepared: &Prepared,
    limit_reached: Option<&Problem>,
) -> (Admission, Option<Job>) {
    let mut cleared = None;
    let rules = |id: &str, history: Option<&HistoryView>| -> Result<Clearance, Problem> {
        let job = prepared.job.clone()?;
        let (job, clearance) = match &prepared.clearance {
            Some(clearance) if id == prepared.candidate.id => (job, clearance.clone()?),
            _ => {
                let job = job.under_id(id)?;
                let is_costly = history.is_some_and(|history| history.call_count() > LONG_HISTORY);
                let clearance = blocking::run(is_costly, || rules::judge(&job, id, history))?;
                (job, clearance)
            }
        };
        if let Some(problem) = limit_reached {
            return Err(problem.clone());
        }
        cleared = Some(job);
        Ok(clearance)
    };
    (admit(transaction, &prepared.candidate, rules), cleared)
}

impl Admitted {
    fn new(admission: Admission, job: Option<Job>, receipt: Option<Receipt>) -> Self {
        match (admission, job, receipt) {
            (Admission::Own(call), Some(job), Some(receipt)) if call.state().lease().is_some() => {
                Admitted::ToSend(call, job, receipt)
            }
            (Admission::Own(call), _, _) => Admitted::Unsent(call),
            (Admission::Joined(first) | Admission::MayBeOvertaken(first), _, _) => {
                Admitted::Joined(first)
            }
        }
    }
}

/// For a caller whose call has lost its task, or has outlasted a drain.
fn interrupted(mut call: Call, admitted_as: Option<String>) -> Answer {
    let why = "The gateway was stopped while it held the call";
    let problem = match admitted_as {
        Some(id) => {
            call.id = id;
            Problem::unknown(why, Some(&call.id))
        }
        None => Problem::perhaps_admitted(),
    };
    Answer::unknown(&call, problem)
}
