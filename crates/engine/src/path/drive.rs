//! Takes a call whose lease this process holds to its recorded end. Its state says what is next.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use interlock_ledger::{
    Call, CommitError, Input, LATE_REPLY_WAIT, Millis, RESEND_WITHIN, RetryPolicy, Step, Ticket,
    Verdict, millis,
};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::dispatch::{Straggler, Target};
use super::holder::{Holder, RETRY_AFTER, UNRECORDED_WAIT};
use super::told::Told;
use crate::engine::Engine;
use crate::job::Job;
use crate::ledger::{Receipt, Scope};
use crate::wire::{IsClear, Wire};

/// A gateway that is stopping sits out a pause this long. After that it hands the call back.
const LAST_PAUSE: Duration = Duration::from_secs(2);
/// How often a retry looks whether an operator's pause has been lifted.
const LOOK_EVERY_MS: Millis = 250;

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

    pub(crate) fn policy_of(&self, job: &Job) -> RetryPolicy {
        RetryPolicy {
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
        let verdict = job.classify(&id, report, &self.ledger);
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

impl Holder<'_> {
    async fn run(mut self) -> Call {
        while let Some(step) = self.call.state().next_step(self.ticket) {
            if !self.call.state().is_underway() {
                self.answer();
            }
            let recorded = match step {
                Step::Prepare => Box::pin(self.prepare()).await,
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
        if self.call.state().is_followed() {
            Box::pin(self.follow()).await;
        }
        self.answer();
        join_all(self.listeners).await;
        self.call
    }

    /// Its caller waits until the tool's timeout has passed since the send, even in a slow read.
    async fn follow(&mut self) {
        let engine = self.engine;
        let sent_ms_ago = engine.ledger.now() - self.call.progress.sends.first_at;
        let sent_ago = Duration::from_millis(sent_ms_ago.max(0).unsigned_abs());
        let deadline = Instant::now() + self.job.tool.contract.timeout.saturating_sub(sent_ago);
        let generation = self.job.generation.clone();
        let mut following = pin!(engine.follow(&generation, self.call.clone(), deadline));
        self.call = match timeout_at(deadline, &mut following).await {
            Ok(call) => call,
            Err(_) => {
                self.answer();
                following.await
            }
        };
    }

    async fn send(&mut self) -> Result<(), CommitError> {
        let number = self.call.progress.sends.made;
        let engine = self.engine;
        match self.pause().await {
            Ok(None) => {}
            Ok(Some(pause)) => {
                return Box::pin(self.record(Input::HeldBack(self.ticket, number, pause))).await;
            }
            Err(problem) => {
                let unsent = engine.outcome(&self.job, number, Verdict::NotSent(problem));
                return Box::pin(self.record(unsent)).await;
            }
        }
        if !self.permit.is_valid() {
            Box::pin(self.renew()).await;
        }
        // It holds the memory that the reply takes, until that is recorded.
        let wire = Wire::new(Some(self.permit.clone()), self.clearance_from_pauses());
        let job = self.job.clone();
        let run = self.call.intent().run.clone();
        let target = Target {
            call_id: &self.call.id.clone(),
            run: run.as_deref(),
            attempt: self.call.progress.sends.attempts,
            fallback: self.call.progress.sends.fallback,
        };
        let learning = engine.pauses.keep_learning();
        let (verdict, straggler) = self
            .keeping_lease(pin!(job.send(engine, target, &wire)))
            .await;
        drop(learning);
        let was_stopped =
            self.heeds_pauses() && wire.was_denied() && matches!(verdict, Verdict::NotSent(_));
        let input =
            match was_stopped.then(|| engine.pauses.obstacle(&job.caller, &job.tool.contract)) {
                Some(Some(pause)) => Input::HeldBack(self.ticket, number, pause),
                _ => engine.outcome(&job, number, verdict),
            };
        self.record(input).await?;
        if let Some(straggler) = straggler {
            self.listen_for_late_reply(number, straggler);
        }
        Ok(())
    }

    fn clearance_from_pauses(&self) -> Option<IsClear> {
        if !self.heeds_pauses() {
            return None;
        }
        let pauses = self.engine.pauses.clone();
        let caller = self.job.caller.clone();
        let tool = self.job.tool.contract.clone();
        Some(Box::new(move || {
            pauses.are_known() && pauses.obstacle(&caller, &tool).is_none()
        }))
    }

    /// Waits while an operator's pause holds, and a resend could still follow. Says as
    /// [`Holder::pause_until`] does.
    async fn outwait_pauses(&mut self) -> bool {
        let deadline = self.call.progress.sends.first_at + millis(RESEND_WITHIN);
        while matches!(self.pause().await, Ok(Some(_))) && self.call.state().is_held_by(self.ticket)
        {
            self.answer();
            let now = self.engine.ledger.now();
            if now > deadline {
                break;
            }
            if !self.pause_until(now + LOOK_EVERY_MS).await {
                return false;
            }
        }
        true
    }

    async fn resend(&mut self, at: Millis) -> Result<(), CommitError> {
        if self.pause_until(at).await && self.outwait_pauses().await {
            self.record(Input::Resend {
                holder: self.ticket,
                judges_again: self.job.tool.contract.judges_retries(),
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
            .keeping_lease(engine.ask_what_happened(&job, &id).boxed())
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
        let is_awaited = self.caller.as_ref().is_some_and(|tell| !tell.is_closed());
        let is_stopping_unawaited = !is_awaited && engine.closing.is_cancelled();
        is_time && !is_stopping_unawaited && !engine.abandoned.is_cancelled()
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
