//! The HTTP API, for programs that run the agent's loop themselves.

pub(crate) mod calls;
mod exports;
pub(crate) mod probes;
pub(crate) mod runs;
pub(crate) mod tools;
pub(crate) mod turns;

use interlock_contract::Digest;
use interlock_dialects::Format;
use serde::{Deserialize, Deserializer};

use crate::rejection::Rejection;

/// Clients write a query's booleans in their own language.
fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    match String::deserialize(deserializer)?.to_ascii_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => Err(serde::de::Error::custom("write true or false")),
    }
}

fn no_such_format(others: &str) -> Rejection {
    Rejection::bad_request(format!(
        "format must be one of: {others}{}.",
        Format::ALL.map(Format::name).join(", ")
    ))
}

/// Names a request's body. A client may write the same JSON differently when it retries.
fn content_of(body: &str) -> Digest {
    let canonical = interlock_json::parse(body, interlock_json::MAX_DEPTH).map(|value| value.canonical());
    Digest::of(&[canonical.as_deref().unwrap_or(body)])
}
