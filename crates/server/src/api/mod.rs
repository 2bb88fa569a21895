//! The HTTP API, for programs that run the agent's loop themselves.

pub(crate) mod calls;
pub(crate) mod metadata;
pub(crate) mod metrics;
mod outcome;
pub(crate) mod probes;
pub(crate) mod runs;
pub(crate) mod tools;
pub(crate) mod turns;

use axum::extract::State;
use http::HeaderMap;
use interlock_contract::{Digest, built_in_document};
use interlock_dialects::Format;
use interlock_json::WriteJson;
use serde::{Deserialize, Deserializer};

use crate::auth::bearer;
use crate::doors::Doors;
use crate::rejection::{Handled, Rejection, json};

/// `/v1/openapi.json`.
pub(crate) async fn openapi(State(doors): State<Doors>, headers: HeaderMap) -> Handled {
    let current = doors.current();
    let access = &current.parts.access;
    if access.is_on {
        doors
            .identify(
                access,
                bearer(&headers),
                "any of the gateway's credentials, as Authorization: Bearer KEY",
            )
            .await?;
    }
    let text = include_str!("openapi.yaml").replace("VERSION", env!("CARGO_PKG_VERSION"));
    Ok(json(built_in_document(&text).to_raw()))
}

/// Clients write a query's booleans in their own language.
pub(crate) fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match String::deserialize(deserializer)?
        .to_ascii_lowercase()
        .as_str()
    {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(serde::de::Error::custom("write true or false")),
    }
}

fn yes() -> bool {
    true
}

fn no_such_format(others: &str) -> Rejection {
    Rejection::bad_request(format!(
        "format must be one of: {others}{}.",
        Format::ALL.map(Format::name).join(", ")
    ))
}

/// Names a request's body. A client may write the same JSON differently when it retries.
fn content_of(body: &str) -> Digest {
    let canonical =
        interlock_json::parse(body, interlock_json::MAX_DEPTH).map(|value| value.canonical());
    Digest::of(&[canonical.as_deref().unwrap_or(body)])
}
