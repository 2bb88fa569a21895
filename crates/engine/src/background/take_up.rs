//! A gateway takes up a call that has no holder: one that was approved, is orphaned, or is followed.

use std::sync::Arc;

use interlock_ledger::{
    Call, CommitError, Input, Millis, Problem, State, Ticket, Transaction, millis,
};
use tokio::time::Instant;

use super::sweep::{ORPHAN_WAIT_MS, SWEEP_EVERY};
use crate::answer::Answer;
use crate::engine::Engine;
use crate::generation::Generation;
use crate::job::{Job, terms_of};
use crate::ledger::{Receipt, Scope};
use crate::registry::Registered;

/// How long an approved call that this process's contract would refuse is left to a gateway that
/// has the contract under which it was approved. An operator who approves waits a little longer.
const ROLLOUT_WAIT_MS: Millis = 1200;

impl Engine {
    /// Says whether it has changed the call.
    pub(super) async fn take_up(&self, id: &str) -> Result<bool, CommitError> {
        let started = Instant::now();
        let generation = self.generation();
        let found = self
            .ledger
            .find(id)
            .await
            .map_err(|error| CommitError::NotCommitted(error.0))?;
        let Some(seen) = found else {
            return Ok(false);
        };
        if seen.state().is_followed() {
            return Ok(self.follow_for_a_while(&generation, seen).await);
        }
        let Some(tool) = tool_for(&generation, &seen) else {
            return self.leave_to_others(&seen).await;
        };
        if matches!(seen.state(), State::Approved { .. }) {
            self.pauses
                .learn()
                .await
                .map_err(|error| CommitError::NotCommitted(error.0))?;
            if self
                .pauses
                .obstacle(&seen.intent().caller(), &tool.contract)
                .is_some()
            {
                return Ok(false);
            }
        }
        let job = Job::of_stored(&generation, tool, &seen)
            .and_then(|job| tool.obstacle(self.now()).map_or(Ok(job), Err))
            .and_then(|job| check_availability(&seen, &job).map(|()| job));

        if job.is_err() && may_suit_another_gateway(&seen, tool, self.ledger.now()) {
            return Ok(false);
        }

        let scope = Scope::known_call(&seen);
        let ticket = self.new_ticket();
        let taken = self.ledger.transact(scope, |transaction| {
            if let Some(input) = self.claim(transaction, &seen, &job, ticket) {
                transaction.offer(id, input);
            }
            transaction.call(id).cloned()
        });
        let (call, receipt) = match taken.await {
            Ok(done) => (done.value, done.receipt),
            Err(CommitError::Unknown(_)) => self.confirm_claim(id, ticket).await?,
            Err(error) => return Err(error),
        };

        if let (Some(call), Ok(job), Some(receipt)) = (call, job, receipt)
            && call.state().is_held_by(ticket)
        {
            let call = self.drive(call, job, ticket, receipt).await;
            self.observe_call(&call, &Answer::of(&call), started.elapsed());
        }
        Ok(receipt.is_some())
    }

    /// Reads that are due before the next sweep are made here. Says whether it has changed the call.
    async fn follow_for_a_while(&self, generation: &Arc<Generation>, seen: Call) -> bool {
        let started = Instant::now();
        let version = seen.version;
        let is_frequent = matches!(seen.state(), State::Following { every_ms, .. } if *every_ms < millis(SWEEP_EVERY));
        let call = if is_frequent {
            self.follow(generation, seen, started + SWEEP_EVERY).await
        } else {
            self.ask_if_ended(generation, &seen).await.unwrap_or(seen)
        };
        if call.version > version && !call.state().is_followed() {
            self.observe_call(&call, &Answer::of(&call), started.elapsed());
        }
        call.version > version
    }

    /// `job` was made from the call as it was `seen`. An error says why none could be.
    fn claim(
        &self,
        transaction: &Transaction,
        seen: &Call,
        job: &Result<Job, Problem>,
        ticket: Ticket,
    ) -> Option<Input> {
        let call = transaction.call(&seen.id)?;
        if call.intent().at != seen.intent().at {
            return None;
        }
        Some(match (call.state(), job) {
            (State::Approved { .. }, Ok(job)) => {
                let mut terms = terms_of(&job.generation, &job.tool);
                terms.sensitive.clone_from(&call.terms().sensitive);
                Input::TakeApproved(ticket, Box::new(terms))
            }
            (State::Approved { .. }, Err(problem)) => Input::Refuse(problem.clone()),
            (State::Orphaned { .. }, Ok(job)) => Input::Recover(ticket, self.policy_of(job)),
            (State::Orphaned { .. }, Err(_)) => {
                Input::LeaveToPerson("its contract or its destination has changed")
            }
            _ => return None,
        })
    }

    /// After a claim of unknown outcome. A new version either confirms it, or keeps it from landing.
    async fn confirm_claim(
        &self,
        id: &str,
        ticket: Ticket,
    ) -> Result<(Option<Call>, Option<Receipt>), CommitError> {
        let scope = Scope {
            is_by_holder: true,
            ..Scope::call(id)
        };
        let confirmed = self.ledger.transact(scope, |transaction| {
            transaction.offer(id, Input::Renew(ticket));
            transaction.rewrite(id);
            transaction.call(id).cloned()
        });
        let done = confirmed.await?;
        Ok((done.value, done.receipt))
    }

    /// During a rollout, another gateway may have the tool. An approval that none acts on expires.
    async fn leave_to_others(&self, seen: &Call) -> Result<bool, CommitError> {
        let is_forsaken = |call: &Call, now| matches!(call.state(), State::Orphaned { since, .. } if now >= since + ORPHAN_WAIT_MS);
        if !is_forsaken(seen, self.ledger.now()) {
            return Ok(false);
        }
        let left = self
            .ledger
            .transact(Scope::known_call(seen), |transaction| {
                if transaction
                    .call(&seen.id)
                    .is_some_and(|call| is_forsaken(call, transaction.now()))
                {
                    transaction.offer(&seen.id, Input::LeaveToPerson("no gateway has its tool"));
                }
            });
        Ok(left.await?.receipt.is_some())
    }
}

/// A compensation's tool need not be one of its agent's. A function has no address, so only its
/// whole contract, which names its application, tells it from another of its name.
fn tool_for<'a>(generation: &'a Generation, call: &Call) -> Option<&'a Arc<Registered>> {
    let intent = call.intent();
    let tool = match call.progress.compensates {
        Some(_) => generation.any_tool(&intent.tool),
        None => generation.own_tool(&intent.agent, &intent.tool),
    }?;
    let terms = call.terms();
    let is_function = terms.application.is_some() || tool.contract.application().is_some();
    let is_same = terms.digest.as_ref() == Some(&tool.contract.digest);
    (is_same || !is_function).then_some(tool)
}

/// A call that has been sent is recovered, whoever still has its tool.
fn check_availability(call: &Call, job: &Job) -> Result<(), Problem> {
    if matches!(call.state(), State::Approved { .. }) && !job.caller.has(&job.tool.contract) {
        return Err(job
            .generation
            .unknown_tool(&job.caller, &call.intent().tool));
    }
    Ok(())
}

fn may_suit_another_gateway(call: &Call, tool: &Registered, now: Millis) -> bool {
    let has_other_contract = call.terms().digest.as_ref() != Some(&tool.contract.digest);
    let is_new_work = call
        .work()
        .is_some_and(|(_, since)| now < since + ROLLOUT_WAIT_MS);
    has_other_contract && is_new_work
}
