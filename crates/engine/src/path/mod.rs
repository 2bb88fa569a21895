//! The one path of a call, whichever door it came in by.
//!
//! 1. Take a place among the calls in flight.
//! 2. `prepare.rs`: find the tool, parse, validate and bind.
//! 3. `admission.rs`: ask the ledger whether it is new, a repeat, gated or refused, and commit that.
//! 4. `drive.rs`: send it under a permit, record what came of it, and retry, reconcile or follow.
//!    A call that was approved, or whose rules see the world, is first judged in `judge.rs`.
//! 5. Answer, with the first page of what the model may see of the result.
//!
//! A read that no rule needs to see takes `direct.rs` in place of steps 3 and 4. Under load, a call
//! yields between steps: `batching.rs` says why.

mod admission;
mod batching;
mod built_in;
mod classify;
mod delivery;
mod direct;
mod discovery;
mod dispatch;
mod drive;
mod facts;
mod follow;
mod grounds;
mod holder;
mod judge;
mod observe;
mod own_decision;
mod own_read;
mod parse;
mod prepare;
mod reconcile;
mod rehearsal;
mod result;
mod told;
mod turn;
mod unadmitted;

use std::sync::Arc;

use futures_util::FutureExt;
use interlock_ledger::Problem;
use tokio::time::Instant;

pub(crate) use self::own_read::{OwnRead, Said};
pub(crate) use self::prepare::Prepared;
pub use self::result::NoResult;
use crate::answer::Answer;
use crate::blocking;
use crate::capacity::Claim;
use crate::engine::{Engine, InFlight, Pool};
use crate::generation::Generation;
use crate::observer::Observation;
use crate::request::CallRequest;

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
        let started = Instant::now();
        let tenant = request.caller.tenant.clone();
        let agent = request.caller.agent.clone();
        let trace = request.trace;
        let run = request.run_hash();
        let warning = request.caller.warning;

        let is_tool = generation.contract(&agent, &request.tool).is_some();
        // Boxed, so that the futures around them stay small.
        let mut answer = match generation.built_in(&agent, &request.tool) {
            Some(tool) if !is_tool => self.call_built_in(generation, tool, request).boxed().await,
            _ => self.call_tool(generation, request, None).boxed().await,
        };

        answer.warnings.extend(warning.map(String::from));
        if let Some(observer) = self.observer.get() {
            let is_known = is_tool
                || generation.contract(&agent, &answer.tool).is_some()
                || generation.built_in(&agent, &answer.tool).is_some();
            observer.observe(&Observation {
                answer: &answer,
                tool: is_known.then_some(&answer.tool),
                agent: &agent,
                tenant: &tenant,
                run,
                took: started.elapsed(),
                trace,
            });
        }
        answer
    }

    /// The steps. A `refusal` is the call's answer, once it has been counted in its run.
    async fn call_tool(
        &self,
        generation: &Arc<Generation>,
        request: CallRequest,
        refusal: Option<Problem>,
    ) -> Answer {
        // Nothing is parsed before there is capacity for it.
        let weight = request.weight();
        let place = match self.enter_call(generation, &request, weight) {
            Ok(place) => place,
            Err(problem) => {
                return self
                    .refuse_unparsed(generation, &request, problem)
                    .boxed()
                    .await;
            }
        };

        self.yield_to_other_calls().await;
        // A write is held to them once more before it leaves.
        self.pauses.learn_if_possible().await;
        let tool = generation.own_tool(&request.caller.agent, &request.tool);
        let mut prepared = match tool {
            Some(tool) if weight == 0 => match tool.cost.wait_for_turn().await {
                Ok(turn) => blocking::run(turn.is_some(), || {
                    tool.cost.measure(|| self.prepare(generation, request))
                }),
                Err(problem) => {
                    return self
                        .refuse_unparsed(generation, &request, problem)
                        .boxed()
                        .await;
                }
            },
            _ => blocking::run(weight > 0, || self.prepare(generation, request)),
        };
        if let Some(problem) = refusal {
            prepared.refuse(problem);
        }

        let mut watch = None;
        if tool.is_some_and(|tool| !tool.contract.observing.rules.is_empty()) {
            watch = Some(self.observe(&mut prepared).boxed().await);
        }
        let is_direct = !prepared.needs_admission();
        let answer = if is_direct {
            self.answer_directly(prepared, true).boxed().await
        } else {
            self.admit_and_send(prepared, Some(place)).boxed().await
        };
        if let Some(watch) = watch {
            self.end_watch(watch, &answer);
        }
        // An admitted call has yielded already, before its answer counted as delivered.
        if is_direct {
            self.yield_to_other_calls().await;
        }
        generation.trim(answer).first_page()
    }

    fn enter_call(
        &self,
        generation: &Generation,
        request: &CallRequest,
        weight: usize,
    ) -> Result<InFlight, Problem> {
        let tool = generation.own_tool(&request.caller.agent, &request.tool);
        let claim = Claim {
            tenant: &request.caller.tenant,
            tool: tool.map_or(&request.tool, |tool| &tool.contract.name),
            plugin: tool.and_then(|tool| tool.plugin()),
            bytes: weight,
        };
        self.enter(Pool::Calls, claim)
    }
}
