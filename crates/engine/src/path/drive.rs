//! Takes a call whose lease this process holds to its recorded end. Its state says what is next.

use std::time::Duration;

use futures_util::future::join_all;
use interlock_ledger::{
    Call, CommitError, Input, LATE_REPLY_WAIT, Millis, Policy, Problem, Step, Ticket, Verdict,
};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::dispatch::Straggler;
use super::told::Told;
use crate::answer::Answer;
use crate::engine::Engine;
use crate::job::Job;
use crate::ledger::{Receipt, Scope};
use crate::permit::Permit;
use crate::wire::Wire;

const RENEW_EVERY: Duration = Duration::from_millis(1500);

/// How long an outcome is kept in memory for a store that is down, and how often it is offered.
const UNRECORDED_WAIT: Duration = Duration::from_secs(3600);
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// A gateway that is stopping sits out a pause this long. After that it hands the call back.
const LAST_PAUSE: Duration = Duration::from_secs(2);

struct Holder<'a> {
    engine: &'a Engine,
    /// As this process last saw it in the ledger.
    call: Call,
    job: Job,
    ticket: Ticket,
    permit: Permit,
    renew_at: Instant,
    caller: Option<oneshot::Sender<Told>>,
    /// Waits for late replies that found no capacity of their own, and so keep the call's place.
    listeners: Vec<JoinHandle<()>>,
}

impl Engine {
    /// `receipt` is of the commit that gave `ticket` the lease. Gives the call as it was last seen.
    pub(crate) async fn drive(
        &self,
        call: Call,
        job: Job,
        ticket: Ticket,
        receipt: Receipt,
    ) -> Call {
        Holder::new(self, call, job, ticket, receipt).run().await
    }

    /// As [`Engine::drive`], and tells `caller` as soon as there is an answer.
    pub(super) async fn drive_for_caller(
        &self,
        call: Call,
        job: Job,
        ticket: Ticket,
        receipt: Receipt,
        caller: oneshot::Sender<Told>,
    ) {
        let mut holder = Holder::new(self, call, job, ticket, receipt);
        holder.caller = Some(caller);
        holder.run().await;
    }

    pub(crate) fn policy_of(&self, job: &Job) -> Policy {
        Policy {
            contract: job.tool.contract.clone(),
            jitter: self.rng.random() as u8,
        }
    }

    pub(super) fn outcome(&self, job: &Job, send: u32, verdict: Verdict) -> Input {
        Input::Outcome {
            send,
            verdict,
            policy: self.policy_of(job),
        }
    }

    /// Records the answer to a send that had timed out.
    async fn listen_for_late_reply(self, id: String, send: u32, job: Job, straggler: Straggler) {
        let listening = timeout(LATE_REPLY_WAIT, straggler);
        let Some(Ok(report)) = self.closing.run_until_cancelled(listening).await else {
            return;
        };
        let verdict = job.classify(&id, report);
        // A second "no answer" is no news.
        if verdict.is_unknown() {
            return;
        }
        let outcome = self.outcome(&job, send, verdict);
        let deadline = Instant::now() + UNRECORDED_WAIT;
        while let Err(error) = self
            .ledger
            .transact(Scope::call(&id), |next| next.offer(&id, outcome.clone()))
            .await
        {
            if Instant::now() >= deadline {
                return tracing::error!(
                    "the late answer to call {id} could not be recorded: {error}"
                );
            }
            sleep(RETRY_AFTER).await;
        }
    }
}

