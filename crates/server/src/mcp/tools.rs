//! One caller's view of the engine, as the MCP layer wants it.

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use interlock_engine::{CallRequest, Caller, RunName, Status, code};
use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};
use interlock_mcp::client::Client;
use interlock_mcp::headers::MirroredArguments;
use interlock_mcp::server::{Offer, ToolCall, ToolResult, Tools};
use interlock_mcp::{Peer, RpcError, meta};
use tokio::sync::watch;

use super::result::{ANSWER_KEY, render};
use crate::doors::Doors;
use crate::labels::named_run;
use crate::telemetry::TraceContext;

const RUN_KEY: &str = "dev.interlock/run";

pub(super) struct AgentTools {
    pub doors: Doors,
    pub caller: Caller,
    /// Names the stdio process or the legacy session, which has implicit runs.
    pub session: Option<String>,
    pub run_header: Option<String>,
    pub trace: Option<TraceContext>,
}

#[async_trait]
impl Tools for AgentTools {
    fn offer(&self) -> Offer {
        let current = self.doors.current();
        current
            .offers
            .get(&self.caller.agent)
            .cloned()
            .unwrap_or_default()
    }

    async fn adopt(&self, server: &Arc<Client>, definitions: Vec<RawJson>) -> RawJson {
        match &self.doors.host().adopt {
            Some(adopt) => adopt(server.clone(), definitions).await,
            None => self.list(),
        }
    }

    fn generations(&self) -> watch::Receiver<()> {
        self.doors.generations()
    }

    fn tenant(&self) -> &str {
        &self.caller.tenant
    }

    fn caller(&self) -> String {
        let Caller {
            tenant,
            subject,
            agent,
            ..
        } = &self.caller;
        format!("{tenant}\n{subject}\n{agent}")
    }

    fn is_write(&self, tool: &str) -> bool {
        self.doors
            .engine()
            .generation()
            .contract(&self.caller.agent, tool)
            .is_none_or(|tool| tool.is_write())
    }

    fn max_message_bytes(&self) -> usize {
        self.doors.max_message_bytes()
    }

    fn list(&self) -> RawJson {
        self.doors
            .engine()
            .generation()
            .mcp_tools_for(&self.caller)
            .map(Cow::into_owned)
            .unwrap_or_else(|| Vec::<bool>::new().to_raw())
    }

    async fn call(&self, call: ToolCall<'_>) -> Result<ToolResult, RpcError> {
        let passed_on = ObjectWriter::new().fields(
            call.meta
                .iter()
                .filter(|(key, _)| !meta::is_per_hop(key) && !key.starts_with("dev.interlock/")),
        );
        let not_text = || RpcError::invalid_params(format!("_meta[{RUN_KEY:?}] must be a string."));
        let in_meta = call
            .meta
            .given(RUN_KEY)
            .map(|run| run.string().map(String::from).ok_or_else(not_text))
            .transpose()?;
        let named =
            named_run(in_meta, self.run_header.as_deref()).map_err(RpcError::invalid_params)?;
        let mut request = CallRequest {
            run: named.or_else(|| {
                Some(RunName::Implicit {
                    session: self.session.clone()?,
                })
            }),
            meta: (!passed_on.is_empty()).then(|| passed_on.finish()),
            context: Some(call.peer.clone()),
            // MCP carries parsed arguments, so absent ones are no sign of a cut.
            ..CallRequest::new(
                self.caller.clone(),
                call.name,
                call.arguments.map_or("{}", Raw::text),
            )
        };
        let trace = TraceContext::of_meta(call.meta).or_else(|| self.trace.clone());
        self.doors.follow_trace(&mut request, trace);
        let generation = self.doors.engine().generation();
        let answer = self.doors.engine().call_on(&generation, request).await;
        match (&answer.error, generation.catalog.tools.get(&answer.tool)) {
            (Some(error), _) if error.code == code::UNKNOWN_TOOL => {
                let data = ObjectWriter::new()
                    .field(ANSWER_KEY, answer.summary())
                    .finish();
                Err(RpcError {
                    data: Some(data),
                    ..RpcError::invalid_params(format!("{}: {}", error.code, error.message))
                })
            }
            (Some(error), _) if let Some(objection) = objection(call.peer, answer.status) => {
                Err(match answer.status {
                    Status::Failed => objection,
                    _ => RpcError {
                        message: format!("{}: {}", error.code, error.message),
                        ..objection
                    },
                })
            }
            (_, tool) => Ok(render(
                &answer,
                tool.map(|tool| &**tool),
                call.peer.profile.version,
            )),
        }
    }

    fn mirrored_arguments(&self, tool: &str) -> MirroredArguments {
        let generation = self.doors.engine().generation();
        generation
            .contract(&self.caller.agent, tool)
            .filter(|tool| tool.input.has_extensions() && self.caller.has(tool))
            .map(|tool| MirroredArguments::of(tool.input.json()))
            .unwrap_or_default()
    }

    fn undelivered(&self, call_id: &str) {
        self.doors.engine().never_received(call_id);
    }
}

/// A server's error that is meant for the client. One that asks for a repeat passes only if nothing ran.
fn objection(peer: &Peer, status: Status) -> Option<RpcError> {
    let error = peer.take_client_error()?;
    let asks_for_repeat = error.code == RpcError::URL_ELICITATION_REQUIRED;
    (status == Status::Failed || !asks_for_repeat).then_some(error)
}
