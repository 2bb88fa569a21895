//! `/v1/agents/{agent}/turns`: a provider's response in, and a result for each of its calls out.

use axum::extract::{Request, State};
use interlock_dialects::{Format, Turn, result_messages};
use interlock_engine::{Answer, ArgumentText, CallRequest, RequestKey};
use interlock_json::ObjectWriter;
use serde::Deserialize;

use super::content_of;
use super::outcome::outcome;
use crate::body;
use crate::caller::Authenticated;
use crate::doors::Doors;
use crate::labels::{RUN_HEADER, label, named_run};
use crate::rejection::{Handled, InQuery, Rejection, json};
use crate::telemetry::TraceContext;
use crate::vouched::Vouched;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Options {
    format: Option<String>,
    run: Option<String>,
    max_tokens: Option<u64>,
    #[serde(default, deserialize_with = "super::flag")]
    strict: bool,
}

pub(crate) async fn take(
    State(doors): State<Doors>,
    Authenticated(caller): Authenticated,
    InQuery(options): InQuery<Options>,
    request: Request,
) -> Handled {
    let (head, body) = request.into_parts();
    let current = doors.current();
    let generation = &current.generation;
    let key = label(&head.headers, "Idempotency-Key")?;
    let named = options.format.as_deref().map(Format::from_name);
    let named = named.map(|format| format.ok_or_else(|| super::no_such_format("")));
    let named = named.transpose()?;
    let run = named_run(options.run, label(&head.headers, RUN_HEADER)?)
        .map_err(Rejection::bad_request)?;
    // A stream is many times as long as the arguments in it.
    let max_reply_bytes = generation.catalog.limits.reply_bytes;
    let body = body::stream_text(body, max_reply_bytes.max(doors.max_message_bytes())).await?;

    let format = named.or_else(|| Format::of_reply(&body));
    let format = format.ok_or_else(|| super::no_such_format(""))?;

    let exports = &current.parts.exports;
    let takes_arguments = |sent: &str| {
        let name = exports.tool_name(generation, &caller.agent, sent);
        generation
            .contract(&caller.agent, name)
            .is_some_and(|tool| tool.input.requires_any())
    };
    let turn = Turn::read(format, &body, options.max_tokens, &takes_arguments).map_err(|why| {
        Rejection::bad_request(format!("Nothing was run. The body is not one turn: {why}."))
    })?;

    let key = key.map(|key| RequestKey {
        key: key.into(),
        content: content_of(&body),
        part: None,
    });
    let cut = turn.cut.as_ref().map(ToString::to_string);
    let requests = turn.calls.iter().enumerate().map(|(position, call)| {
        let mut request = CallRequest {
            arguments: call
                .arguments()
                .map_or_else(ArgumentText::Unreadable, |text| {
                    ArgumentText::Text(text.into())
                }),
            stop_reason: Some("stop".into()),
            turn_problem: turn.cut.clone(),
            run: run.clone(),
            context: Vouched::context_of(&head),
            request_key: key.clone().map(|key| RequestKey {
                part: Some(position),
                ..key
            }),
            ..CallRequest::new(caller.clone(), &call.name, "")
        };
        doors.follow_trace(&mut request, TraceContext::of_headers(&head.headers));
        exports.restore(generation, &mut request, options.strict);
        request
    });
    let answers = doors
        .engine()
        .call_in_turn(generation, requests.collect())
        .await;

    let results: Vec<_> = turn
        .calls
        .into_iter()
        .zip(answers.iter().map(outcome))
        .collect();
    let cut = if answers.is_empty() { None } else { cut };
    let reply = ObjectWriter::new()
        .field(
            "calls",
            answers.iter().map(Answer::with_result).collect::<Vec<_>>(),
        )
        .field("messages", result_messages(format, &results))
        .optional("cut", cut);
    Ok(json(reply.finish()))
}
