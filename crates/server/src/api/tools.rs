//! `/v1/agents/{agent}/tools`.

use std::borrow::Cow;

use axum::extract::State;
use http::request::Parts;
use interlock_dialects::{Export, Format};
use interlock_json::{ObjectWriter, WriteJson};
use serde::Deserialize;

use crate::caller::Authenticated;
use crate::doors::Doors;
use crate::rejection::{Handled, InQuery, Rejection, json};
use crate::vouched::Vouched;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Options {
    format: Option<String>,
    #[serde(default, deserialize_with = "super::flag")]
    strict: bool,
    q: Option<String>,
    limit: Option<usize>,
    #[serde(default, deserialize_with = "super::flag")]
    everyone: bool,
}

pub(crate) async fn list(
    State(doors): State<Doors>,
    Authenticated(caller): Authenticated,
    InQuery(options): InQuery<Options>,
    head: Parts,
) -> Handled {
    if options.everyone && Vouched::of(&head).is_none() {
        let why = "Only the program that has started a gateway can list every user's tools.";
        return Err(Rejection::bad_request(why));
    }
    let current = doors.current();
    let generation = &current.generation;
    let format = options.format.as_deref().filter(|name| *name != "mcp");
    let format = format
        .map(|name| Format::from_name(name).ok_or_else(|| super::no_such_format("mcp, ")))
        .transpose()?;
    let mut found = None;
    if let Some(query) = &options.q {
        let tools = generation
            .search(&caller, query, options.limit.unwrap_or(5))
            .await;
        found = Some(Vec::from_iter(tools.iter().map(|tool| tool.mcp_definition())).to_raw());
    }
    if options.limit.is_some() && found.is_none() {
        return Err(Rejection::bad_request("limit goes with a query, in q."));
    }
    let listed = match found {
        Some(found) => Some(Cow::Owned(found)),
        None if options.everyone => generation.mcp_tools(&caller.agent).map(Cow::Borrowed),
        None => generation.mcp_tools_for(&caller),
    };
    Ok(json(match (format, listed) {
        (None, _) if options.strict => {
            return Err(Rejection::bad_request(
                "MCP has no strict mode. Name a provider's format.",
            ));
        }
        (None, listed) => ObjectWriter::new()
            .field("tools", listed.as_deref())
            .finish(),
        (Some(format), Some(Cow::Owned(some))) => {
            Export::new(some.as_raw(), format, options.strict).to_json()
        }
        (Some(format), _) => current
            .parts
            .exports
            .list(generation, &caller.agent, format, options.strict)
            .unwrap_or_default(),
    }))
}
