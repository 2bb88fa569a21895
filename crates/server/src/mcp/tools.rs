//! One caller's view of the engine, as the MCP layer wants it.

use async_trait::async_trait;
use interlock_engine::{CallRequest, Caller, RunName, code};
use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};
use interlock_mcp::headers::MirroredArguments;
use interlock_mcp::server::{Identity, ToolCall, ToolResult, Tools};
use interlock_mcp::{RpcError, meta};

use super::result::{ANSWER_KEY, render};
use crate::Doors;
use crate::caller::named_run;

const RUN_KEY: &str = "dev.interlock/run";

pub(super) struct AgentTools {
    pub doors: Doors,
    pub caller: Caller,
    /// Names the stdio process or the old-style session, which has implicit runs.
    pub session: Option<String>,
    pub run_header: Option<String>,
}

#[async_trait]
impl Tools for AgentTools {
    fn identity(&self) -> &Identity {
        &self.doors.0.identity
    }

    fn list(&self) -> RawJson {
        self.doors
            .engine()
            .generation()
            .mcp_tools(&self.caller.agent)
            .cloned()
            .unwrap_or_else(|| Vec::<bool>::new().to_raw())
    }

    async fn call(&self, call: ToolCall<'_>) -> Result<ToolResult, RpcError> {
        let passed_on = ObjectWriter::new().fields(
            call.meta.iter().filter(|(key, _)| !meta::is_per_hop(key) && !key.starts_with("dev.interlock/")),
        );
        let not_text = || RpcError::invalid_params(format!("_meta[{RUN_KEY:?}] must be a string."));
        let in_meta = call
            .meta
            .given(RUN_KEY)
            .map(|run| run.string().map(String::from).ok_or_else(not_text))
            .transpose()?;
        let named = named_run(in_meta, self.run_header.as_deref()).map_err(RpcError::invalid_params)?;
        let request = CallRequest {
            run: named.or_else(|| Some(RunName::Implicit { session: self.session.clone()? })),
            meta: (!passed_on.is_empty()).then(|| passed_on.finish()),
            // MCP carries parsed arguments, so absent ones are no sign of a cut.
            ..CallRequest::new(self.caller.clone(), call.name, call.arguments.map_or("{}", Raw::text))
        };
        let generation = self.doors.engine().generation();
        let answer = self.doors.engine().call(request).await;
        match (&answer.error, generation.catalog.tools.get(&answer.tool)) {
            (Some(error), _) if error.code == code::UNKNOWN_TOOL => {
                let data = ObjectWriter::new().field(ANSWER_KEY, answer.summary()).finish();
                Err(RpcError {
                    data: Some(data),
                    ..RpcError::invalid_params(format!("{}: {}", error.code, error.message))
                })
            }
            (_, tool) => Ok(render(&answer, tool.map(|tool| &**tool), call.version)),
        }
    }

    fn mirrored_arguments(&self, tool: &str) -> MirroredArguments {
        let generation = self.doors.engine().generation();
        generation
            .contract(&self.caller.agent, tool)
            .map(|tool| MirroredArguments::of(tool.input.json()))
            .unwrap_or_default()
    }

    fn undelivered(&self, call_id: &str) {
        self.doors.engine().never_received(call_id);
    }
}
