//! `/v1/agents/{agent}/turns`: a provider's response in, and a result for each of its calls out.

use axum::extract::{Request, State};
use interlock_dialects::{Format, Image, ToolOutcome, Turn, result_messages};
use interlock_engine::{Answer, ArgumentText, CallRequest, Output, RequestKey};
use interlock_json::{Members, ObjectWriter};
use serde::Deserialize;

use super::content_of;
use crate::body;
use crate::caller::{Authenticated, RUN_HEADER, label, named_run};
use crate::doors::Doors;
use crate::rejection::{Handled, InQuery, Rejection, json};
use crate::telemetry::TraceContext;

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
    let format = options
        .format
        .as_deref()
        .and_then(Format::from_name)
        .ok_or_else(|| super::no_such_format(""))?;
    let run = named_run(options.run, label(&head.headers, RUN_HEADER)?)
        .map_err(Rejection::bad_request)?;
    // A stream is many times as long as the arguments in it.
    let max_reply_bytes = generation.catalog.limits.reply_bytes;
    let body = body::stream_text(body, max_reply_bytes.max(doors.max_message_bytes())).await?;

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

fn outcome(answer: &Answer) -> ToolOutcome {
    let mut lines = Vec::new();
    let mut images = Vec::new();
    match (&answer.error, &answer.output) {
        (Some(error), _) => lines.push(format!("{}: {}", error.code, error.message)),
        (None, Some(output)) => {
            lines.push(text_of(output));
            for block in output
                .blocks()
                .into_iter()
                .filter_map(|block| block.members())
            {
                match image(&block) {
                    Some(image) => images.push(image),
                    None => lines.extend(in_words(&block)),
                }
            }
        }
        (None, None) => {}
    }
    lines.retain(|line| !line.is_empty());
    if lines.is_empty() {
        lines.push("Done.".into());
    }
    lines.extend(answer.notes());
    ToolOutcome {
        text: lines.join("\n"),
        images,
        is_error: answer.error.is_some(),
    }
}

/// An MCP tool may give only `structuredContent`.
fn text_of(output: &Output) -> String {
    match output.text() {
        text if text.is_empty() && !output.result().as_raw().is_string() => {
            output.result().into_string()
        }
        text => text.into(),
    }
}

fn image(block: &Members) -> Option<Image> {
    let is_common = |kind: &str| {
        matches!(
            kind,
            "image/png" | "image/jpeg" | "image/gif" | "image/webp"
        )
    };
    let media_type = block.string("mimeType").filter(|kind| is_common(kind))?;
    Some(Image {
        media_type: media_type.into(),
        base64: block.string("data")?.into(),
    })
}

/// What a model can be told of a block that is neither text nor an image.
fn in_words(block: &Members) -> Option<String> {
    let kind = block.string("type").filter(|kind| kind != "text")?;
    let text = block.object("resource").string("text").map(String::from);
    let link = block.string("uri").map(|uri| format!("[A link: {uri}]"));
    text.or(link)
        .or_else(|| Some(format!("[A block of the type {kind} is left out.]")))
}
