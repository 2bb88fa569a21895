//! `get_result` and `finish_run`. Neither counts toward a run's budget, or is kept out by it.

use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{BuiltIn, Limits, Rejection};
use interlock_json::Json;
use interlock_ledger::{AfterFinish, Caller, Finish, Input, Output, Problem, StoreError, finish};

use super::direct::Draft;
use super::parse;
use super::result::NoResult;
use crate::answer::Answer;
use crate::engine::Engine;
use crate::generation::Generation;
use crate::ledger::{HistoryUse, Scope};
use crate::request::{CallRequest, RunName};

/// Short of the five seconds after which the least patient clients give up.
const RESULT_PATIENCE: Duration = Duration::from_secs(3);

impl Engine {
    /// Judges an agent's final message against the run's calls.
    pub async fn finish(
        &self,
        caller: &Caller,
        run: &RunName,
        message: &str,
        after: AfterFinish,
    ) -> Result<Finish, StoreError> {
        let generation = self.generation();
        let Some(agent) = generation.catalog.agents.get(&caller.agent) else {
            return Ok(Finish {
                outcome: None,
                error: Some(Problem::outcome_missing("")),
            });
        };
        let history = agent
            .history_need()
            .map(|need| generation.history_scope(HistoryUse::Calls(need)));
        let judged = self
            .ledger
            .transact(Scope::run(run.key(caller), history), |transaction| {
                let variables = caller.variables("", "").with_now(transaction.now());
                finish(transaction, agent, variables, message, after)
            });
        Ok(judged.await?.value)
    }

    pub(super) async fn call_built_in(
        &self,
        generation: &Arc<Generation>,
        tool: BuiltIn,
        request: CallRequest,
    ) -> Answer {
        let answered = match tool {
            BuiltIn::GetResult => self.get_result(generation, &request).await,
            BuiltIn::FinishRun => self.finish_run(generation, &request).await,
            _ => return self.discover(generation, tool, request).await,
        };
        match answered {
            Ok(answer) => answer,
            Err(problem) => self.refuse_unparsed(generation, &request, problem).await,
        }
    }

    async fn get_result(
        &self,
        generation: &Generation,
        request: &CallRequest,
    ) -> Result<Answer, Problem> {
        let place = self.enter_call(generation, request, request.weight())?;
        let (call_id, arguments) = accept(generation, BuiltIn::GetResult, request)?;
        let offset = count(&arguments, "offset");
        // The wait has a capacity of its own.
        drop((place, arguments));
        let result = self
            .result(&request.caller, &call_id, RESULT_PATIENCE, offset)
            .await;
        result.map_err(|missing| match missing {
            NoResult::NoSuchCall => {
                Problem::invalid("/call_id", "is not the id of a call that you made")
            }
            NoResult::BadOffset(why) => Problem::invalid("/offset", &why),
            NoResult::Store(error) => unavailable(&error),
        })
    }

    async fn finish_run(
        &self,
        generation: &Generation,
        request: &CallRequest,
    ) -> Result<Answer, Problem> {
        let _place = self.enter_call(generation, request, request.weight())?;
        let (message, _) = accept(generation, BuiltIn::FinishRun, request)?;
        let run = request.run.as_ref().ok_or_else(Problem::run_required)?;
        let finish = self
            .finish(&request.caller, run, &message, AfterFinish::Close)
            .await;
        let finish = finish.map_err(|error| unavailable(&error))?;
        if let Some(problem) = finish.error {
            return Err(problem);
        }
        let mut draft = Draft::new(
            self.new_call_id(),
            Arc::new(self.intent_of(generation, None, request, None)),
        );
        draft.apply(Input::Complete(Output::Value(finish.to_json())), self.now());
        Ok(self.conclude(draft).await)
    }
}

/// The first argument of a built-in tool, and all of them, if they are valid.
pub(super) fn accept(
    generation: &Generation,
    tool: BuiltIn,
    request: &CallRequest,
) -> Result<(String, Json), Problem> {
    let limits = generation.catalog.limits;
    // Another tool's arguments may stand one level down.
    let limits = Limits {
        argument_depth: limits.argument_depth + 1,
        ..limits
    };
    let arguments = Json::from(parse::arguments(request, false, &limits)?);
    let violations = tool.violations(&arguments);
    match arguments.get(tool.argument()).and_then(Json::as_str) {
        Some(first) if violations.is_empty() => Ok((first.into(), arguments)),
        _ => Err(Problem::rejected(Rejection::Invalid(violations))),
    }
}

/// The whole number that is the argument `name`.
pub(super) fn count(arguments: &Json, name: &str) -> Option<usize> {
    let Json::Number(number) = arguments.get(name)? else {
        return None;
    };
    Some(
        number
            .as_u64()
            .and_then(|count| count.try_into().ok())
            .unwrap_or(usize::MAX),
    )
}

pub(super) fn unavailable(error: &dyn std::error::Error) -> Problem {
    tracing::error!("a call was refused, since the ledger cannot be reached: {error}");
    Problem::ledger_unavailable()
}
