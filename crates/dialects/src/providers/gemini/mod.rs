//! Gemini's generateContent. A stream's chunks have the shape of a whole reply.

mod pieces;

use std::collections::{BTreeMap, BTreeSet};

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use self::pieces::Pieces;
use super::dialect::{Dialect, Handling, Verdicts};
use super::events::each_event;
use super::members::{either, is_error, object, objects};
use crate::call::{ToolCall, text};
use crate::frames::Event;
use crate::problem::Withheld;
use crate::seen::Seen;

const STOPS: [&str; 2] = ["MAX_TOKENS", "STOP"];
const ENDING: [&str; 4] = [
    "finishReason",
    "finish_reason",
    "finishMessage",
    "finish_message",
];

#[derive(Default)]
pub(super) struct Gemini {
    /// For each candidate, the call whose arguments are still arriving.
    open: BTreeMap<u64, Pieces>,
    have_text: BTreeSet<u64>,
}

impl Dialect for Gemini {
    fn read_whole(&mut self, body: &Members, seen: &mut Seen) {
        seen.has_unreadable |= self.read(body, seen).is_none();
    }

    fn read_event(&mut self, _: &str, chunk: &Members, seen: &mut Seen) -> Option<Handling> {
        let had_calls = seen.has_calls();
        self.read(chunk, seen)?;
        let is_open = seen.choices.values().all(|choice| !choice.has_ended);
        Some(
            split(chunk)
                .filter(|_| !had_calls && is_open)
                .unwrap_or(Handling::InOrder),
        )
    }

    fn whole_without_calls(&self, body: &Members, verdicts: &Verdicts) -> RawJson {
        let rewrite = |(raw, position): (Raw, u64)| {
            let candidate = raw.members().unwrap_or_default();
            let index = candidate.count("index").unwrap_or(position);
            let Some(withheld) = verdicts.get(&index) else {
                return raw.to_raw();
            };
            let parts = other_parts(&candidate)
                .into_iter()
                .chain([self.notice(index, withheld)])
                .collect();
            with_parts(&candidate, parts)
                .field("finishReason", withheld.stop(STOPS))
                .finish()
        };
        with_candidates(
            body,
            body.list("candidates")
                .into_iter()
                .zip(0..)
                .map(rewrite)
                .collect(),
        )
    }

    fn events_without_calls(
        &self,
        held: Vec<Event>,
        seen: &Seen,
        verdicts: &Verdicts,
    ) -> Vec<Event> {
        let (mut events, mut errors, mut closing) = (Vec::new(), Vec::new(), None);
        each_event(held, |original, chunk| {
            let Some(chunk) = chunk else { return };
            if is_error(&chunk) {
                let alone = || Event::made(None, chunk.without(&["candidates"]).finish());
                return errors.push(
                    chunk
                        .given("candidates")
                        .map_or_else(|| original.clone(), |_| alone()),
                );
            }
            let keep = |(raw, position): (Raw, u64)| {
                let candidate = raw.members()?;
                if !verdicts.contains_key(&candidate.count("index").unwrap_or(position)) {
                    return Some(raw.to_raw());
                }
                let parts = Some(other_parts(&candidate)).filter(|parts| !parts.is_empty())?;
                Some(with_parts(&candidate, parts).finish())
            };
            let candidates: Vec<_> = chunk
                .list("candidates")
                .into_iter()
                .zip(0..)
                .filter_map(keep)
                .collect();
            events.extend(
                (!candidates.is_empty())
                    .then(|| Event::made(None, with_candidates(&chunk, candidates))),
            );
            closing = Some(chunk.without(&["candidates"]).finish());
        });
        let end = |(&index, withheld): (&u64, &Withheld)| {
            with_parts(&Members::default(), vec![self.notice(index, withheld)])
                .field("index", index)
                .optional(
                    "finishReason",
                    (!seen.has_failed).then(|| withheld.stop(STOPS)),
                )
                .finish()
        };
        let closing = closing
            .as_ref()
            .and_then(|closing| closing.as_raw().members())
            .unwrap_or_default();
        events.push(Event::made(
            None,
            with_candidates(&closing, verdicts.iter().map(end).collect()),
        ));
        events.into_iter().chain(errors).collect()
    }
}

