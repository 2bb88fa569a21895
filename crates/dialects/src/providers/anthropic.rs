//! Anthropic Messages. A cut call gets its `content_block_stop` too, so only the message's end counts.

use std::collections::BTreeSet;

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use super::dialect::{Dialect, Handling, Verdicts};
use super::events::{each_event, is_plain_word, made};
use super::members::{is_error, is_kind, object, objects};
use crate::call::{ToolCall, text};
use crate::format::Format;
use crate::frames::Event;
use crate::seen::Seen;

const STOPS: [&str; 2] = ["max_tokens", "end_turn"];

#[derive(Default)]
pub(super) struct Anthropic {
    /// One more than the highest index of a block.
    blocks: u64,
    /// The newest block, unless it has stopped.
    open: Option<u64>,
    /// Whether that one has an `input`, as those of the provider's own tools do too.
    takes_input: bool,
}

impl Dialect for Anthropic {
    fn read_whole(&mut self, body: &Members, seen: &mut Seen) {
        if body.get("content").is_some() {
            seen.has_unreadable |= self.read_message(body, seen).is_none();
            seen.choice(0).has_ended = true;
        }
    }

    fn read_event(&mut self, kind: &str, event: &Members, seen: &mut Seen) -> Option<Handling> {
        let index = event.count("index");
        match kind {
            "ping" => return Some(Handling::Free),
            "message_start" => self.read_message(&object(event.get("message"))?, seen)?,
            "content_block_start" => {
                let block = object(event.get("content_block"))?;
                (self.blocks, self.open) =
                    (self.blocks.max(index.unwrap_or(0).saturating_add(1)), index);
                self.takes_input = block.get("input").is_some();
                if is_kind(&block, "tool_use") {
                    // An empty object here only stands in for the text that is to come.
                    let is_stated = block.object("input").iter().next().is_some();
                    seen.choice(0).add(
                        ToolCall::of(&block, "id", if is_stated { "input" } else { "" }),
                        index,
                    );
                }
            }
            "content_block_delta" => {
                let fragment = object(event.get("delta"))?.given("partial_json");
                // What could not be read may have opened another block.
                let is_taken = index.is_some()
                    && index == self.open
                    && self.takes_input
                    && !seen.has_unreadable;
                // Arguments that no open block takes make a call with no name. A client could join them to one.
                let (is_stray, choice) = (fragment.is_some() && !is_taken, seen.choice(0));
                if is_stray || choice.calls.iter().any(|call| call.index == index) {
                    choice.call_at(index).append(fragment);
                }
            }
            "content_block_stop" => self.open = self.open.filter(|open| Some(*open) != index),
            "message_delta" => read_stop(&object(event.get("delta"))?, event, seen),
            "message_stop" => {
                seen.choice(0).has_ended = true;
                return Some(Handling::Last);
            }
            _ => {}
        }
        Some(Handling::InOrder)
    }

    fn whole_without_calls(&self, body: &Members, verdicts: &Verdicts) -> RawJson {
        let notices = verdicts
            .values()
            .map(|withheld| text_block(&withheld.notice()));
        body.without(&["content", "stop_reason", "stop_sequence"])
            .field(
                "content",
                other_blocks(body)
                    .into_iter()
                    .chain(notices)
                    .collect::<Vec<_>>(),
            )
            .field(
                "stop_reason",
                verdicts
                    .values()
                    .next()
                    .map(|withheld| withheld.stop(STOPS)),
            )
            .field("stop_sequence", None::<bool>)
            .finish()
    }

