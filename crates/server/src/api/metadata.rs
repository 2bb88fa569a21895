//! How an MCP client learns where to get a token: RFC 9728.

use axum::extract::State;
use http::request::Parts;
use interlock_json::ObjectWriter;

use crate::auth::METADATA_PATH;
use crate::doors::Doors;
use crate::rejection::{Handled, Rejection, json};

pub(crate) async fn show(State(doors): State<Doors>, head: Parts) -> Handled {
    let current = doors.current();
    let access = &current.parts.access;
    let jwt = access.jwt.as_ref().ok_or_else(|| {
        Rejection::not_found("This gateway takes no tokens of an identity provider.")
    })?;
    let path = head.uri.path().trim_start_matches(METADATA_PATH);
    let named = path.strip_prefix("/mcp/").filter(|name| !name.is_empty());
    let agent = named.or(current.generation.catalog.only_agent());
    let metadata = ObjectWriter::new()
        .field("resource", format!("{}{path}", access.base_url(&head)))
        .field("authorization_servers", vec![&jwt.issuer])
        .optional(
            "scopes_supported",
            access.scope_of(agent).map(|scope| vec![scope]),
        )
        .field("bearer_methods_supported", vec!["header"])
        .field("resource_name", "Interlock");
    Ok(json(metadata.finish()))
}