impl Gemini {
    fn read(&mut self, chunk: &Members, seen: &mut Seen) -> Option<()> {
        let usage = object(either(chunk, "usageMetadata", "usage_metadata"))?;
        let count = |camel, snake| {
            either(&usage, camel, snake).and_then(|count| count.text().parse::<u64>().ok())
        };
        seen.usage.count_apart(
            count("candidatesTokenCount", "candidates_token_count"),
            count("thoughtsTokenCount", "thoughts_token_count"),
        );
        let tool_results = count("toolUsePromptTokenCount", "tool_use_prompt_token_count");
        seen.usage.has_several_passes |= tool_results > Some(0);
        seen.is_recognised |= either(chunk, "promptFeedback", "prompt_feedback").is_some();
        for (candidate, position) in objects(chunk.get("candidates"))?.iter().zip(0..) {
            let mut runs_code = false;
            let index = candidate.count("index").unwrap_or(position);
            let choice = seen.choice(index);
            for part in objects(object(candidate.get("content"))?.get("parts"))? {
                runs_code |= part.get("executableCode").is_some();
                self.have_text.extend(text(&part, "text").map(|_| index));
                let Some(call) = either(&part, "functionCall", "function_call") else {
                    continue;
                };
                let call = call.members()?;
                let earlier = self
                    .open
                    .remove(&index)
                    .filter(|_| text(&call, "name").is_none());
                if earlier.is_none() {
                    choice.add(ToolCall::of(&call, "id", "args"), None);
                }
                self.open.extend(
                    earlier
                        .unwrap_or_default()
                        .add(&call, choice.calls.last_mut()?)
                        .map(|open| (index, open)),
                );
                choice.has_ended = false;
            }
            choice.end_with(either(candidate, ENDING[0], ENDING[1]).and_then(Raw::string));
            seen.usage.has_several_passes |= runs_code;
        }
        Some(())
    }

    fn notice(&self, index: u64, withheld: &Withheld) -> RawJson {
        let gap = if self.have_text.contains(&index) {
            "\n\n"
        } else {
            ""
        };
        ObjectWriter::new()
            .field("text", format!("{gap}{}", withheld.notice()))
            .finish()
    }
}

/// A chunk that has text before its first call, as two.
fn split(chunk: &Members) -> Option<Handling> {
    let [candidate] = &objects(chunk.get("candidates"))?[..] else {
        return None;
    };
    let parts = candidate.object("content").list("parts");
    let (before, rest) = parts.split_at(parts.iter().position(is_call).filter(|first| *first > 0)?);
    let owned = |parts: &[Raw]| parts.iter().map(WriteJson::to_raw).collect();
    let first =
        with_parts(&Members::default(), owned(before)).optional("index", candidate.get("index"));
    let envelope = chunk
        .iter()
        .filter(|(name, _)| matches!(*name, "responseId" | "modelVersion"));
    Some(Handling::Split {
        now: ObjectWriter::new()
            .fields(envelope)
            .field("candidates", vec![first])
            .finish(),
        later: with_candidates(chunk, vec![with_parts(candidate, owned(rest)).finish()]),
    })
}

fn is_call(part: &Raw) -> bool {
    part.members()
        .is_none_or(|part| either(&part, "functionCall", "function_call").is_some())
}

fn other_parts(candidate: &Members) -> Vec<RawJson> {
    let parts = candidate.object("content").list("parts");
    parts
        .iter()
        .filter(|part| !is_call(part))
        .map(WriteJson::to_raw)
        .collect()
}

/// The candidate with other parts, and no ending.
fn with_parts(candidate: &Members, parts: Vec<RawJson>) -> ObjectWriter {
    let content = candidate
        .object("content")
        .without(&["parts", "role"])
        .field("role", "model");
    candidate
        .without(&[&ENDING[..], &["content"]].concat())
        .field("content", content.field("parts", parts))
}

fn with_candidates(chunk: &Members, candidates: Vec<RawJson>) -> RawJson {
    chunk
        .without(&["candidates"])
        .field("candidates", candidates)
        .finish()
}
