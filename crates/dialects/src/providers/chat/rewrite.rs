//! A chat completion without its calls.

use interlock_json::{Members, ObjectWriter, Raw, RawJson, ServerEvent, WriteJson};

use super::chunk::{CALLS, TEXTS, delta, envelope, index, is_non_empty};
use super::state::Chat;
use crate::api::Api;
use crate::frames::Event;
use crate::outgoing::rewritten;
use crate::problem::Withheld;
use crate::providers::dialect::{Handling, Verdicts};
use crate::providers::events::{each_event, text_block};
use crate::providers::members::is_error;
use crate::seen::Seen;

const STOPS: [&str; 2] = ["length", "stop"];

/// A chunk with text and a call, as two. No field is in both, since clients join what is repeated.
pub(super) fn split(chunk: &Members, entry: &Members) -> Handling {
    let delta = delta(entry).unwrap_or_default();
    let goes_now = |name: &str| name == "role" || TEXTS.contains(&name);
    let part = |now: bool| {
        ObjectWriter::new().fields(delta.iter().filter(|(name, _)| goes_now(name) == now))
    };
    let rest = entry.without(&["delta"]).field("delta", part(false));
    Handling::Split {
        now: envelope(chunk)
            .field("choices", vec![choice(index(entry), part(true), None)])
            .finish(),
        later: chunk
            .without(&["choices"])
            .field("choices", vec![rest])
            .finish(),
    }
}

pub(super) fn whole(body: &Members, verdicts: &Verdicts) -> RawJson {
    let rewrite = |(entry, position): (Raw, u64)| {
        let (Some(entry), Some(withheld)) = (entry.members(), verdicts.get(&position)) else {
            return entry.to_raw();
        };
        let message = entry.object("message");
        let rest = message.without(&[CALLS[0], CALLS[1], "content"]);
        entry
            .without(&["message", "finish_reason"])
            .field(
                "message",
                rest.field("content", content_with(&message, withheld)),
            )
            .field("finish_reason", withheld.stop(STOPS))
            .finish()
    };
    let choices: Vec<_> = body
        .list("choices")
        .into_iter()
        .zip(0..)
        .map(rewrite)
        .collect();
    body.without(&["choices"])
        .field("choices", choices)
        .finish()
}

fn content_with(message: &Members, withheld: &Withheld) -> RawJson {
    let (parts, notice) = (message.list("content"), withheld.notice());
    if !parts.is_empty() {
        let notice = text_block(&notice);
        return parts
            .iter()
            .map(WriteJson::to_raw)
            .chain([notice])
            .collect::<Vec<_>>()
            .to_raw();
    }
    match message.string("content").filter(|text| !text.is_empty()) {
        Some(text) => format!("{text}\n\n{notice}").to_raw(),
        None => notice.to_raw(),
    }
}

pub(super) fn events(
    chat: &Chat,
    held: Vec<Event>,
    seen: &Seen,
    verdicts: &Verdicts,
) -> Vec<Event> {
    let known = chat
        .envelope
        .as_ref()
        .and_then(|envelope| envelope.as_raw().members());
    let made = |choices: Vec<RawJson>, more: &Option<RawJson>| {
        let chunk = match (
            more.as_ref().and_then(|more| more.as_raw().members()),
            &known,
        ) {
            (Some(more), _) => more.without(&[]),
            (None, Some(known)) => known.without(&[]),
            (None, None) => ObjectWriter::new()
                .field("id", "")
                .field("object", "chat.completion.chunk"),
        };
        Event::made(None, chunk.field("choices", choices).finish())
    };
    let (mut have_role, mut have_text) = (chat.have_role.clone(), chat.have_text.clone());
    let (mut events, mut tail, mut closing, mut is_done) = (Vec::new(), Vec::new(), None, false);
    each_event(held, |event, chunk| {
        is_done |= event.data().is_some_and(|data| data.starts_with("[DONE]"));
        let Some(chunk) =
            chunk.filter(|chunk| !chunk.list("choices").is_empty() || is_error(chunk))
        else {
            return tail.push(event.clone());
        };
        if is_error(&chunk) {
            let has_call = Api::OpenAiChat.may_hold_call(&event.data().unwrap_or_default());
            let alone = || Event::made(None, chunk.without(&["choices"]).finish());
            return tail.push(if has_call { alone() } else { event.clone() });
        }
        let mut keep = |raw: Raw| {
            let entry = raw.members()?;
            if !verdicts.contains_key(&index(&entry)) {
                return Some(raw.to_raw());
            }
            let delta = delta(&entry)?;
            have_role.extend(is_non_empty(&delta, "role").then(|| index(&entry)));
            have_text.extend(is_non_empty(&delta, "content").then(|| index(&entry)));
            let has_more = delta
                .iter()
                .any(|(name, _)| !CALLS.contains(&name) && is_non_empty(&delta, name));
            has_more.then(|| choice(index(&entry), delta.without(&CALLS), None))
        };
        let choices: Vec<_> = chunk
            .list("choices")
            .into_iter()
            .filter_map(&mut keep)
            .collect();
        events.extend((!choices.is_empty()).then(|| made(choices, &None)));
        // The closing chunk keeps the usage, and whatever else came with it.
        if ["usage", "timings"]
            .iter()
            .any(|name| chunk.given(name).is_some())
        {
            closing = Some(chunk.without(&["choices"]).finish());
        }
    });
    for (&index, withheld) in verdicts {
        let gap = if have_text.contains(&index) {
            "\n\n"
        } else {
            ""
        };
        let notice = ObjectWriter::new()
            .optional("role", (!have_role.contains(&index)).then_some("assistant"))
            .field("content", format!("{gap}{}", withheld.notice()));
        events.push(made(vec![choice(index, notice, None)], &None));
    }
    if !seen.has_failed {
        let end = |(&index, withheld): (&u64, &Withheld)| {
            choice(index, ObjectWriter::new(), Some(withheld.stop(STOPS)))
        };
        events.push(made(verdicts.iter().map(end).collect(), &closing));
        tail.extend((!is_done).then(|| Event::Sent(ServerEvent(b"data: [DONE]\n\n".into()))));
    }
    events.into_iter().chain(tail).collect()
}

/// Clients join a role that is repeated.
pub(super) fn without_role(event: Event) -> Event {
    let changed = rewritten(&event, |chunk| {
        let entry = chunk.list("choices").first()?.members()?;
        let delta = delta(&entry).filter(|delta| delta.get("role").is_some())?;
        let entry = entry
            .without(&["delta"])
            .field("delta", delta.without(&["role"]));
        Some(
            chunk
                .without(&["choices"])
                .field("choices", vec![entry])
                .finish(),
        )
    });
    changed.unwrap_or(event)
}

fn choice(index: u64, delta: ObjectWriter, stop: Option<&str>) -> RawJson {
    ObjectWriter::new()
        .field("index", index)
        .field("delta", delta)
        .field("finish_reason", stop)
        .finish()
}
