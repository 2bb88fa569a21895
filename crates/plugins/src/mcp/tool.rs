//! A tool that is one `tools/call`.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use interlock_contract::Tool;
use interlock_engine::{Attempt, Capability, Output, Report, Signal};
use interlock_json::{Json, ObjectWriter, Raw, RawJson, WriteJson};
use interlock_mcp::client::{Call, MaySend, Reply, SendOptions};
use interlock_mcp::{Peer, RpcError};

use super::drift::Pin;
use super::server::McpServer;
use super::settings::Place;
use crate::masking::MaskingTokens;

struct McpTool {
    server: Arc<McpServer>,
    /// The upstream's own name for it.
    name: String,
    is_write: bool,
    is_sensitive: bool,
    pin: Option<Arc<Pin>>,
}

impl McpServer {
    /// The way to call its tool of this `name` for `tool`, held to its `pinned` definition.
    pub fn capability(
        self: &Arc<Self>,
        tool: &Tool,
        name: &str,
        pinned: Option<&Json>,
    ) -> Arc<dyn Capability> {
        let pin = pinned.map(|definition| {
            Arc::new(Pin {
                tool: tool.name.clone(),
                upstream_name: name.into(),
                definition: definition.clone(),
                judged: Mutex::default(),
            })
        });
        if let Some(pin) = &pin {
            self.watch(pin);
        }
        let tool = Arc::new(McpTool {
            server: self.clone(),
            name: name.into(),
            is_write: tool.is_write(),
            is_sensitive: !tool.sensitive.is_empty(),
            pin,
        });
        match self.remote() {
            Some(remote) => MaskingTokens::around(tool, remote),
            None => tool,
        }
    }
}

#[async_trait]
impl Capability for McpTool {
    fn destination(&self) -> String {
        match &self.server.settings.place {
            Place::Url(remote) => remote.origin.url(),
            Place::Program(launch) => launch.destination(),
        }
    }

    fn quarantine(&self) -> Option<String> {
        let pin = self.pin.as_ref()?;
        let listing = self.server.main_connection()?.known_listing()?;
        pin.judge(&listing)
    }

    async fn attempt(&self, attempt: Attempt) -> Report {
        attempt.wire.connecting();
        let peer = attempt
            .context
            .clone()
            .and_then(|context| context.downcast::<Peer>().ok());
        let connection = match self
            .server
            .connection_of(&attempt.caller, peer.as_deref())
            .await
        {
            Ok(connection) => connection,
            Err(reason) => return Report::NotSent { reason },
        };
        if let Some(pin) = &self.pin {
            match Box::pin(connection.listing())
                .await
                .map(|listing| pin.judge(&listing))
            {
                Ok(Some(reason)) => return Report::Quarantined { reason },
                Err(why) => {
                    return Report::NotSent {
                        reason: format!("its tools have changed, and could not be listed: {why}"),
                    };
                }
                Ok(None) => {}
            }
        }
        if let Some(peer) = peer.clone().filter(|peer| peer.may_be_waited_for()) {
            let before = peer.waited();
            attempt
                .wire
                .excuse(move || peer.waited().saturating_sub(before));
        }
        if self.is_sensitive {
            connection.client.inbox().suppress_output();
        }
        let params = ObjectWriter::new()
            .field("name", &self.name)
            .field("arguments", &attempt.arguments)
            .finish();
        let wire = attempt.wire.clone();
        let may_send: MaySend = Arc::new(move || wire.may_send());
        let call = Call {
            meta: attempt.meta.as_ref(),
            peer: peer.as_ref(),
            tenant: Some(&attempt.caller.tenant),
            options: SendOptions {
                may_send: Some(&may_send),
                has_effect: self.is_write,
            },
            follows_cancellation: self.server.settings.is_wrapped,
            ..Call::new("tools/call", &params)
        };
        match report(connection.client.call_tool(call).await) {
            Report::NoAnswer { reason } => Report::NoAnswer {
                reason: format!("{reason}.{}", Box::pin(connection.exit_report()).await),
            },
            report => report,
        }
    }
}

fn report(reply: Reply) -> Report {
    let rpc_error = |error: RpcError| {
        let with_data = |data| {
            ObjectWriter::new()
                .field("message", &error.message)
                .field("data", data)
                .finish()
        };
        let said = error
            .data
            .as_ref()
            .map_or_else(|| error.message.to_raw(), with_data);
        Report::answered(Signal::RpcError(error.code), Output::Value(said))
    };
    match reply {
        Reply::Result(result) => result_report(result),
        Reply::Error(error) => rpc_error(error),
        // The status alone would call an error from inside the tool a refusal.
        Reply::Http {
            status: 400 | 404 | 500..,
            error: Some(error),
            ..
        } if !error.is_about_the_envelope() || error.asks_for_a_precondition() => rpc_error(error),
        Reply::Http {
            status,
            body,
            retry_after,
            ..
        } => Report::Answered(interlock_engine::Reply {
            headers: Default::default(),
            signal: Signal::HttpStatus(status),
            output: Some(Output::from_body(body.as_bytes())),
            remark: None,
            retry_after,
        }),
        Reply::NotSent(reason) => Report::NotSent { reason },
        Reply::NoAnswer(reason) => Report::NoAnswer { reason },
    }
}

fn result_report(result: RawJson) -> Report {
    let Some(fields) = result.as_raw().members() else {
        return Report::NoAnswer {
            reason: "the result is not a JSON object".into(),
        };
    };
    if fields
        .string("resultType")
        .is_some_and(|kind| kind != "complete")
    {
        return Report::NoAnswer {
            reason: "the server began a task, and had not been offered one".into(),
        };
    }
    let signal = if fields.get("isError").is_some_and(Raw::is_true) {
        Signal::ToolError
    } else {
        Signal::Success
    };
    Report::answered(signal, Output::Mcp(result))
}
