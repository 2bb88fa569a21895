//! A call that the ledger must see before anything else happens to it.

use std::sync::Arc;
use std::time::Duration;

use interlock_ledger::{
    Admission, Call, Clearance, CommitError, HistoryView, Millis, Problem, Spend, Transaction,
    admit,
};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use super::prepare::Prepared;
use super::told::Told;
use super::unadmitted::Unadmitted;
use crate::answer::Answer;
use crate::blocking;
use crate::engine::{ABANDON_GRACE, Engine, InFlight};
use crate::job::Job;
use crate::ledger::{Receipt, Tries};
use crate::rules::{self, Occasion};

/// How many unanswered equal calls one admission looks into.
const MOST_OVERTAKEN: usize = 64;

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
        prepared: Box<Prepared>,
        place: Option<InFlight>,
    ) -> Answer {
        let patience = prepared
            .job
            .as_ref()
            .map(|job| (job.longest_run(), job.tool.contract.timeout));
        let patience = patience.unwrap_or_default();
        let unadmitted = Call::received(
            prepared.candidate.id.clone(),
            prepared.candidate.intent.clone(),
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
        // Not after the answer counts as delivered, since its caller may leave meanwhile.
        self.yield_to_other_calls().await;
        let (call, replayed) = match told {
            Some(Told::Own(call)) => (call, false),
            Some(Told::Twin(first)) => (Box::pin(self.wait_for_twin(first, patience)).await, true),
            Some(Told::Unrecorded(answer)) => return answer,
            None => return interrupted(unadmitted, caller.call_id()),
        };
        caller.is_answered(&call);
        Answer {
            replayed,
            ..Answer::of(&call)
        }
    }

    /// Waits as long as the first caller would: through the sends, and then while it is followed.
    async fn wait_for_twin(&self, first: Call, (for_sends, for_end): (Duration, Duration)) -> Call {
        let is_underway = |call: &Call| call.state().is_underway();
        let is_followed = |call: &Call| call.state().is_followed();
        let sent =
            self.ledger
                .wait_while(first, for_sends, self.abandoned.cancelled(), is_underway);
        let sent = sent.await;
        self.ledger
            .wait_while(sent, for_end, self.closing.cancelled(), is_followed)
            .await
    }

    /// `admitted` is told the id of the call, if it is the request's own.
    async fn own(
        self,
        mut prepared: Box<Prepared>,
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
                let answer = Box::pin(self.give_up(*prepared, unadmitted)).await;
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
        let mut tries = self.ledger.tries(prepared.scope());
        let mut limit = None;
        loop {
            let deciding = self.decide_on_admission(&mut tries, prepared, &limit, arrived);
            let (transaction, admission, job) = deciding.await?;
            if let Admission::Own(call) = &admission {
                self.note_id_of_request(&prepared.candidate, call);
            }
            match tries.commit(transaction).await {
                Ok(receipt) => return Ok(Admitted::new(admission, job, receipt)),
                Err(CommitError::Conflict) => {}
                Err(CommitError::Limited { index, wait_ms }) => {
                    limit = job.and_then(|job| limit_reached(&job, index, wait_ms));
                }
                Err(error) => return Err(Unadmitted::new(error, admission)),
            }
        }
    }

    /// One decision, which is yet to be committed. Also gives the job that the rules let through.
    pub(super) async fn decide_on_admission(
        &self,
        tries: &mut Tries<'_>,
        prepared: &mut Prepared,
        limit_reached: &Option<Problem>,
        arrived: Instant,
    ) -> Result<(Box<Transaction>, Admission, Option<Job>), Unadmitted> {
        loop {
            let mut transaction = tries.begin().await?;
            if self.wait_for_delivery_notes(&transaction).await {
                continue;
            }
            self.note_distinct_calls(&mut prepared.candidate, arrived);

            match decide(&mut transaction, prepared, limit_reached.as_ref()) {
                (Admission::MayBeOvertaken(first), _)
                    if prepared.candidate.overtaken.len() < MOST_OVERTAKEN =>
                {
                    Box::pin(self.find_out_if_overtaken(&first, &mut prepared.candidate)).await?;
                }
                (admission, job) => return Ok((transaction, admission, job)),
            }
        }
    }
}

/// The refusal for a [`CommitError::Limited`].
pub(super) fn limit_reached(job: &Job, index: usize, wait_ms: Millis) -> Option<Problem> {
    let (limit, _) = Spend::limits_of(&job.tool.contract, &job.caller.agent).nth(index)?;
    Some(Problem::rate_limited(limit, wait_ms.unsigned_abs()))
}

/// Also gives the job that the rules let through.
fn decide(
    transaction: &mut Transaction,
    prepared: &Prepared,
    limit_reached: Option<&Problem>,
) -> (Admission, Option<Job>) {
    let now = transaction.now();
    let mut cleared = None;
    let rules = |id: &str, history: Option<&HistoryView>| -> Result<Clearance, Problem> {
        let job = prepared.job.clone()?;
        let (job, clearance) = match &prepared.clearance {
            Some(clearance) if id == prepared.candidate.id => (job, clearance.clone()?),
            _ => {
                let job = job.under_id(id)?;
                let occasion = Occasion {
                    history,
                    ..Occasion::new(id, now)
                };
                let clearance =
                    blocking::run(occasion.is_costly(), || rules::at_admission(&job, occasion))?;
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
