//! A call's path up to its send, for a framework that can pause only ahead of a tool.
//!
//! A call that is refused, gated or a repeat is recorded as always. Of one that would be sent,
//! nothing is kept: it is judged anew when it is made.

use std::sync::Arc;

use interlock_ledger::{Admission, Call, CommitError, Step};
use tokio::time::Instant;

use super::admission::limit_reached;
use super::grounds::{Grounds, Shortages};
use super::prepare::Prepared;
use super::unadmitted::Unadmitted;
use crate::answer::Answer;
use crate::blocking;
use crate::engine::Engine;
use crate::generation::Generation;
use crate::job::Job;
use crate::request::CallRequest;

enum Rehearsed {
    Answered(Answer),
    /// With the id that it would have.
    NeedsFacts(Job, String),
    WouldBeSent,
}

impl Engine {
    /// As [`Engine::call_on`], but it sends nothing. `None` if the call would be sent.
    pub async fn rehearse(
        &self,
        generation: &Arc<Generation>,
        request: CallRequest,
    ) -> Option<Answer> {
        if generation
            .built_in(&request.caller.agent, &request.tool)
            .is_some()
        {
            return None;
        }
        let weight = request.weight();
        let _place = match self.enter_call(generation, &request, weight) {
            Ok(place) => place,
            Err(problem) => return Some(self.refuse_unparsed(generation, &request, problem).await),
        };
        self.pauses.learn_if_possible().await;
        let mut prepared = blocking::run(weight > 0, || self.prepare(generation, request));
        let mut grounds = None;
        loop {
            match self.rehearse_on(&mut prepared, grounds.as_ref()).await {
                Ok(Rehearsed::Answered(answer)) => {
                    return Some(generation.trim(answer).first_page());
                }
                Ok(Rehearsed::NeedsFacts(job, id)) => {
                    let now = self.ledger.now();
                    // The call itself will say that a fact cannot be had.
                    let facts = self.read_facts(&job, &id, now).await.ok()?;
                    grounds = Some(Grounds::new(job, &id, now, facts));
                }
                Ok(Rehearsed::WouldBeSent) => return None,
                Err(unadmitted) => return Some(self.give_up(*prepared, unadmitted).await),
            }
        }
    }

    async fn rehearse_on(
        &self,
        prepared: &mut Prepared,
        grounds: Option<&Grounds>,
    ) -> Result<Rehearsed, Unadmitted> {
        let arrived = Instant::now();
        let ticket = prepared.candidate.ticket;
        let mut scope = prepared.scope();
        // No commit would show a wrong belief.
        scope.belief = None;
        let mut tries = self.ledger.tries(scope);
        let mut shortages = Shortages::default();
        loop {
            let deciding =
                self.decide_on_admission(&mut tries, prepared, &shortages.limit, arrived);
            let (mut transaction, mut admission, job) = deciding.await?;
            if let (Admission::Own(call), Some(job)) = (&mut admission, &job)
                && call.state().next_step(ticket) == Some(Step::Prepare)
            {
                match grounds {
                    _ if !job.tool.contract.can_be_gated() => {}
                    None => return Ok(Rehearsed::NeedsFacts(job.clone(), call.id.clone())),
                    Some(grounds) => grounds.conclude(&mut transaction, ticket, &shortages),
                }
                *call = transaction.call(&call.id).unwrap_or(call).clone();
            }
            let committed = if would_be_sent(&admission) {
                self.ledger.check(transaction.into_commit().ceilings).await
            } else {
                tries.commit(transaction).await.map(drop)
            };
            match committed {
                Ok(()) if would_be_sent(&admission) => return Ok(Rehearsed::WouldBeSent),
                Ok(()) => return Ok(Rehearsed::Answered(answer_of(&admission))),
                Err(CommitError::Conflict) => {}
                Err(CommitError::OverBudget(more)) => shortages.overruns.extend(more),
                Err(CommitError::Limited { index, wait_ms }) => {
                    shortages.limit = job.and_then(|job| limit_reached(&job, index, wait_ms));
                }
                Err(_) if would_be_sent(&admission) => return Ok(Rehearsed::WouldBeSent),
                Err(error) => return Err(Unadmitted::new(error, admission)),
            }
        }
    }
}

fn would_be_sent(admission: &Admission) -> bool {
    matches!(admission, Admission::Own(call) if call.state().lease().is_some())
}

fn answer_of(admission: &Admission) -> Answer {
    let answer = |call: &Call, replayed| Answer {
        replayed,
        ..Answer::of(call)
    };
    match admission {
        Admission::Own(call) => answer(call, false),
        Admission::Joined(first) | Admission::MayBeOvertaken(first) => answer(first, true),
    }
}