    fn events_without_calls(
        &self,
        held: Vec<Event>,
        seen: &Seen,
        verdicts: &Verdicts,
    ) -> Vec<Event> {
        let Some(withheld) = verdicts.values().next() else {
            return Vec::new();
        };
        let calls: BTreeSet<_> = seen
            .choices
            .values()
            .flat_map(|choice| &choice.calls)
            .filter_map(|call| call.index)
            .collect();
        // Clients find a block by its position.
        let renumbered = |index: u64| index - calls.range(..index).count() as u64;
        let (mut events, mut errors, mut closing) = (Vec::new(), Vec::new(), None);
        each_event(held, |original, event| {
            let Some(event) = event else { return };
            let kind = event
                .string("type")
                .or_else(|| original.name())
                .unwrap_or_default();
            match (kind.as_ref(), event.count("index")) {
                // The rest of it may be a part of a call.
                _ if is_error(&event)
                    && (kind.starts_with("content_block") || kind == "message_start") =>
                {
                    errors.push(made(
                        "error",
                        ObjectWriter::new().field("error", event.get("error")),
                    ));
                }
                _ if kind == "error" || is_error(&event) => errors.push(original.clone()),
                ("message_stop", _) => {}
                ("message_delta", _) => closing = Some(event.without(&[]).finish()),
                ("message_start", _) => {
                    let message = event.object("message");
                    let rest = message
                        .without(&["content", "stop_reason"])
                        .field("stop_reason", None::<bool>);
                    let fields = event.without(&["type", "message"]);
                    events.push(made(
                        &kind,
                        fields.field("message", rest.field("content", other_blocks(&message))),
                    ));
                }
                (_, index)
                    if kind.starts_with("content_block")
                        && index.is_none_or(|at| calls.contains(&at)) => {}
                (_, Some(index)) if is_plain_word(&kind) => {
                    events.push(made(
                        &kind,
                        event
                            .without(&["type", "index"])
                            .field("index", renumbered(index)),
                    ));
                }
                _ => events.push(original.clone()),
            }
        });
        let at = |index| ObjectWriter::new().field("index", renumbered(index));
        events.extend(
            self.open
                .filter(|open| !calls.contains(open))
                .map(|open| made("content_block_stop", at(open))),
        );
        let notice = ObjectWriter::new()
            .field("type", "text_delta")
            .field("text", withheld.notice());
        events.extend([
            made(
                "content_block_start",
                at(self.blocks).field("content_block", text_block("")),
            ),
            made(
                "content_block_delta",
                at(self.blocks).field("delta", notice),
            ),
            made("content_block_stop", at(self.blocks)),
        ]);
        if !seen.has_failed {
            let closing = closing
                .as_ref()
                .and_then(|closing| closing.as_raw().members())
                .unwrap_or_default();
            events.push(made(
                "message_delta",
                closing_with(&closing, withheld.stop(STOPS), seen),
            ));
            events.push(made("message_stop", ObjectWriter::new()));
        }
        events.into_iter().chain(errors).collect()
    }
}

impl Anthropic {
    /// A stream's first event can have whole blocks too.
    fn read_message(&mut self, message: &Members, seen: &mut Seen) -> Option<()> {
        read_stop(message, message, seen);
        for (block, index) in objects(message.get("content"))?.iter().zip(0..) {
            self.blocks = index + 1;
            if is_kind(block, "tool_use") {
                seen.choice(0)
                    .add(ToolCall::of(block, "id", "input"), Some(index));
            }
        }
        Some(())
    }
}

fn read_stop(delta: &Members, event: &Members, seen: &mut Seen) {
    seen.count_tokens(event.object("usage").count("output_tokens"));
    let choice = seen.choice(0);
    text(delta, "stop_reason")
        .into_iter()
        .for_each(|stop| choice.stop_with(&stop, Format::Anthropic));
}

fn closing_with(closing: &Members, stop: &str, seen: &Seen) -> ObjectWriter {
    let delta = closing
        .object("delta")
        .without(&["stop_reason", "stop_sequence"]);
    let counted = || {
        ObjectWriter::new()
            .field("output_tokens", seen.output_tokens.unwrap_or(0))
            .finish()
    };
    closing
        .without(&["type", "delta", "usage"])
        .field(
            "delta",
            delta
                .field("stop_reason", stop)
                .field("stop_sequence", None::<bool>),
        )
        .field(
            "usage",
            closing
                .given("usage")
                .map_or_else(counted, |usage| usage.to_raw()),
        )
}

fn other_blocks(message: &Members) -> Vec<RawJson> {
    let is_call = |block: &Raw| {
        block
            .members()
            .is_none_or(|block| is_kind(&block, "tool_use"))
    };
    message
        .list("content")
        .iter()
        .filter(|block| !is_call(block))
        .map(WriteJson::to_raw)
        .collect()
}

fn text_block(text: &str) -> RawJson {
    ObjectWriter::new()
        .field("type", "text")
        .field("text", text)
        .finish()
}
