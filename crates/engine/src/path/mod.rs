//! The one path of a call, whichever door it came in by.

mod admission;
mod aside;
mod built_in;
mod classify;
mod discovery;
mod dispatch;
mod drive;
mod parse;
mod prepare;
mod reconcile;
mod turn;
mod wait;

use std::sync::Arc;

use futures_util::FutureExt;
use scopeguard::ScopeGuard;
use tokio::time::Instant;

pub(crate) use aside::Suspicion;

use crate::job::Job;
use crate::ledger::{outcome, patiently, plan};
use crate::room::LARGE_BYTES;
use crate::{
    Answer, ArgumentText, Call, CallRequest, Engine, Generation, Observation, Problem, Status, Wire,
};

impl Engine {
    /// Holds a call to its contract, and answers it.
    ///
    /// Dropping the future tells the engine that the caller has gone. A call that the ledger has
    /// admitted, as it has every write, goes on to its recorded end.
    pub async fn call(&self, request: CallRequest) -> Answer {
        self.call_on(&self.generation(), request).await
    }

    /// As [`Engine::call`], for a door that has already looked at the generation.
    pub async fn call_on(&self, generation: &Arc<Generation>, request: CallRequest) -> Answer {
        let (tenant, agent, trace) = (
            request.caller.tenant.clone(),
            request.caller.agent.clone(),
            request.trace,
        );
        let (started, is_tool) = (
            Instant::now(),
            generation.contract(&agent, &request.tool).is_some(),
        );
        // Boxed, so that the futures around them stay small.
        let answering = match generation
            .built_in(&agent, &request.tool)
            .filter(|_| !is_tool)
        {
            Some(tool) => self.call_built_in(generation, tool, request).boxed(),
            None => self.begin(generation, request, None).boxed(),
        };
        let answer = answering.await;
        if let Some(observer) = self.observer.get() {
            let is_known = is_tool
                || generation.contract(&agent, &answer.tool).is_some()
                || generation.built_in(&agent, &answer.tool).is_some();
            let (tool, took) = (is_known.then_some(answer.tool.as_str()), started.elapsed());
            observer.observe(&Observation {
                answer: &answer,
                tool,
                agent: &agent,
                tenant: &tenant,
                took,
                trace,
            });
        }
        answer
    }

    /// `flaw` refuses the call, once it has been counted. Nothing is parsed before there is room for it.
    async fn begin(
        &self,
        generation: &Arc<Generation>,
        request: CallRequest,
        flaw: Option<Problem>,
    ) -> Answer {
        let is_large =
            matches!(&request.arguments, ArgumentText::Text(text) if text.len() > LARGE_BYTES);
        let tool = generation.own_tool(&request.caller.agent, &request.tool);
        let suspicion = tool.map(|tool| &*tool.suspicion).filter(|_| !is_large);
        let entering = async {
            let permit = self.enter(Some(&request))?;
            Ok((
                permit,
                if let Some(suspicion) = suspicion {
                    suspicion.place().await?
                } else {
                    None
                },
            ))
        };
        let (permit, place) = match entering.await {
            Ok(entered) => entered,
            Err(problem) => return self.keep_out(generation, request, problem).boxed().await,
        };
        let answering = {
            let prepare = || match suspicion {
                Some(suspicion) => suspicion.watch(|| self.prepare(generation, request)),
                None => self.prepare(generation, request),
            };
            let mut candidate = if is_large || place.is_some() {
                aside::run(prepare)
            } else {
                prepare()
            };
            drop(place);
            if let Some(flaw) = flaw {
                candidate.job = Err(flaw);
            }
            match candidate.needs_ledger() {
                true => self
                    .through_ledger(candidate, Some(permit))
                    .map(Answer::bounded)
                    .boxed(),
                false => self
                    .outside_ledger(candidate.call, candidate.job)
                    .map(move |answer| (answer.bounded(), permit).0)
                    .boxed(),
            }
        };
        answering.await
    }

    /// A read or a refusal that no rule needs to see. It is audited afterwards, off the caller's path.
    async fn outside_ledger(&self, mut call: Call, job: Result<Job, Problem>) -> Answer {
        let _wire = match &job {
            Ok(job) => self.read(&mut call, job).await,
            Err(problem) => {
                call.refuse(problem.clone(), self.now());
                None
            }
        };
        self.conclude(call).await
    }

    /// Takes a read through the ledger's transitions, on a record that only this task has.
    async fn read(&self, call: &mut Call, job: &Job) -> Option<Wire> {
        outcome::begin_send(call, self.now());
        let mut call = scopeguard::guard(call, |call| {
            plan::leave_unknown(call, "Its caller left before the tool answered", self.now());
            self.audit.record_now(std::mem::take(call));
        });
        let mut last_wire = None;
        while !call.is_settled() {
            if let Some(plan) = call.plan {
                tokio::time::sleep(plan.wait_from(self.now())).await;
                plan::resend(&mut call, self.now());
            } else {
                let (send, (verdict, _)) = (
                    call.sends,
                    job.send(&call.id, last_wire.insert(Wire::default())).await,
                );
                let rules = self.rules_for(job, &verdict);
                outcome::record(&mut call, send, verdict, &rules, self.now());
            }
        }
        ScopeGuard::into_inner(call);
        last_wire
    }

    async fn keep_out(
        &self,
        generation: &Generation,
        request: CallRequest,
        problem: Problem,
    ) -> Answer {
        let mut call = self.record_of(self.world.new_id(), &request, None);
        call.sensitive.clone_from(&generation.sensitive);
        generation
            .contract(&call.agent, &call.tool)
            .into_iter()
            .for_each(|contract| call.note_contract(contract));
        self.turn_away(call, problem).await
    }

    async fn turn_away(&self, mut call: Call, problem: Problem) -> Answer {
        call.refuse(problem, self.now());
        self.conclude(call).await
    }

    /// Answers a call that ended outside any transaction.
    async fn conclude(&self, call: Call) -> Answer {
        let mut answer = Answer::of(&call);
        let over_cap = call
            .output_cap
            .zip(call.output.as_ref())
            .filter(|_| call.status == Status::Succeeded);
        if over_cap.is_none_or(|(cap, output)| output.text_over(cap.max_bytes).is_none()) {
            self.audit.record(call).await;
            return answer;
        }
        // Its other pages must be there before the first says so.
        if patiently(self.ledger.store.append([call].into()))
            .boxed()
            .await
            .is_err()
        {
            answer
                .warnings
                .push("The ledger could not keep this result, so its other pages are lost.".into());
        }
        answer
    }
}
