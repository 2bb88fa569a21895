//! Anthropic Messages. A cut call gets its `content_block_stop` too, so only the message's end counts.

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use super::dialect::{Dialect, Handling, Verdicts};
use super::events::{CallPlaces, each_event, is_plain_word, made, text_block};
use super::members::{is_error, is_kind, object, objects};
use crate::call::{ToolCall, text};
use crate::frames::Event;
use crate::seen::Seen;
use crate::usage::Usage;

const STOPS: [&str; 2] = ["max_tokens", "end_turn"];

#[derive(Default)]
pub(super) struct Anthropic {
    /// One more than the highest index of a block.
    blocks: u64,
    /// The newest block, unless it has stopped.
    open: Option<u64>,
    /// Whether that one has an `input`, as those of the provider's own tools do too.
    takes_input: bool,
    /// How many blocks came before the first call.
    blocks_before_calls: u64,
    /// A call began at an index that an earlier block had.
    reuses_index: bool,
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
                if !seen.has_calls() {
                    self.blocks_before_calls = self.blocks;
                }
                self.reuses_index |=
                    is_kind(&block, "tool_use") && index.is_some_and(|index| index < self.blocks);
                self.blocks = self.blocks.max(index.unwrap_or(0).saturating_add(1));
                self.open = index;
                seen.usage.has_several_passes |= is_providers_call(&block);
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

    fn in_standard_form(&self, held: Vec<Event>) -> Vec<Event> {
        if !self.reuses_index {
            return held;
        }
        let mut blocks = self.blocks_before_calls;
        let mut events = Vec::new();
        each_event(held, |original, event| {
            let event = event.unwrap_or_default();
            let kind = event.string("type").unwrap_or_default();
            if !kind.starts_with("content_block_") || !is_plain_word(&kind) {
                return events.push(original.clone());
            }
            blocks = blocks.saturating_add(u64::from(kind == "content_block_start"));
            let rest = event.without(&["type", "index"]);
            events.push(made(&kind, rest.field("index", blocks.saturating_sub(1))));
        });
        events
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
        let calls = CallPlaces::of(seen);
        let renumbered = |index| calls.renumbered(index);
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
                        && index.is_none_or(|at| calls.has(at)) => {}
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
                .filter(|open| !calls.has(*open))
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
            seen.usage.has_several_passes |= is_providers_call(block);
            if is_kind(block, "tool_use") {
                seen.choice(0)
                    .add(ToolCall::of(block, "id", "input"), Some(index));
            }
        }
        Some(())
    }
}

fn read_stop(delta: &Members, event: &Members, seen: &mut Seen) {
    count_tokens(&event.object("usage"), &mut seen.usage);
    let choice = seen.choice(0);
    if let Some(stop) = text(delta, "stop_reason") {
        choice.stop_with(&stop);
    }
}

fn count_tokens(reported: &Members, usage: &mut Usage) {
    usage.count(reported.count("output_tokens"));
    usage.count_reasoning(
        reported
            .object("output_tokens_details")
            .count("thinking_tokens"),
    );
    let requests = reported.object("server_tool_use");
    usage.has_several_passes |= requests.iter().any(|(_, count)| count.integer() > Some(0));

    let passes = reported.list("iterations");
    usage.has_several_passes |= passes.len() > 1;
    if let Some(last) = passes.last().and_then(|pass| pass.members()) {
        usage.last_pass = last.count("output_tokens");
    }
}

/// Such as `server_tool_use` and `mcp_tool_use`.
fn is_providers_call(block: &Members) -> bool {
    block
        .string("type")
        .is_some_and(|kind| kind.ends_with("_tool_use"))
}

fn closing_with(closing: &Members, stop: &str, seen: &Seen) -> ObjectWriter {
    let delta = closing
        .object("delta")
        .without(&["stop_reason", "stop_sequence"]);
    let counted = || {
        ObjectWriter::new()
            .field("output_tokens", seen.usage.total.unwrap_or(0))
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
