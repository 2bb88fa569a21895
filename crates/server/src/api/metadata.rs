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
    let asked = format!(
        "{}{}",
        access.base_url(&head),
        head.uri.path().trim_start_matches(METADATA_PATH)
    );
    // A provider that honours the client's `resource` makes that the token's audience.
    let is_within_audience =
        format!("{asked}/").starts_with(&format!("{}/", jwt.audience.trim_end_matches('/')));
    let metadata = ObjectWriter::new()
        .field(
            "resource",
            if is_within_audience {
                &jwt.audience
            } else {
                &asked
            },
        )
        .field("authorization_servers", vec![&jwt.issuer])
        .field("bearer_methods_supported", vec!["header"])
        .field("resource_name", "Interlock");
    Ok(json(metadata.finish()))
}
