//! A tool that is one `tools/call`.

use std::sync::Arc;

use async_trait::async_trait;
use interlock_engine::{Attempt, Capability, Output, Report, Signal};
use interlock_json::{Raw, RawJson, WriteJson};
use interlock_mcp::RpcError;
use interlock_mcp::client::{Care, Reply};

use super::{McpServer, Place};

pub(super) struct McpTool {
    pub server: Arc<McpServer>,
    /// The upstream's own name for it.
    pub name: String,
    pub is_write: bool,
}

#[async_trait]
impl Capability for McpTool {
    fn destination(&self) -> String {
        match &self.server.settings.place {
            Place::Url(origin) => origin.url(),
            Place::Program(launch) => {
                let words = launch.command.iter().map(|word| word.to_string_lossy());
                words
                    .chain(launch.cwd.iter().map(|cwd| cwd.to_string_lossy()))
                    .collect::<Vec<_>>()
                    .to_raw()
                    .into_string()
            }
        }
    }

    async fn attempt(&self, attempt: Attempt) -> Report {
        attempt.wire.connecting();
        let connection = match self.server.connection().await {
            Ok(connection) => connection,
            Err(reason) => return Report::NotSent { reason },
        };
        let arguments = attempt.arguments.to_raw();
        let mirrored = connection
            .mirrored
            .get(&self.name)
            .map(|mirrored| mirrored.headers(arguments.as_raw()))
            .unwrap_or_default();
        let care = Care { sending: &|| attempt.wire.sending(), has_effect: self.is_write };
        report(
            connection.client.call_tool(&self.name, &arguments, attempt.meta.as_ref(), mirrored, care).await,
        )
    }
}

fn report(reply: Reply) -> Report {
    let rpc_error = |error: RpcError| {
        Report::answered(Signal::RpcError(error.code), Output::Value(error.message.to_raw()))
    };
    match reply {
        Reply::Result(result) => result_report(result),
        Reply::Error(error) => rpc_error(error),
        // The status alone would call an error from inside the tool a refusal.
        Reply::Http { status: 400 | 404 | 500.., error: Some(error), .. }
            if !error.is_about_the_envelope() =>
        {
            rpc_error(error)
        }
        Reply::Http { status, body, retry_after, .. } => Report::Answered(interlock_engine::Reply {
            signal: Signal::HttpStatus(status),
            output: Some(Output::from_body(body.as_bytes())),
            retry_after,
        }),
        Reply::NotSent(reason) => Report::NotSent { reason },
        Reply::NoAnswer(reason) => Report::NoAnswer { reason },
    }
}

fn result_report(result: RawJson) -> Report {
    let Some(fields) = result.as_raw().members() else {
        return Report::NoAnswer { reason: "the result is not a JSON object".into() };
    };
    if fields.string("resultType").is_some_and(|kind| kind != "complete") {
        return Report::NoAnswer {
            reason: "the server asked for more input or began a task, and Interlock relays neither".into(),
        };
    }
    let signal =
        if fields.get("isError").is_some_and(Raw::is_true) { Signal::ToolError } else { Signal::Success };
    Report::answered(signal, Output::Mcp(result))
}
