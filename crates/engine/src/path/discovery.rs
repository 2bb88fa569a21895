//! The three tools of an agent that searches. A tool that is called through them takes its own path.

use std::sync::Arc;

use interlock_contract::{BuiltIn, Tool};
use interlock_json::{Json, ObjectWriter, WriteJson};

use super::built_in::{accept, count};
use crate::ledger::admit::{Candidate, enter_run};
use crate::{
    Answer, ArgumentText, Call, CallRequest, Engine, Generation, Lookup, Output, Problem, Status,
};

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
                .is_some_and(Tool::is_write)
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
                    .begin(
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
        self.begin(generation, request, Some(problem)).await
    }

    async fn search(
        &self,
        generation: &Arc<Generation>,
        request: CallRequest,
        query: &str,
        arguments: &Json,
    ) -> Answer {
        let mut candidate = self.prepare(generation, request);
        candidate.call.arguments = arguments.to_raw();
        let (mut call, obstacle) = self.count_in_run(candidate).await;
        if let Some(problem) = obstacle {
            return self.turn_away(call, problem).await;
        }
        let shown = |tool: &&Arc<Tool>| {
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
        };
        let found = generation.search(
            &call.agent,
            query,
            count(arguments, "limit").unwrap_or(MATCHES),
        );
        call.output = Some(Output::Value(
            ObjectWriter::new()
                .field("tools", found.iter().map(shown).collect::<Vec<_>>())
                .finish(),
        ));
        call.settle(Status::Succeeded, None, self.now());
        self.conclude(call).await
    }

    /// Gives the call, and what keeps its run from taking it.
    async fn count_in_run(&self, mut candidate: Candidate) -> (Call, Option<Problem>) {
        let (call, permit) = (candidate.call.clone(), self.enter(None));
        if candidate.run.is_none() || permit.is_err() {
            return (
                call,
                permit
                    .err()
                    .or_else(|| candidate.needs_run.then(Problem::run_required)),
            );
        }
        let counted = self.ledger.transact(
            Lookup {
                run: candidate.run.clone(),
                ..Lookup::default()
            },
            move |snapshot| {
                let obstacle = enter_run(snapshot, &mut candidate);
                (candidate.call, obstacle)
            },
        );
        counted
            .await
            .unwrap_or_else(|_| (call, Some(Problem::ledger_unavailable())))
    }
}
