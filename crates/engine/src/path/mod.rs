//! The one path of a call, whichever door it came in by.

mod admission;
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

use scopeguard::ScopeGuard;

use crate::job::Job;
use crate::ledger::admit::Candidate;
use crate::ledger::{outcome, patiently, plan};
use crate::{Answer, Call, CallRequest, Engine, Generation, Observation, Problem, Status};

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
        let Some(observer) = self.observer.get() else { return self.answer(generation, request).await };
        let (tenant, agent, trace) =
            (request.caller.tenant.clone(), request.caller.agent.clone(), request.trace);
        let (started, answer) = (tokio::time::Instant::now(), self.answer(generation, request).await);
        let is_known = generation.contract(&agent, &answer.tool).is_some()
            || generation.built_in(&agent, &answer.tool).is_some();
        let (tool, took) = (is_known.then_some(answer.tool.as_str()), started.elapsed());
        observer.observe(&Observation { answer: &answer, tool, agent: &agent, tenant: &tenant, took, trace });
        answer
    }

    async fn answer(&self, generation: &Arc<Generation>, request: CallRequest) -> Answer {
        match generation.built_in(&request.caller.agent, &request.tool) {
            Some(tool) if generation.contract(&request.caller.agent, &request.tool).is_none() => {
                Box::pin(self.call_built_in(generation, tool, request)).await
            }
            _ => self.go_through(self.prepare(generation, request)).await,
        }
    }

    async fn go_through(&self, candidate: Candidate) -> Answer {
        match self.enter() {
            Ok(_permit) if !candidate.needs_ledger() => self.outside_ledger(candidate).await,
            Ok(permit) => self.through_ledger(candidate, Some(permit)).await,
            Err(problem) => self.turn_away(candidate.call, problem).await,
        }
        .bounded()
    }

    /// A read or a refusal that no rule needs to see. It is audited afterwards, off the caller's path.
    async fn outside_ledger(&self, candidate: Candidate) -> Answer {
        match candidate.job {
            Ok(job) => self.conclude(self.read(candidate.call, &job).await).await,
            Err(problem) => self.turn_away(candidate.call, problem).await,
        }
    }

    /// Takes a read through the ledger's transitions, on a record that only this task has.
    async fn read(&self, mut call: Call, job: &Job) -> Call {
        outcome::begin_send(&mut call, self.now());
        let mut call = scopeguard::guard(call, |mut call| {
            plan::leave_unknown(&mut call, "Its caller left before the tool answered", self.now());
            self.audit.record_now(call);
        });
        while !call.is_settled() {
            if let Some(plan) = call.plan {
                tokio::time::sleep(plan.wait_from(self.now())).await;
                plan::resend(&mut call, self.now());
            } else {
                let (send, (verdict, _)) = (call.sends, job.send(&call.id).await);
                let rules = self.rules_for(job, &verdict);
                outcome::record(&mut call, send, verdict, &rules, self.now());
            }
        }
        ScopeGuard::into_inner(call)
    }

    async fn turn_away(&self, mut call: Call, problem: Problem) -> Answer {
        call.refuse(problem, self.now());
        self.conclude(call).await
    }

    /// Answers a call that ended outside any transaction.
    async fn conclude(&self, call: Call) -> Answer {
        let mut answer = Answer::of(&call);
        let over_cap = call.output_cap.zip(call.output.as_ref()).filter(|_| call.status == Status::Succeeded);
        if over_cap.is_none_or(|(cap, output)| output.text_over(cap.max_bytes).is_none()) {
            self.audit.record(call).await;
            return answer;
        }
        // Its other pages must be there before the first says so.
        if patiently(self.ledger.store.append([call].into())).await.is_err() {
            answer
                .warnings
                .push("The ledger could not keep this result, so its other pages are lost.".into());
        }
        answer
    }
}
