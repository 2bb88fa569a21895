//! OpenAI Chat Completions, and the many servers that speak it in their own way.

mod chunk;
mod fragments;
mod renumber;
mod rewrite;
mod state;

pub(super) use self::state::Chat;

use std::borrow::Cow;

use interlock_json::{Members, RawJson};

use self::chunk::{TEXTS, delta, envelope, index, is_non_empty};
use self::fragments::Fragment;
use super::dialect::{Dialect, Handling, Verdicts};
use super::members::{object, objects};
use crate::call::text;
use crate::frames::Event;
use crate::seen::{Choice, Seen};
use crate::stop::{is_clean_stop, is_known_unclean_stop, is_policy_stop};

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
            for fragment in fragments_of(&delta)? {
                has_calls = true;
                self.add(&fragment, choice);
            }
            has_text |= TEXTS.iter().any(|name| is_non_empty(&delta, name));
            choice.end_with(stop_of(entry));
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

    fn in_standard_form(&self, held: Vec<Event>) -> Vec<Event> {
        if self.has_odd_fragments {
            renumber::events(held)
        } else {
            held
        }
    }

    fn continued_by(&self, later: Vec<Event>) -> Vec<Event> {
        if self.have_role.is_empty() {
            return later;
        }
        later.into_iter().map(rewrite::without_role).collect()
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

impl Chat {
    fn add(&mut self, fragment: &Fragment, choice: &mut Choice) {
        let earlier = fragment.place(choice);
        self.has_odd_fragments |= !fragment.is_standard(choice, earlier);
        fragment.add_to(choice, earlier);
        let adds_text = ["arguments", "input"]
            .iter()
            .any(|name| is_non_empty(&fragment.body, name));
        if earlier.is_none() || adds_text {
            choice.has_ended = false;
        }
    }
}

fn read_whole(body: &Members, seen: &mut Seen) -> Option<()> {
    count_tokens(body, seen);
    for (position, entry) in objects(body.get("choices"))?.iter().enumerate() {
        let choice = seen.choice(position as u64);
        choice.end_with(stop_of(entry));
        for call in fragments_of(&object(entry.get("message"))?)? {
            call.add_to(choice, None);
        }
    }
    Some(())
}

/// OpenRouter may call a turn clean, and give the provider's own word beside that.
fn stop_of<'a>(choice: &Members<'a>) -> Option<Cow<'a, str>> {
    let stated = text(choice, "finish_reason")?;
    let native = text(choice, "native_finish_reason");
    let overruled = native.filter(|native| is_clean_stop(&stated) && is_known_unclean_stop(native));
    match overruled {
        Some(native) if is_policy_stop(&native) => Some("content_filter".into()),
        Some(_) => Some("length".into()),
        None => Some(stated),
    }
}

fn fragments_of<'a>(message: &Members<'a>) -> Option<Vec<Fragment<'a>>> {
    let entries = objects(message.get("tool_calls"))?.into_iter();
    let mut fragments = entries.map(Fragment::of).collect::<Option<Vec<_>>>()?;
    // Some servers repeat a call in the deprecated field.
    let old = object(message.get("function_call"))?;
    if fragments.is_empty() && (is_non_empty(&old, "name") || is_non_empty(&old, "arguments")) {
        fragments.push(Fragment::of_old_function(old));
    }
    Some(fragments)
}

fn count_tokens(body: &Members, seen: &mut Seen) {
    let usage = body.object("usage");
    seen.usage.count(usage.count("completion_tokens"));
    // SGLang has it beside the total.
    let details = usage.object("completion_tokens_details");
    let reasoning = details
        .count("reasoning_tokens")
        .or(usage.count("reasoning_tokens"));
    seen.usage.count_reasoning(reasoning);
    // llama.cpp counts them even if no usage is asked for.
    seen.usage
        .count(body.object("timings").count("predicted_n"));
}
