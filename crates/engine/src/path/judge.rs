//! The steps between a call's record and its send, for a call whose rules see the world: take its
//! resource, read its facts, and judge it.

use interlock_contract::{Digest, Facts};
use interlock_ledger::{
    Call, CommitError, Input, LEASE, Problem, Ruling, RunKey, Stage, State, Step, Transaction,
    Verdict, resource_name, take_resource,
};
use tokio::time::{Instant, timeout_at};

use super::admission::limit_reached;
use super::grounds::{Grounds, Shortages};
use super::holder::Holder;
use crate::job::Job;
use crate::ledger::Scope;
use crate::observer::Happening;

impl Holder<'_> {
    /// Takes one step. The call's state says whether it needs another.
    pub(super) async fn prepare(&mut self) -> Result<(), CommitError> {
        let is_due_resource =
            self.job.tool.contract.one_at_a_time.is_some() && self.call.resource().is_none();
        let stepped = if is_due_resource {
            self.take_resource().await
        } else {
            self.judge().await
        };
        match stepped {
            Ok(None) => Ok(()),
            Ok(Some(ruling)) => self.record(Input::Judged(self.ticket, ruling)).await,
            Err(error) => self.recover_from(&error).await,
        }
    }

    /// The commit may have landed, and facts age, so it is never offered again. A call that is still
    /// being prepared ends or waits. One that was let go is sent, unless that was long ago.
    async fn recover_from(&mut self, error: &CommitError) -> Result<(), CommitError> {
        tracing::warn!("call {} could not be judged: {error}", self.call.id);
        let failed_at = Instant::now();
        let ruling = Ruling::Obstructed(Problem::ledger_unavailable());
        self.record(Input::Judged(self.ticket, ruling)).await?;
        if failed_at.elapsed() > LEASE
            && self.call.state().next_step(self.ticket) == Some(Step::Send)
        {
            let verdict = Verdict::NotSent(Problem::ledger_unavailable());
            let unsent = self
                .engine
                .outcome(&self.job, self.call.progress.sends.made, verdict);
            self.record(unsent).await?;
        }
        Ok(())
    }

    /// Gives a ruling if it cannot be had.
    async fn take_resource(&mut self) -> Result<Option<Ruling>, CommitError> {
        let engine = self.engine;
        let ticket = self.ticket;
        let name = match self.resource_name() {
            Ok(name) => name,
            Err(problem) => return Ok(Some(Ruling::Stop(problem))),
        };
        let started = Instant::now();
        let deadline = started + self.job.tool.contract.timeout;
        let busy = || Ok(Some(Ruling::Obstructed(Problem::resource_busy())));
        // This process's calls queue here, so that only one of them keeps asking the store.
        let queueing = timeout_at(deadline, engine.ledger.queue_for(name));
        let queued = self
            .keeping_lease(engine.closing.run_until_cancelled(queueing))
            .await;
        let Some(Ok(_first_in_line)) = queued else {
            return busy();
        };
        while self.call.state().is_held_by(ticket) {
            let mut scope = Scope::known_call(&self.call);
            scope.query.names.push(name);
            let taking = |transaction: &mut Transaction, id: &str| {
                transaction.catch_up_but(id);
                take_resource(transaction, id, ticket, name)
            };
            let Err(other) = self.step(scope, taking).await? else {
                let tool = &self.job.tool.contract.name;
                engine.tell(Happening::ResourceTaken {
                    tool,
                    waited: started.elapsed(),
                });
                break;
            };
            let patience = deadline.saturating_duration_since(Instant::now());
            let has_it = |other: &Call| other.resource() == Some(name);
            if patience.is_zero() || engine.closing.is_cancelled() || other.is_damaged() {
                return busy();
            }
            let waiting =
                engine
                    .ledger
                    .wait_while(*other, patience, engine.closing.cancelled(), has_it);
            self.keeping_lease(waiting).await;
        }
        Ok(None)
    }

    /// A number names the same resource as its text.
    fn resource_name(&self) -> Result<Digest, Problem> {
        let variables = self.job.variables(&self.call.id, self.engine.ledger.now());
        let expression = self.job.tool.contract.one_at_a_time.as_ref();
        let Some(Ok(value)) = expression.map(|resource| resource.value(&variables)) else {
            return Err(Problem::check_failed(
                "Its arguments do not say which resource it works on",
            ));
        };
        let resource = value
            .as_str()
            .map_or_else(|| value.canonical(), String::from);
        Ok(resource_name(&self.job.caller.tenant, &resource))
    }

    /// Gives a ruling if it cannot be judged.
    async fn judge(&mut self) -> Result<Option<Ruling>, CommitError> {
        let engine = self.engine;
        let mut job = self.job.clone();
        let id = self.call.id.clone();
        let now = engine.ledger.now();
        let facts = match self.keeping_lease(engine.read_facts(&job, &id, now)).await {
            Ok(facts) => facts,
            Err(problem) => {
                let stand_in = job.generation.stand_in.as_ref();
                let Some(unjudged) = stand_in.and_then(|stand_in| stand_in.unjudged(&job.tool))
                else {
                    return Ok(Some(Ruling::Obstructed(problem)));
                };
                job.tool = unjudged;
                Facts::default()
            }
        };
        // A retry goes on to its send, and waits there.
        let is_retry = matches!(
            self.call.state(),
            State::Preparing {
                stage: Stage::Retry { .. },
                ..
            }
        );
        if let (Ok(Some(problem)) | Err(problem), false) = (self.pause().await, is_retry) {
            return Ok(Some(Ruling::Obstructed(problem)));
        }
        let grounds = Grounds::new(job, &id, now, facts);
        // If the commit's fate is unknown, this is what it would have let go.
        if let Ok(job) = &grounds.job {
            self.job = job.clone();
        }
        let mut shortages = Shortages::default();
        loop {
            match self.commit_judgement(&grounds, &shortages).await {
                Err(CommitError::Limited { index, wait_ms }) => {
                    shortages.limit = limit_reached(&self.job, index, wait_ms)
                }
                Err(CommitError::OverBudget(more)) => shortages.overruns.extend(more),
                Err(error) => return Err(error),
                Ok(()) => break,
            }
        }
        for reservation in self.call.reserved() {
            engine.tell(Happening::Reserved {
                budget: &reservation.budget,
                amount: reservation.amount,
            });
        }
        Ok(None)
    }

    async fn commit_judgement(
        &mut self,
        grounds: &Grounds,
        shortages: &Shortages,
    ) -> Result<(), CommitError> {
        let Job {
            generation, tool, ..
        } = self.job.clone();
        let mut scope = Scope::known_call(&self.call);
        scope.query.names.clone_from(&grounds.releases);
        scope.history = generation.history_of_call(&tool);
        if scope.history.is_some() || generation.can_close_runs {
            scope.query.run = RunKey::of(self.call.intent());
        }
        let holder = self.ticket;
        self.step(scope, |transaction, _| {
            grounds.conclude(transaction, holder, shortages);
        })
        .await
    }
}
