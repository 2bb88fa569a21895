//! The hold that this process has on a call: its lease, its permit, and its commits.

use std::time::Duration;

use interlock_ledger::{Call, CommitError, Input, Problem, State, Ticket, Transaction};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::told::Told;
use crate::answer::Answer;
use crate::engine::Engine;
use crate::job::Job;
use crate::ledger::{Receipt, Scope};
use crate::permit::Permit;

const RENEW_EVERY: Duration = Duration::from_millis(1500);
/// How long an outcome is kept in memory for a store that is down, and how often it is offered.
pub(super) const UNRECORDED_WAIT: Duration = Duration::from_secs(3600);
pub(super) const RETRY_AFTER: Duration = Duration::from_millis(500);

pub(super) struct Holder<'a> {
    pub engine: &'a Engine,
    /// As this process last saw it in the ledger.
    pub call: Call,
    pub job: Job,
    pub ticket: Ticket,
    pub permit: Permit,
    pub caller: Option<oneshot::Sender<Told>>,
    /// Waits for late replies that found no capacity of their own, and so keep the call's place.
    pub listeners: Vec<JoinHandle<()>>,
    renew_at: Instant,
}

impl<'a> Holder<'a> {
    pub fn new(engine: &'a Engine, call: Call, job: Job, ticket: Ticket, receipt: Receipt) -> Self {
        Holder {
            permit: Permit::new(&receipt, call.state().lease(), engine.clock.clone()),
            renew_at: receipt.asked + RENEW_EVERY,
            caller: None,
            listeners: Vec::new(),
            engine,
            call,
            job,
            ticket,
        }
    }

    pub async fn keeping_lease<T>(&mut self, work: impl Future<Output = T>) -> T {
        let renewing = async {
            loop {
                sleep_until(self.renew_at).await;
                if !self.call.state().is_held_by(self.ticket) {
                    return std::future::pending().await;
                }
                Box::pin(self.renew()).await;
            }
        };
        tokio::select! {
            biased;
            done = work => done,
            never = renewing => never,
        }
    }

    /// If it fails the permit runs out, and then the lease.
    pub async fn renew(&mut self) {
        if let Err(error) = self.commit(&Input::Renew(self.ticket)).await {
            tracing::warn!(
                "the lease on call {} could not be renewed: {error}",
                self.call.id
            );
            self.renew_at = Instant::now() + RETRY_AFTER;
        }
    }

    /// Offers `input` until the ledger takes it. The caller does not wait for that.
    pub async fn record(&mut self, input: Input) -> Result<(), CommitError> {
        let Err(error) = self.commit(&input).await else {
            return Ok(());
        };
        tracing::error!(
            "what came of call {} cannot be recorded yet: {error}",
            self.call.id
        );
        self.answer_unrecorded();
        let deadline = Instant::now() + UNRECORDED_WAIT;
        loop {
            match Box::pin(self.commit(&input)).await {
                Err(_) if Instant::now() < deadline => sleep(RETRY_AFTER).await,
                ended => return ended,
            }
        }
    }

    async fn commit(&mut self, input: &Input) -> Result<(), CommitError> {
        let scope = Scope::known_call(&self.call);
        self.step(scope, |transaction, id| {
            transaction.offer(id, input.clone())
        })
        .await
    }

    /// One step, with a renewal. Only the receipt of such a commit extends the permit.
    pub async fn step<T>(
        &mut self,
        mut scope: Scope,
        mut decide: impl FnMut(&mut Transaction, &str) -> T,
    ) -> Result<T, CommitError> {
        let id = &self.call.id;
        let ticket = self.ticket;
        scope.is_by_holder = true;
        let stepping = self.engine.ledger.transact(scope, |transaction| {
            let value = decide(transaction, id);
            if transaction
                .call(id)
                .is_some_and(|call| call.state().is_held_by(ticket))
            {
                transaction.offer(id, Input::Renew(ticket));
                transaction.rewrite(id);
            }
            (value, transaction.call(id).cloned())
        });
        let done = stepping.await?;
        let (value, call) = done.value;
        let gone = || CommitError::NotCommitted("the call is no longer in the ledger".into());
        self.call = call.ok_or_else(gone)?;
        match done.receipt {
            Some(receipt) if self.call.state().is_held_by(ticket) => {
                self.permit.renew(&receipt, self.call.state().lease());
                self.renew_at = receipt.asked + RENEW_EVERY;
            }
            _ => self.permit.revoke(),
        }
        Ok(value)
    }

    /// A compensation is an operator's own wish, and a read that has come this far may be the
    /// gateway's own.
    pub fn heeds_pauses(&self) -> bool {
        self.call.is_write() && self.call.progress.compensates.is_none()
    }

    /// The pause that keeps the call from leaving. Fails if the pauses cannot be read.
    pub async fn pause(&self) -> Result<Option<Problem>, Problem> {
        if !self.heeds_pauses() {
            return Ok(None);
        }
        let pauses = &self.engine.pauses;
        if let Err(error) = pauses.learn().await {
            tracing::warn!(
                "call {} is not sent, since the pauses cannot be read: {error}",
                self.call.id
            );
            return Err(Problem::ledger_unavailable());
        }
        Ok(pauses.obstacle(&self.job.caller, &self.job.tool.contract))
    }

    pub fn answer(&mut self) {
        if let Some(caller) = self.caller.take() {
            caller.send(Told::Own(self.call.clone())).ok();
        }
    }

    /// What can be said while the store takes no news of the call: never that a write failed.
    fn answer_unrecorded(&mut self) {
        let Some(caller) = self.caller.take() else {
            return;
        };
        let why = match self.call.state() {
            State::Preparing { .. } => "The gateway cannot reach its ledger, and may yet send it",
            _ => "The gateway sent it, and could not record what came of it",
        };
        let answer = if self.call.is_write() {
            Answer::unknown(&self.call, Problem::unknown(why, Some(&self.call.id)))
        } else {
            Answer::of(&self.call)
        };
        caller.send(Told::Unrecorded(answer)).ok();
    }
}
