//! OpenAI Chat Completions, and the many servers that speak it in their own way.

mod chunk;
mod fragments;
mod rewrite;
mod state;

pub(super) use self::state::Chat;

use interlock_json::{Members, RawJson};

use self::chunk::{TEXTS, delta, envelope, index, is_non_empty};
use super::dialect::{Dialect, Handling, Verdicts};
use super::members::{object, objects};
use crate::call::{Kind, text};
use crate::format::Format;
use crate::frames::Event;
use crate::seen::{Choice, Seen};

impl Dialect for Chat {
    fn read_whole(&mut self, body: &Members, seen: &mut Seen) {
        seen.has_unreadable |= read_whole(body, seen).is_none();
    }

    fn read_event(&mut self, _: &str, chunk: &Members, seen: &mut Seen) -> Option<Handling> {
        count_tokens(chunk, seen);
        let choices = objects(chunk.get("choices"))?;
        // Azure's first chunk has no choices, and an empty id.
        if self.envelope.is_none() && !choices.is_empty() {
            self.envelope = Some(envelope(chunk).finish());
        }
        let (mut has_calls, mut has_text, mut is_closing) = (false, false, false);
        for entry in &choices {
            let (delta, choice) = (delta(entry)?, seen.choice(index(entry)));
            is_closing |= choice.has_ended;
            has_calls |= read_calls(&delta, choice, fragments::place)?;
            has_text |= TEXTS.iter().any(|name| is_non_empty(&delta, name));
            choice.end_with(text(entry, "finish_reason"), Format::OpenAiChat);
            is_closing |= choice.has_ended;
        }
        let handling = match &choices[..] {
            _ if !seen.has_calls() => Handling::Free,
            _ if is_closing || !has_text => return Some(Handling::InOrder),
            _ if !has_calls => Handling::Free,
            [only] => rewrite::split(chunk, only),
            _ => return Some(Handling::InOrder),
        };
        for entry in &choices {
            let delta = delta(entry)?;
            self.have_role
                .extend(is_non_empty(&delta, "role").then(|| index(entry)));
            self.have_text
                .extend(is_non_empty(&delta, "content").then(|| index(entry)));
        }
        Some(handling)
    }

    fn whole_without_calls(&self, body: &Members, verdicts: &Verdicts) -> RawJson {
        rewrite::whole(body, verdicts)
    }

    fn events_without_calls(
        &self,
        held: Vec<Event>,
        seen: &Seen,
        verdicts: &Verdicts,
    ) -> Vec<Event> {
        rewrite::events(self, held, seen, verdicts)
    }
}

fn read_whole(body: &Members, seen: &mut Seen) -> Option<()> {
    count_tokens(body, seen);
    for (position, entry) in objects(body.get("choices"))?.iter().enumerate() {
        let choice = seen.choice(position as u64);
        choice.end_with(text(entry, "finish_reason"), Format::OpenAiChat);
        let has_ended = choice.has_ended;
        read_calls(&object(entry.get("message"))?, choice, |_, _, _| None)?;
        choice.has_ended = has_ended;
    }
    Some(())
}

/// Says whether there were any. `place` finds the earlier call that an entry goes on with.
fn read_calls(
    message: &Members,
    choice: &mut Choice,
    place: fn(&Choice, &Members, &Members) -> Option<usize>,
) -> Option<bool> {
    let mut pieces = Vec::new();
    for entry in objects(message.get("tool_calls"))? {
        let is_custom = entry.given("custom").is_some();
        let body = object(entry.get(if is_custom { "custom" } else { "function" }))?;
        pieces.push((
            entry,
            body,
            if is_custom {
                Kind::Custom
            } else {
                Kind::Function
            },
        ));
    }
    // Some servers repeat a call in the deprecated field.
    let old = object(message.get("function_call"))?;
    if pieces.is_empty()
        && ["name", "arguments"]
            .iter()
            .any(|name| is_non_empty(&old, name))
    {
        pieces.push((Members::default(), old, Kind::OldFunction));
    }
    for (entry, body, kind) in &pieces {
        let earlier = place(choice, entry, body);
        fragments::add(choice, earlier, entry, body, *kind);
        choice.has_ended &= earlier.is_some()
            && !["arguments", "input"]
                .iter()
                .any(|name| is_non_empty(body, name));
    }
    Some(!pieces.is_empty())
}

fn count_tokens(body: &Members, seen: &mut Seen) {
    seen.count_tokens(body.object("usage").count("completion_tokens"));
    // llama.cpp counts them even if no usage is asked for.
    seen.count_tokens(body.object("timings").count("predicted_n"));
}
