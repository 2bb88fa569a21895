//! `get_result` and `finish_run`. Neither counts toward a run's budget, or is kept out by it.

use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{BuiltIn, Limits, Rejection};
use interlock_json::{Json, ObjectWriter, RawJson};

use super::parse;
use crate::ledger::run;
use crate::{
    Answer, Call, CallRequest, Caller, Engine, Finish, Generation, NoResult, Output, Problem,
    RunName, Status, StoreError,
};

/// Short of the five seconds after which the least patient clients give up.
const RESULT_PATIENCE: Duration = Duration::from_secs(3);

impl Engine {
    /// Judges an agent's final message against the run's calls, and closes the run if it is accepted.
    pub async fn finish(
        &self,
        caller: &Caller,
        run: &RunName,
        message: String,
    ) -> Result<Finish, StoreError> {
        let (generation, lookup) = (self.generation(), run.lookup(caller, true));
        let (agent, variables) = (caller.agent.clone(), caller.variables("", ""));
        let judged = self.ledger.transact(
            crate::Lookup {
                run: Some(lookup.clone()),
                ..Default::default()
            },
            move |snapshot| {
                generation
                    .catalog
                    .agents
                    .get(&agent)
                    .map(|agent| run::finish(snapshot, &lookup, agent, variables, &message))
            },
        );
        Ok(judged.await?.unwrap_or(Finish {
            outcome: None,
            error: Some(Problem::outcome_missing("")),
        }))
    }

    pub(super) async fn call_built_in(
        &self,
        generation: &Arc<Generation>,
        tool: BuiltIn,
        request: CallRequest,
    ) -> Answer {
        if !matches!(tool, BuiltIn::GetResult | BuiltIn::FinishRun) {
            return self.discover(generation, tool, request).await;
        }
        let call = self.record_of(self.world.new_id(), &request, None);
        match self
            .answer_built_in(generation, tool, &request, call.clone())
            .await
        {
            Ok(answer) => answer,
            Err(problem) => self.turn_away(call, problem).await,
        }
    }

    async fn answer_built_in(
        &self,
        generation: &Generation,
        tool: BuiltIn,
        request: &CallRequest,
        mut call: Call,
    ) -> Result<Answer, Problem> {
        let _permit = self.enter(Some(request))?;
        let (text, arguments) = accept(generation, tool, request)?;
        if tool == BuiltIn::GetResult {
            let offset = count(&arguments, "offset");
            return self
                .result(&request.caller, &text, RESULT_PATIENCE, offset)
                .await
                .map_err(|missing| match missing {
                    NoResult::NoSuchCall => {
                        Problem::invalid("/call_id", "is not the id of a call that you made")
                    }
                    NoResult::BadOffset(why) => Problem::invalid("/offset", &why),
                    NoResult::Store(_) => Problem::ledger_unavailable(),
                });
        }
        let run = request.run.as_ref().ok_or_else(Problem::run_required)?;
        let finish = self
            .finish(&request.caller, run, text)
            .await
            .map_err(|_| Problem::ledger_unavailable())?;
        finish.error.clone().map_or(Ok(()), Err)?;
        call.output = Some(Output::Value(finish.to_json()));
        call.settle(Status::Succeeded, None, self.now());
        Ok(self.conclude(call).await)
    }
}

/// The valid arguments of a built-in tool, with the first of them.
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
    let first = arguments
        .get(tool.argument())
        .and_then(Json::as_str)
        .filter(|_| violations.is_empty());
    Ok((
        first
            .ok_or_else(|| Problem::rejected(Rejection::Invalid(violations)))?
            .into(),
        arguments,
    ))
}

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

impl Finish {
    pub fn to_json(&self) -> RawJson {
        ObjectWriter::new()
            .field("accepted", self.error.is_none())
            .field("outcome", &self.outcome)
            .optional("error", self.error.as_ref())
            .finish()
    }
}