impl<'a> Holder<'a> {
    fn new(engine: &'a Engine, call: Call, job: Job, ticket: Ticket, receipt: Receipt) -> Self {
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

    async fn run(mut self) -> Call {
        while let Some(step) = self.call.state().next_step(self.ticket) {
            if !self.call.state().is_underway() {
                self.answer();
            }
            let recorded = match step {
                Step::Send => self.send().await,
                Step::Resend(at) => Box::pin(self.resend(at)).await,
                Step::Reconcile(at) => Box::pin(self.reconcile(at)).await,
            };
            if let Err(error) = recorded {
                tracing::error!(
                    "call {} could not be recorded, and will show as unknown: {error}",
                    self.call.id
                );
                break;
            }
        }
        self.answer();
        join_all(self.listeners).await;
        self.call
    }

    async fn send(&mut self) -> Result<(), CommitError> {
        let number = self.call.progress.sends.made;
        if !self.permit.is_valid() {
            Box::pin(self.renew()).await;
        }
        // It holds the memory that the reply takes, until that is recorded.
        let wire = Wire::new(Some(self.permit.clone()));
        let engine = self.engine;
        let job = self.job.clone();
        let id = self.call.id.clone();
        let (verdict, straggler) = self
            .keeping_lease(job.send(&id, &wire, &engine.abandoned))
            .await;

        self.record(engine.outcome(&job, number, verdict)).await?;
        if let Some(straggler) = straggler {
            self.listen_for_late_reply(number, straggler);
        }
        Ok(())
    }

    async fn resend(&mut self, at: Millis) -> Result<(), CommitError> {
        if self.pause_until(at).await {
            self.record(Input::Resend {
                holder: self.ticket,
            })
            .await
        } else {
            self.record(Input::HandBack(self.ticket)).await
        }
    }

    async fn reconcile(&mut self, at: Millis) -> Result<(), CommitError> {
        if !self.pause_until(at).await {
            return self.record(Input::HandBack(self.ticket)).await;
        }
        if !self.call.state().is_held_by(self.ticket) {
            return Ok(());
        }
        let engine = self.engine;
        let job = self.job.clone();
        let id = self.call.id.clone();
        let finding = self
            .keeping_lease(engine.ask_what_happened(&job, &id))
            .await;
        let policy = engine.policy_of(&job);
        self.record(Input::Reading {
            holder: self.ticket,
            due_at: at,
            finding,
            policy,
        })
        .await
    }

    /// False if the gateway is stopping, and the call is better left to another.
    async fn pause_until(&mut self, at: Millis) -> bool {
        let engine = self.engine;
        let pause = Duration::from_millis((at - engine.ledger.now()).max(0).unsigned_abs());
        let stopping = async {
            engine.closing.cancelled().await;
            sleep(LAST_PAUSE).await;
        };
        let pausing = async {
            tokio::select! {
                biased;
                () = sleep(pause) => true,
                () = stopping => false,
            }
        };
        let is_time = self.keeping_lease(pausing).await;
        let is_stopping_unawaited = self.caller.is_none() && engine.closing.is_cancelled();
        is_time && !is_stopping_unawaited && !engine.abandoned.is_cancelled()
    }

    async fn keeping_lease<T>(&mut self, work: impl Future<Output = T>) -> T {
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
    async fn renew(&mut self) {
        if let Err(error) = self.commit(&Input::Renew(self.ticket)).await {
            tracing::warn!(
                "the lease on call {} could not be renewed: {error}",
                self.call.id
            );
            self.renew_at = Instant::now() + RETRY_AFTER;
        }
    }

    /// Offers `input` until the ledger takes it. The caller does not wait for that.
    async fn record(&mut self, input: Input) -> Result<(), CommitError> {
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

    /// One step, with a renewal. Only the receipt of such a commit extends the permit.
    async fn commit(&mut self, input: &Input) -> Result<(), CommitError> {
        let id = &self.call.id;
        let ticket = self.ticket;
        let scope = Scope {
            is_by_holder: true,
            ..Scope::known_call(&self.call)
        };
        let stepping = self.engine.ledger.transact(scope, |transaction| {
            transaction.offer(id, input.clone());
            if transaction
                .call(id)
                .is_some_and(|call| call.state().is_held_by(ticket))
            {
                transaction.offer(id, Input::Renew(ticket));
                transaction.rewrite(id);
            }
            transaction.call(id).cloned()
        });
        let done = stepping.await?;
        let gone = || CommitError::NotCommitted("the call is no longer in the ledger".into());
        self.call = done.value.ok_or_else(gone)?;
        match done.receipt {
            Some(receipt) if self.call.state().is_held_by(ticket) => {
                self.permit.renew(&receipt, self.call.state().lease());
                self.renew_at = receipt.asked + RENEW_EVERY;
            }
            _ => self.permit.revoke(),
        }
        Ok(())
    }

    fn answer(&mut self) {
        if let Some(caller) = self.caller.take() {
            caller.send(Told::Own(self.call.clone())).ok();
        }
    }

    /// What can be said while the store takes no news of the call: never that a write failed.
    fn answer_unrecorded(&mut self) {
        let Some(caller) = self.caller.take() else {
            return;
        };
        let answer = if self.call.is_write() {
            let why = "The gateway sent it, and could not record what came of it";
            Answer::unknown(&self.call, Problem::unknown(why, Some(&self.call.id)))
        } else {
            Answer::of(&self.call)
        };
        caller.send(Told::Unrecorded(answer)).ok();
    }

    fn listen_for_late_reply(&mut self, send: u32, straggler: Straggler) {
        let engine = self.engine.clone();
        let listening =
            engine.listen_for_late_reply(self.call.id.clone(), send, self.job.clone(), straggler);
        match self.engine.stragglers.clone().try_acquire_owned() {
            Ok(permit) => {
                self.engine.tasks.spawn(async move {
                    listening.await;
                    drop(permit);
                });
            }
            Err(_) => self.listeners.push(self.engine.tasks.spawn(listening)),
        }
    }
}
