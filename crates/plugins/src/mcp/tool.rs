//! A tool that is one `tools/call`.

use std::sync::Arc;

use async_trait::async_trait;
use interlock_engine::{Attempt, Capability, Output, Report, Signal};
use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};
use interlock_mcp::client::{Call, Care, Reply};
use interlock_mcp::{Peer, RpcError};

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
            Place::Program(launch) => launch.destination(),
        }
    }

    async fn attempt(&self, attempt: Attempt) -> Report {
        attempt.wire.connecting();
        let peer = attempt.context.clone().and_then(|context| context.downcast::<Peer>().ok());
        let connection = match self.server.connection(peer.as_deref()).await {
            Ok(connection) => connection,
            Err(reason) => return Report::NotSent { reason },
        };
        if let Some(peer) = peer.clone().filter(|peer| peer.profile.can_be_asked()) {
            let before = peer.waited();
            attempt.wire.excuse(move || peer.waited().saturating_sub(before));
        }
        let params =
            ObjectWriter::new().field("name", &self.name).field("arguments", &attempt.arguments).finish();
        let call = Call {
            meta: attempt.meta.as_ref(),
            peer: peer.as_ref(),
            tenant: Some(&attempt.caller.tenant),
            care: Care { sending: &|| attempt.wire.sending(), has_effect: self.is_write },
            follows_cancellation: self.server.settings.is_wrapped,
            ..Call::new("tools/call", &params)
        };
        match report(connection.client.call(call).await) {
            Report::NoAnswer { reason } => {
                Report::NoAnswer { reason: format!("{reason}.{}", connection.last_words().await) }
            }
            report => report,
        }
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
            if !error.is_about_the_envelope() || error.asks_for_a_precondition() =>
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
        return Report::NoAnswer { reason: "the server began a task, and Interlock follows none".into() };
    }
    let signal =
        if fields.get("isError").is_some_and(Raw::is_true) { Signal::ToolError } else { Signal::Success };
    Report::answered(signal, Output::Mcp(result))
}
