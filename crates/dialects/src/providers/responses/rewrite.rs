//! A response without its calls.

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use super::items::{NOTICE_ID, call_kind, open_calls};
use super::state::Responses;
use crate::frames::Event;
use crate::problem::{Problem, Withheld};
use crate::providers::dialect::Verdicts;
use crate::providers::events::{CallPlaces, each_event, is_plain_word, made};
use crate::providers::members::is_error;
use crate::seen::Seen;

pub(super) fn whole(body: &Members, verdicts: &Verdicts) -> RawJson {
    let ended = verdicts
        .values()
        .next()
        .map(|withheld| ended(body, &body.list("output"), withheld).1);
    ended.unwrap_or_default()
}

pub(super) fn events(
    stream: &Responses,
    held: Vec<Event>,
    seen: &Seen,
    verdicts: &Verdicts,
) -> Vec<Event> {
    let Some(withheld) = verdicts.values().next() else {
        return Vec::new();
    };
    let calls = CallPlaces::of(seen);
    let renumbered = |index| calls.renumbered(index);
    let (mut events, mut errors, mut last) = (Vec::new(), Vec::new(), None);
    let mut add = |kind: &str, fields: ObjectWriter| {
        let number = stream.next_number.saturating_add(events.len() as u64);
        events.push(made(kind, fields.field("sequence_number", number)));
    };
    each_event(held, |original, event| {
        let Some(event) = event else { return };
        let kind = event
            .string("type")
            .or_else(|| original.name())
            .unwrap_or_default();
        let rest = event.without(&["type", "sequence_number", "output_index", "response"]);
        let is_of_call = kind.contains("function_call")
            || kind.contains("custom_tool_call")
            || (event.count("output_index").is_none()
                && call_kind(&event.object("item")).is_some());
        match (
            kind.strip_prefix("response."),
            event.count("output_index"),
            event.given("response"),
        ) {
            _ if kind == "error" || is_error(&event) => errors.push(original.clone()),
            (_, index, _)
                if is_of_call || !is_plain_word(&kind) || index.is_some_and(|at| calls.has(at)) => {
            }
            (Some("completed" | "incomplete" | "failed" | "cancelled"), _, response) => {
                last = response.map(|response| response.to_raw());
            }
            (_, _, Some(_)) => {
                let response = event
                    .object("response")
                    .without(&["output"])
                    .field("output", Vec::<bool>::new());
                add(&kind, rest.field("response", response));
            }
            (_, index, None) => add(&kind, rest.optional("output_index", index.map(renumbered))),
        }
    });
    let response = last
        .as_ref()
        .or(stream.response.as_ref())
        .and_then(|response| response.as_raw().members());
    let response = response.unwrap_or_default();
    let (id, notice) = (message_id(&response), withheld.notice());
    let item = || ObjectWriter::new().field("output_index", renumbered(stream.length));
    let part = || item().field("item_id", &id).field("content_index", 0);
    let text = |name| {
        part()
            .field(name, &notice)
            .field("logprobs", Vec::<bool>::new())
    };
    add(
        "response.output_item.added",
        item().field("item", message(&id, None)),
    );
    add(
        "response.content_part.added",
        part().field("part", text_part("")),
    );
    add("response.output_text.delta", text("delta"));
    add("response.output_text.done", text("text"));
    add(
        "response.content_part.done",
        part().field("part", text_part(&notice)),
    );
    add(
        "response.output_item.done",
        item().field("item", message(&id, Some(&notice))),
    );
    if !seen.has_failed {
        let stated = Some(response.list("output")).filter(|output| !output.is_empty());
        let output = stated.unwrap_or_else(|| stream.items.values().map(RawJson::as_raw).collect());
        let (status, response) = ended(&response, &output, withheld);
        add(
            &format!("response.{status}"),
            ObjectWriter::new().field("response", response),
        );
    }
    events.into_iter().chain(errors).collect()
}

/// Its status, and the reason if that is `incomplete`. What the provider says of a stop stays.
fn ending(response: &Members, withheld: &Withheld) -> (&'static str, Option<RawJson>) {
    let stated = response.string("status").unwrap_or_default();
    let has_stopped = matches!(withheld.problem, Problem::Stop(_));
    let own = ["failed", "cancelled", "in_progress", "queued"]
        .into_iter()
        .find(|status| *status == stated && (has_stopped || *status == "failed"));
    if let Some(status) = own {
        return (status, None);
    }
    if !withheld.problem.is_cut() {
        return ("completed", None);
    }
    let details = match response.given("incomplete_details") {
        Some(details) => details.to_raw(),
        None => ObjectWriter::new()
            .field("reason", "max_output_tokens")
            .finish(),
    };
    ("incomplete", Some(details))
}

/// The response with the notice in place of its calls, and its status.
fn ended(response: &Members, output: &[Raw], withheld: &Withheld) -> (&'static str, RawJson) {
    let (status, details) = ending(response, withheld);
    let (raws, items): (Vec<&Raw>, Vec<Members>) = output
        .iter()
        .filter_map(|raw| Some((raw, raw.members()?)))
        .unzip();
    let others = raws
        .iter()
        .zip(open_calls(&items))
        .filter(|(_, call)| call.is_none());
    let notice = message(&message_id(response), Some(&withheld.notice()));
    let response = response
        .without(&["output", "status", "incomplete_details"])
        .field("status", status)
        .field("incomplete_details", details)
        .field(
            "output",
            others
                .map(|(raw, _)| raw.to_raw())
                .chain([notice])
                .collect::<Vec<_>>(),
        );
    (status, response.finish())
}

/// Ids must differ within a conversation, and are at most 64 long.
fn message_id(response: &Members) -> String {
    let id = response.string("id").unwrap_or_default();
    let end = id
        .chars()
        .filter(char::is_ascii_alphanumeric)
        .rev()
        .take(40);
    format!("{NOTICE_ID}{}", end.collect::<String>())
}

fn message(id: &str, text: Option<&str>) -> RawJson {
    ObjectWriter::new()
        .field("id", id)
        .field("type", "message")
        .field("role", "assistant")
        .field(
            "status",
            if text.is_some() {
                "completed"
            } else {
                "in_progress"
            },
        )
        .field(
            "content",
            text.into_iter().map(text_part).collect::<Vec<_>>(),
        )
        .finish()
}

fn text_part(text: &str) -> ObjectWriter {
    ObjectWriter::new()
        .field("type", "output_text")
        .field("text", text)
        .field("annotations", Vec::<bool>::new())
}
