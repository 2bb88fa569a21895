//! `/v1/agents/{agent}/tools`.

use axum::extract::State;
use interlock_dialects::{Export, Format};
use interlock_json::{ObjectWriter, WriteJson};
use serde::Deserialize;

use crate::caller::Authenticated;
use crate::doors::Doors;
use crate::rejection::{Handled, InQuery, Rejection, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Options {
    format: Option<String>,
    #[serde(default, deserialize_with = "super::flag")]
    strict: bool,
    q: Option<String>,
    limit: Option<usize>,
}

pub(crate) async fn list(
    State(doors): State<Doors>,
    Authenticated(caller): Authenticated,
    InQuery(options): InQuery<Options>,
) -> Handled {
    let current = doors.current();
    let generation = &current.generation;
    let format = options.format.as_deref().filter(|name| *name != "mcp");
    let format = format
        .map(|name| Format::from_name(name).ok_or_else(|| super::no_such_format("mcp, ")))
        .transpose()?;
    let found = options.q.as_ref().map(|query| {
        let found = generation.search(&caller.agent, query, options.limit.unwrap_or(5));
        found
            .iter()
            .map(|tool| tool.mcp_definition())
            .collect::<Vec<_>>()
            .to_raw()
    });
    Ok(json(match (format, found) {
        (_, None) if options.limit.is_some() => {
            return Err(Rejection::bad_request("limit goes with a query, in q."));
        }
        (None, _) if options.strict => {
            return Err(Rejection::bad_request(
                "MCP has no strict mode. Name a provider's format.",
            ));
        }
        (None, found) => ObjectWriter::new()
            .field(
                "tools",
                found
                    .as_ref()
                    .or_else(|| generation.mcp_tools(&caller.agent)),
            )
            .finish(),
        (Some(format), Some(found)) => {
            Export::new(found.as_raw(), format, options.strict).to_json()
        }
        (Some(format), None) => current
            .parts
            .exports
            .list(generation, &caller.agent, format, options.strict)
            .unwrap_or_default(),
    }))
}
