//! `/v1/agents/{agent}/calls`.

use axum::extract::{Request, State};
use interlock_contract::Digest;
use interlock_engine::{ArgumentText, CallRequest, RequestKey};
use interlock_json::Raw;
use serde::Deserialize;

use super::Fields;
use crate::caller::label;
use crate::rejection::{Handled, InPath, InQuery, json};
use crate::{Doors, body};

/// Refuses a query, in which a field of the body would be lost.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoOptions {}

pub(crate) async fn make(
    State(doors): State<Doors>,
    InPath(agent): InPath<String>,
    _: InQuery<NoOptions>,
    request: Request,
) -> Handled {
    let (head, body) = request.into_parts();
    let caller = doors.caller(agent, &head.headers)?;
    let key = label(&head.headers, "Idempotency-Key")?;
    let body = body::text(body, doors.max_message_bytes()).await?;
    let fields = Fields::parse(&body, &["tool", "arguments", "stop_reason"])?;
    let request = CallRequest {
        arguments: argument_text(fields.0.get("arguments")),
        stop_reason: fields.string("stop_reason")?,
        request_key: key.map(|key| RequestKey { key: key.into(), content: content_of(&body) }),
        ..CallRequest::new(caller, fields.required_string("tool")?, "")
    };
    Ok(json(doors.engine().call(request).await.to_json()))
}

/// A string is the model's own text. Anything else is judged as the JSON that it is.
fn argument_text(arguments: Option<Raw<'_>>) -> ArgumentText {
    match arguments {
        Some(text) if text.is_string() => {
            text.string().map_or(ArgumentText::Unreadable("the text holds a lone surrogate"), |text| {
                ArgumentText::Text(text.into())
            })
        }
        other => ArgumentText::Text(other.map(Raw::text).unwrap_or_default().into()),
    }
}

/// A client may write the same request differently when it retries.
fn content_of(body: &str) -> Digest {
    let canonical = interlock_json::parse(body, interlock_json::MAX_DEPTH).map(|value| value.canonical());
    Digest::of(&[canonical.as_deref().unwrap_or(body)])
}
