//! `/v1/agents/{agent}/calls`.

use std::time::Duration;

use axum::extract::{Request, State};
use interlock_contract::parse_duration;
use interlock_engine::{ArgumentText, CallRequest, NoResult, RequestKey};
use interlock_json::Raw;
use serde::Deserialize;

use super::content_of;
use crate::body;
use crate::caller::{Authenticated, RUN_HEADER, label, named_run};
use crate::doors::Doors;
use crate::fields::Fields;
use crate::rejection::{Handled, InPath, InQuery, Rejection, json};
use crate::telemetry::TraceContext;

/// Refuses a query, in which a field of the body would be lost.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NoOptions {}

pub(crate) async fn make(
    State(doors): State<Doors>,
    Authenticated(caller): Authenticated,
    _: InQuery<NoOptions>,
    request: Request,
) -> Handled {
    let (head, body) = request.into_parts();

    let key = label(&head.headers, "Idempotency-Key")?;
    let body = body::text(body, doors.max_message_bytes()).await?;
    let fields = Fields::parse(&body, &["tool", "arguments", "run", "stop_reason"])?;
    let mut request = CallRequest {
        arguments: argument_text(fields.0.get("arguments")),
        stop_reason: fields.string("stop_reason")?,
        run: named_run(fields.string("run")?, label(&head.headers, RUN_HEADER)?)
            .map_err(Rejection::bad_request)?,
        request_key: key.map(|key| RequestKey {
            key: key.into(),
            content: content_of(&body),
            part: None,
        }),
        ..CallRequest::new(caller, fields.required_string("tool")?, "")
    };
    doors.follow_trace(&mut request, TraceContext::of_headers(&head.headers));
    let current = doors.current();
    current
        .parts
        .exports
        .restore(&current.generation, &mut request, false);
    let answer = doors.engine().call_on(&current.generation, request).await;
    Ok(json(answer.to_json()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Waiting {
    wait: Option<String>,
    offset: Option<usize>,
}

pub(crate) async fn show(
    State(doors): State<Doors>,
    Authenticated(caller): Authenticated,
    InPath((_, id)): InPath<(String, String)>,
    InQuery(query): InQuery<Waiting>,
) -> Handled {
    const LONGEST_WAIT: Duration = Duration::from_secs(60);

    let wait = query
        .wait
        .map_or(Some(Duration::ZERO), |wait| parse_duration(&wait))
        .ok_or_else(|| Rejection::bad_request("wait must be a duration such as 10s."))?;
    let answer = doors
        .engine()
        .result(&caller, &id, wait.min(LONGEST_WAIT), query.offset)
        .await;
    let missing = |why| match why {
        NoResult::NoSuchCall => Rejection::not_found("You have made no call with this id."),
        NoResult::BadOffset(why) => Rejection::bad_request(format!("offset {why}.")),
        NoResult::Store(error) => Rejection::store(error),
    };
    Ok(json(answer.map_err(missing)?.to_json()))
}

/// A string is the model's own text. Anything else is judged as the JSON that it is.
fn argument_text(arguments: Option<Raw<'_>>) -> ArgumentText {
    match arguments {
        Some(text) if text.is_string() => text.string().map_or(
            ArgumentText::Unreadable("the text holds a lone surrogate"),
            |text| ArgumentText::Text(text.into()),
        ),
        other => ArgumentText::Text(other.map(Raw::text).unwrap_or_default().into()),
    }
}
