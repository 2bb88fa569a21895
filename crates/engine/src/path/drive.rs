//! Takes a call that this process holds to its recorded end. The record says what is to be done next.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::join_all;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};

use super::admission::Told;
use super::dispatch::Straggler;
use crate::job::Job;
use crate::ledger::delivery::Ticket;
use crate::ledger::lease::{self, RENEW_EVERY};
use crate::ledger::outcome::{self, LATE_REPLY_WAIT, Verdict};
use crate::ledger::plan::{self, Plan, Rules, Step};
use crate::ledger::reconcile;
use crate::{Call, Engine, Millis, Problem, Status, StoreError, Wire};

/// How long an outcome is kept in memory for a store that is down, and how often it is offered.
const UNRECORDED_WAIT: Duration = Duration::from_secs(3600);
const UNRECORDED_PAUSE: Duration = Duration::from_millis(500);
/// A gateway that is stopping sits out a pause this long. After that it hands the call back.
const LAST_PAUSE: Duration = Duration::from_secs(2);

struct Driver<'a> {
    engine: &'a Engine,
    call: Call,
    job: Job,
    ticket: Ticket,
    /// The lease was last taken or renewed no earlier than this.
    leased_since: Instant,
    caller: Option<oneshot::Sender<Told>>,
    /// Waits for late replies that found no room of their own. They keep the call's place among those in flight.
    listeners: Vec<JoinHandle<()>>,
}

impl Engine {
    pub(crate) async fn drive(
        &self,
        call: Call,
        job: Job,
        ticket: Ticket,
        leased_since: Instant,
        caller: Option<oneshot::Sender<Told>>,
    ) {
        let lookup = call.lookup();
        let mut driver = Driver {
            engine: self,
            call,
            job,
            ticket,
            leased_since,
            caller,
            listeners: Vec::new(),
        };
        let keep_lease = async {
            loop {
                sleep(RENEW_EVERY).await;
                // If it lapses the call becomes unknown, and an outcome is recorded as a late one.
                drop(
                    self.ledger
                        .update(lookup.clone(), move |call, now| {
                            lease::renew(call, ticket, now)
                        })
                        .await,
                );
            }
        };
        tokio::select! {
            biased;
            () = driver.run() => {}
            () = keep_lease => {}
        }
        join_all(driver.listeners).await;
    }

    /// Chance is drawn only where a backoff could need it.
    pub(super) fn rules_for(&self, job: &Job, verdict: &Verdict) -> Rules {
        let chance = if matches!(verdict, Verdict::Succeeded { .. }) {
            0
        } else {
            self.world.random() as u8
        };
        Rules {
            contract: job.tool.contract.clone(),
            chance,
        }
    }

    async fn record(
        &self,
        call: &Call,
        send: u32,
        job: &Job,
        verdict: &Verdict,
    ) -> Result<Call, StoreError> {
        let (rules, verdict) = (self.rules_for(job, verdict), verdict.clone());
        Ok(self
            .ledger
            .update(call.lookup(), move |call, now| {
                outcome::record(call, send, verdict, &rules, now)
            })
            .await?
            .1)
    }

    async fn record_eventually(
        &self,
        call: &Call,
        send: u32,
        job: &Job,
        verdict: &Verdict,
    ) -> Result<Call, StoreError> {
        let deadline = Instant::now() + UNRECORDED_WAIT;
        loop {
            match self.record(call, send, job, verdict).await {
                Err(_) if Instant::now() < deadline => sleep(UNRECORDED_PAUSE).await,
                recorded => {
                    return recorded.inspect_err(|_| {
                        tracing::error!(
                            "the outcome of call {} could not be recorded; it will show as unknown",
                            call.id
                        )
                    });
                }
            }
        }
    }
}

