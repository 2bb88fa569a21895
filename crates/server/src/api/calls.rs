//! `/v1/agents/{agent}/calls`.

use axum::extract::{Request, State};
use axum::response::Response;
use interlock_contract::Digest;
use interlock_engine::{
    Answer, ArgumentText, CallRequest, Caller, Generation, NoResult, RequestKey,
};
use interlock_json::{ObjectWriter, Raw};
use serde::Deserialize;

use super::content_of;
use super::outcome::outcome;
use crate::body;
use crate::caller::Authenticated;
use crate::doors::Doors;
use crate::fields::{Fields, wait_of};
use crate::labels::{RUN_HEADER, label, named_run};
use crate::rejection::{Handled, InPath, InQuery, Rejection, json};
use crate::telemetry::TraceContext;
use crate::vouched::Vouched;

const FIELDS: [&str; 6] = [
    "tool",
    "arguments",
    "run",
    "stop_reason",
    "step",
    "require_run",
];

/// Any other is refused, since a field of the body would be lost here.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Options {
    #[serde(default = "super::yes", deserialize_with = "super::flag")]
    send: bool,
    #[serde(default, deserialize_with = "super::flag")]
    text: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Waiting {
    wait: Option<String>,
    offset: Option<usize>,
    #[serde(default, deserialize_with = "super::flag")]
    text: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Confirming {
    #[serde(default, deserialize_with = "super::flag")]
    text: bool,
}

pub(crate) async fn make(
    State(doors): State<Doors>,
    Authenticated(caller): Authenticated,
    InQuery(options): InQuery<Options>,
    request: Request,
) -> Handled {
    let (head, body) = request.into_parts();

    let key = label(&head.headers, "Idempotency-Key")?;
    let body = body::text(body, doors.max_message_bytes()).await?;
    let fields = Fields::parse(&body, &FIELDS)?;
    let mut request = CallRequest {
        arguments: argument_text(fields.0.get("arguments")),
        stop_reason: fields.string("stop_reason")?,
        run: named_run(fields.string("run")?, label(&head.headers, RUN_HEADER)?)
            .map_err(Rejection::bad_request)?,
        needs_run: fields.boolean("require_run")? == Some(true),
        request_key: key.map(|key| RequestKey {
            key: key.into(),
            content: content_of(&body),
            part: None,
        }),
        context: Vouched::context_of(&head),
        ..CallRequest::new(caller, fields.required_string("tool")?, "")
    };
    doors.follow_trace(&mut request, TraceContext::of_headers(&head.headers));
    let current = doors.current();
    let generation = &current.generation;
    let exports = &current.parts.exports;
    exports.restore(generation, &mut request, false);
    if let Some(step) = fields.string("step")? {
        request.request_key = key_of_step(generation, &request, &step)?;
    }

    let engine = doors.engine();
    if options.send {
        return Ok(reply(
            &engine.call_on(generation, request).await,
            options.text,
        ));
    }
    let admitted = ObjectWriter::new()
        .field("tool", &request.tool)
        .field("status", "admitted");
    Ok(match Box::pin(engine.rehearse(generation, request)).await {
        Some(answer) => reply(&answer, options.text),
        None => json(admitted.finish()),
    })
}

pub(crate) async fn show(
    State(doors): State<Doors>,
    Authenticated(caller): Authenticated,
    InPath((_, id)): InPath<(String, String)>,
    InQuery(query): InQuery<Waiting>,
) -> Handled {
    let wait = wait_of(query.wait.as_deref())?;
    let answer = doors
        .engine()
        .result(&caller, &id, wait, query.offset)
        .await;
    let missing = |why| match why {
        NoResult::NoSuchCall => Rejection::not_found("You have made no call with this id."),
        NoResult::BadOffset(why) => Rejection::bad_request(format!("offset {why}.")),
        NoResult::Store(error) => Rejection::store(error),
    };
    Ok(reply(&answer.map_err(missing)?, query.text))
}

pub(crate) async fn withdraw(
    State(doors): State<Doors>,
    Authenticated(caller): Authenticated,
    InPath((_, id)): InPath<(String, String)>,
) -> Handled {
    Ok(json(
        doors.engine().withdraw_own(&caller, &id).await?.to_json(),
    ))
}

pub(crate) async fn confirm(
    State(doors): State<Doors>,
    Authenticated(caller): Authenticated,
    InPath((_, id)): InPath<(String, String)>,
    InQuery(options): InQuery<Confirming>,
) -> Handled {
    Ok(reply(
        &doors.engine().confirm_own(&caller, &id).await?,
        options.text,
    ))
}

fn reply(answer: &Answer, with_text: bool) -> Response {
    let text = with_text.then(|| outcome(answer).text);
    json(answer.with_result().optional("text", text).finish())
}

/// Unlike an `Idempotency-Key`, it goes by the tool and the arguments alone: a framework that runs
/// a step again may no longer know its run or its stop reason. A plain read is simply made again.
fn key_of_step(
    generation: &Generation,
    request: &CallRequest,
    step: &str,
) -> Result<Option<RequestKey>, Rejection> {
    if request.request_key.is_some() {
        return Err(Rejection::bad_request(
            "Give a step or an Idempotency-Key, and not both.",
        ));
    }
    Caller::check_label(step).map_err(|rule| Rejection::bad_request(format!("A step {rule}.")))?;
    let contract = generation.contract(&request.caller.agent, &request.tool);
    if contract.is_some_and(|tool| !tool.is_write() && !tool.can_wait()) {
        return Ok(None);
    }
    let arguments = match &request.arguments {
        ArgumentText::Text(text) => text,
        ArgumentText::Unreadable(why) => *why,
    };
    let tool = generation.catalog.name_of(&request.tool);
    Ok(Some(RequestKey {
        // No header can hold a line break.
        key: format!("step\n{step}"),
        content: Digest::of(&[tool, &content_of(arguments).to_string()]),
        part: None,
    }))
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
