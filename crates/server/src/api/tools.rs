//! `/v1/agents/{agent}/tools`.

use axum::extract::State;
use http::HeaderMap;
use interlock_dialects::Format;
use interlock_json::ObjectWriter;
use serde::Deserialize;

use super::exports::Exports;
use crate::Doors;
use crate::rejection::{Handled, InPath, InQuery, Rejection, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Options {
    format: Option<String>,
    #[serde(default, deserialize_with = "super::flag")]
    strict: bool,
}

pub(crate) async fn list(
    State(doors): State<Doors>,
    InPath(agent): InPath<String>,
    InQuery(options): InQuery<Options>,
    headers: HeaderMap,
) -> Handled {
    let (caller, generation) = (doors.caller(agent, &headers)?, doors.engine().generation());
    let list = match options.format.as_deref().filter(|name| *name != "mcp") {
        None if options.strict => {
            return Err(Rejection::bad_request("MCP has no strict mode. Name a provider's format."));
        }
        None => ObjectWriter::new().field("tools", generation.mcp_tools(&caller.agent)).finish(),
        Some(name) => {
            let format = Format::from_name(name).ok_or_else(|| super::no_such_format("mcp, "))?;
            Exports::of(&generation)
                .list(&generation, &caller.agent, format, options.strict)
                .unwrap_or_default()
        }
    };
    Ok(json(list))
}
