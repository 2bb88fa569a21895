//! The three tools of an agent that searches. A tool that is called through them takes its own path.

use std::sync::Arc;

use interlock_contract::{BuiltIn, Tool};
use interlock_json::{Json, ObjectWriter, WriteJson};
use interlock_ledger::{Input, Output, Problem, count_in_run, run_obstacle};

use super::built_in::{accept, count, unavailable};
use super::direct::Draft;
use super::prepare::{Prepared, RunRule};
use crate::answer::Answer;
use crate::engine::Engine;
use crate::generation::Generation;
use crate::ledger::Scope;
use crate::request::{ArgumentText, CallRequest};

const MATCHES: usize = 5;

impl Engine {
    pub(super) async fn discover(
        &self,
        generation: &Arc<Generation>,
        tool: BuiltIn,
        request: CallRequest,
    ) -> Answer {
        let is_write = |name: &str| {
            generation
                .contract(&request.caller.agent, name)
                .is_some_and(|tool| tool.is_write() && request.caller.has(tool))
        };
        let problem = match accept(generation, tool, &request) {
            Ok((query, arguments)) if tool == BuiltIn::SearchTools => {
                return self.search(generation, request, &query, &arguments).await;
            }
            Ok((name, _)) if tool == BuiltIn::CallReadTool && is_write(&name) => Problem::invalid(
                "/tool",
                "is a tool that changes something; call it with call_write_tool",
            ),
            Ok((tool, outer)) => {
                let arguments = ArgumentText::Text(outer.get("arguments").to_raw().into_string());
                return self
                    .call_tool(
                        generation,
                        CallRequest {
                            tool,
                            arguments,
                            ..request
                        },
                        None,
                    )
                    .await;
            }
            Err(problem) => problem,
        };
        self.call_tool(generation, request, Some(problem)).await
    }

    async fn search(
        &self,
        generation: &Arc<Generation>,
        request: CallRequest,
        query: &str,
        arguments: &Json,
    ) -> Answer {
        let _place = match self.enter_call(generation, &request, request.weight()) {
            Ok(place) => place,
            Err(problem) => return self.refuse_unparsed(generation, &request, problem).await,
        };
        let caller = request.caller.clone();
        let mut prepared = self.prepare(generation, request);
        prepared.candidate.intent_mut().arguments = arguments.to_raw();

        let (mut draft, taken) = self.enter_run(prepared).await;
        let input = match taken {
            Ok(()) => {
                let found = generation
                    .search(&caller, query, count(arguments, "limit").unwrap_or(MATCHES))
                    .await;
                let tools: Vec<_> = found.into_iter().map(|tool| search_result(tool)).collect();
                Input::Complete(Output::Value(
                    ObjectWriter::new().field("tools", tools).finish(),
                ))
            }
            Err(problem) => Input::Refuse(problem),
        };
        draft.apply(input, self.now());
        self.conclude(draft).await
    }

    /// Counts a search in its run. The error is what keeps the run from taking it.
    async fn enter_run(&self, prepared: Box<Prepared>) -> (Draft, Result<(), Problem>) {
        let (RunRule::Count, Some(run)) = (prepared.run_rule, &prepared.candidate.run) else {
            let taken = self.look_at_run(&prepared).await;
            return (Draft::in_its_run(prepared.candidate), taken);
        };
        let scope = Scope {
            belief: Some(Vec::new()),
            ..Scope::run(run.clone(), None)
        };
        let mut candidate = prepared.candidate;
        let counted = self.ledger.transact(scope, |transaction| {
            count_in_run(transaction);
            candidate.intent_mut().run = transaction.run().map(|run| run.id.clone());
            run_obstacle(transaction, &candidate.intent, candidate.budget)
        });
        let taken = match counted.await {
            Ok(done) => done.value.map_or(Ok(()), Err),
            Err(error) => Err(unavailable(&error)),
        };
        (Draft::new(candidate.id, candidate.intent), taken)
    }
}

fn search_result(tool: &Tool) -> ObjectWriter {
    let caller = if tool.is_write() {
        BuiltIn::CallWriteTool
    } else {
        BuiltIn::CallReadTool
    };
    ObjectWriter::new()
        .field("name", &tool.name)
        .field("description", tool.model_description())
        .field("inputSchema", tool.input.json())
        .field("call_with", caller.name())
}