impl Driver<'_> {
    async fn run(&mut self) {
        while lease::is_held(&self.call, self.ticket) {
            if !self.call.is_underway() {
                self.answer(self.call.clone());
            }
            let stepped = match self.call.plan {
                None => self.send().await,
                Some(plan) => Box::pin(self.follow(plan)).await,
            };
            if stepped.is_err() {
                return self.answer(self.unrecorded());
            }
        }
        self.answer(self.call.clone());
    }

    async fn send(&mut self) -> Result<(), StoreError> {
        // A process that stalled since its leave to send must not send a call that others think is over.
        let is_fresh = self.leased_since.elapsed() < 2 * RENEW_EVERY;
        let (send, wire) = (self.call.sends, Wire::default());
        let (verdict, straggler) = match is_fresh
            || Box::pin(self.while_held(|_, _| ()))
                .await
                .is_ok_and(|()| lease::is_held(&self.call, self.ticket))
        {
            true => self.job.send(&self.call.id, &wire).await,
            false => (
                Verdict::Failed {
                    problem: Problem::ledger_unavailable(),
                    output: None,
                },
                None,
            ),
        };
        let engine = self.engine;
        self.call = match engine.record(&self.call, send, &self.job, &verdict).await {
            Ok(recorded) => recorded,
            Err(error) => {
                tracing::error!(
                    "the outcome of call {} cannot be recorded yet: {error}",
                    self.call.id
                );
                self.answer(self.unrecorded());
                Box::pin(engine.record_eventually(&self.call, send, &self.job, &verdict)).await?
            }
        };
        straggler
            .into_iter()
            .for_each(|straggler| self.listen_for_late_reply(send, straggler));
        if let Some(caller) = self
            .caller
            .take_if(|_| self.call.is_settled() && wire.keeps_something())
        {
            drop(caller.send(Told::Settled(self.call.clone(), wire)));
        }
        Ok(())
    }

    async fn follow(&mut self, plan: Plan) -> Result<(), StoreError> {
        let (engine, ticket) = (self.engine, self.ticket);
        let stopping = async {
            engine.closing.cancelled().await;
            sleep(LAST_PAUSE).await;
        };
        let is_time = tokio::select! {
            biased;
            () = sleep(plan.wait_from(self.call.updated_at)) => true,
            () = stopping => false,
        };
        let nobody_waits = self.caller.is_none() && engine.closing.is_cancelled();
        let stepped = match plan.step {
            _ if !is_time || nobody_waits => self.while_held(lease::give_up).await,
            Step::Send => self.while_held(plan::resend).await,
            Step::Reconcile | Step::Recover => {
                let finding = engine.ask_what_happened(&self.job, &self.call.id).await;
                let rules = Rules {
                    contract: self.job.tool.contract.clone(),
                    chance: engine.world.random() as u8,
                };
                self.while_held(move |call, now| reconcile::apply(call, finding, &rules, now))
                    .await
            }
        };
        if stepped.is_err() {
            drop(engine.ledger.transact(self.call.lookup(), move |snapshot| {
                lease::withdraw(snapshot, ticket)
            }));
        }
        stepped
    }

    /// Applies a transition, unless an operator or another process has taken the call meanwhile.
    async fn while_held(
        &mut self,
        transition: impl FnOnce(&mut Call, Millis) + Send + 'static,
    ) -> Result<(), StoreError> {
        let (ticket, asked) = (self.ticket, Instant::now());
        let if_held = move |call: &mut Call, now| {
            lease::renew(call, ticket, now).then(|| transition(call, now))
        };
        (self.call, self.leased_since) = (
            self.engine
                .ledger
                .update(self.call.lookup(), if_held)
                .await?
                .1,
            asked,
        );
        Ok(())
    }

    /// What can be said of the call while the store takes no news of it: never that a write failed.
    fn unrecorded(&self) -> Call {
        let mut call = self.call.clone();
        if call.is_write() {
            call.status = Status::Unknown;
            call.error = Some(Problem::unknown(
                "The gateway sent it, and could not record what came of it",
                Some(&call.id),
            ));
        }
        call
    }

    fn answer(&mut self, call: Call) {
        if let Some(caller) = self.caller.take() {
            drop(caller.send(Told::Own(call)));
        }
    }

    fn listen_for_late_reply(&mut self, send: u32, straggler: Straggler) {
        let (engine, call, job) = (self.engine.clone(), self.call.clone(), self.job.clone());
        let listening = self.engine.tasks.spawn(async move {
            if let Some(Ok(report)) = engine
                .closing
                .run_until_cancelled(timeout(LATE_REPLY_WAIT, straggler))
                .await
            {
                let verdict = job.classify(&call.id, report);
                // A second "no answer" is no news.
                if !matches!(verdict, Verdict::Unknown { .. }) {
                    engine
                        .record_eventually(&call, send, &job, &verdict)
                        .await
                        .ok();
                }
            }
        });
        match self.engine.stragglers.clone().try_acquire_owned() {
            Ok(permit) => drop(tokio::spawn(listening.map(|_| drop(permit)))),
            Err(_) => self.listeners.push(listening),
        }
    }
}
