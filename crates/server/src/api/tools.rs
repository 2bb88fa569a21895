//! `/v1/agents/{agent}/tools`.

use axum::extract::State;
use http::HeaderMap;
use interlock_json::ObjectWriter;
use serde::Deserialize;

use crate::Doors;
use crate::rejection::{Handled, InPath, InQuery, Rejection, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Options {
    format: Option<String>,
}

pub(crate) async fn list(
    State(doors): State<Doors>,
    InPath(agent): InPath<String>,
    InQuery(options): InQuery<Options>,
    headers: HeaderMap,
) -> Handled {
    let caller = doors.caller(agent, &headers)?;
    if options.format.is_some_and(|format| format != "mcp") {
        return Err(Rejection::bad_request("The only format is mcp."));
    }
    Ok(json(
        ObjectWriter::new().field("tools", doors.engine().generation().mcp_tools(&caller.agent)).finish(),
    ))
}
