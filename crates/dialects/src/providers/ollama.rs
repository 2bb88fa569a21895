//! Ollama's own chat. It streams a JSON object a line, and a whole reply is like the last of those.

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use super::dialect::{Dialect, Handling, Verdicts};
use super::events::each_event;
use super::members::{is_error, object, objects};
use crate::call::{ToolCall, text};
use crate::frames::Event;
use crate::problem::Withheld;
use crate::seen::Seen;

const STOPS: [&str; 2] = ["length", "stop"];

#[derive(Default)]
pub(super) struct Ollama {
    model: Option<RawJson>,
    has_text: bool,
}

impl Dialect for Ollama {
    fn read_whole(&mut self, body: &Members, seen: &mut Seen) {
        seen.has_unreadable |= self.read_event("", body, seen).is_none();
    }

    fn read_event(&mut self, _: &str, line: &Members, seen: &mut Seen) -> Option<Handling> {
        if self.model.is_none() {
            self.model = line.given("model").map(|model| model.to_raw());
        }
        seen.usage.count(line.count("eval_count"));
        let message = object(line.get("message"))?;
        self.has_text |= text(&message, "content").is_some();
        for entry in objects(message.get("tool_calls"))? {
            let call = ToolCall::of(&object(entry.get("function"))?, "id", "arguments");
            seen.choice(0).add(call, None);
        }
        if !is_done(line) {
            return Some(Handling::InOrder);
        }
        seen.choice(0).end_with(text(line, "done_reason"));
        Some(Handling::Last)
    }

    fn whole_without_calls(&self, body: &Members, verdicts: &Verdicts) -> RawJson {
        let mut last = verdicts.values().map(|withheld| self.last(body, withheld));
        last.next_back().unwrap_or_default()
    }

    fn events_without_calls(
        &self,
        held: Vec<Event>,
        seen: &Seen,
        verdicts: &Verdicts,
    ) -> Vec<Event> {
        let mut lines = Vec::new();
        let mut has_last = false;
        each_event(held, |_, line| {
            let Some(line) = line else { return };
            let message = line.object("message");
            if is_error(&line) {
                lines.push(line.without(&["message"]).finish());
            } else if is_done(&line) {
                has_last = true;
                lines.push(self.whole_without_calls(&line, verdicts));
            } else if text(&message, "content")
                .or(text(&message, "thinking"))
                .is_some()
            {
                let message = message.without(&["tool_calls"]);
                lines.push(
                    line.without(&["message"])
                        .field("message", message)
                        .finish(),
                );
            }
        });
        if !has_last && !seen.has_failed {
            lines.push(self.whole_without_calls(&Members::default(), verdicts));
        }
        let made = |line| Event::made(None, line);
        lines.into_iter().map(made).collect()
    }
}

impl Ollama {
    fn last(&self, line: &Members, withheld: &Withheld) -> RawJson {
        let message = line.object("message");
        let said = message.string("content").unwrap_or_default();
        let gap = if self.has_text { "\n\n" } else { "" };
        let message = message
            .without(&["role", "content", "tool_calls"])
            .field("role", "assistant")
            .field("content", format!("{said}{gap}{}", withheld.notice()));
        let own = ["model", "message", "done", "done_reason"];
        ObjectWriter::new()
            .optional("model", self.model.as_ref())
            .field("message", message)
            .field("done", true)
            .field("done_reason", withheld.stop(STOPS))
            .fields(line.iter().filter(|(name, _)| !own.contains(name)))
            .finish()
    }
}

fn is_done(line: &Members) -> bool {
    line.get("done").is_some_and(Raw::is_true)
}
