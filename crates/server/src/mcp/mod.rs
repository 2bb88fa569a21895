//! The MCP door: one agent's tools, on stdio or streamable HTTP.

mod result;
mod tools;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::IntoResponse;
use http::StatusCode;
use interlock_engine::Caller;
use interlock_mcp::headers::SESSION_ID;
use interlock_mcp::server::Exchange;

use self::tools::AgentTools;
use crate::caller::{RUN_HEADER, label};
use crate::rejection::{Handled, InPath, Rejection, json};
use crate::{Doors, body};

/// Serves one caller on this process's stdin and stdout. See [`interlock_mcp::server::serve_stdio`].
pub async fn serve_stdio(
    doors: Doors,
    caller: Caller,
    stop: impl Future<Output = ()>,
    input_ended: impl FnOnce(),
) {
    let max_bytes = doors.max_message_bytes();
    let streams = (tokio::io::stdin(), tokio::io::stdout());
    interlock_mcp::server::serve_stdio(
        Arc::new(AgentTools { session: Some(doors.engine().new_secret()), run_header: None, doors, caller }),
        streams,
        max_bytes,
        stop,
        input_ended,
    )
    .await;
}

pub(crate) async fn post_to_only_agent(State(doors): State<Doors>, request: Request) -> Handled {
    let generation = doors.engine().generation();
    let several = || {
        Rejection::not_found(format!(
            "Use /mcp/AGENT: the catalog has the agents {}.",
            generation.catalog.agent_names()
        ))
    };
    let agent = generation.catalog.only_agent().ok_or_else(several)?;
    post(State(doors), InPath(agent.into()), request).await
}

/// A session is only a name that scopes a client's request ids, so it outlives a restart.
pub(crate) async fn post(
    State(doors): State<Doors>,
    InPath(agent): InPath<String>,
    request: Request,
) -> Handled {
    let (head, body) = request.into_parts();
    let caller = doors.caller(agent, &head.headers)?;
    let scope = label(&head.headers, "Mcp-Session-Id")?
        .map(|session| format!("{}\n{}\n{session}", caller.tenant, caller.subject));
    let text = body::text(body, doors.max_message_bytes()).await?;

    let run_header = label(&head.headers, RUN_HEADER)?.map(String::from);
    let tools = AgentTools { doors: doors.clone(), caller, session: scope.clone(), run_header };
    let exchange =
        Exchange::begin(&tools, &text, scope.as_deref().map(|scope| (&doors.0.in_flight, scope))).await;
    let Some(answer) = exchange.answer(&tools, &text, Some(&head.headers)).await else {
        return Ok(StatusCode::ACCEPTED.into_response());
    };
    let mut response = json(answer.text);
    *response.status_mut() = StatusCode::from_u16(answer.status).unwrap_or(StatusCode::BAD_REQUEST);
    if answer.initialized {
        response
            .headers_mut()
            .insert(SESSION_ID, interlock_mcp::headers::encode(&doors.engine().new_secret()));
    }
    Ok(response)
}
