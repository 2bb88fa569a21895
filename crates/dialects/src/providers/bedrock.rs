//! Bedrock Converse. Its stream is binary and its requests are signed, so only whole replies are read.

use interlock_json::{Members, RawJson};

use super::dialect::{Dialect, Handling, Verdicts};
use super::members::{is_kind, object, objects};
use crate::call::{ToolCall, text};
use crate::format::Format;
use crate::frames::Event;
use crate::seen::Seen;

pub(super) struct Bedrock;

impl Dialect for Bedrock {
    fn read_whole(&mut self, body: &Members, seen: &mut Seen) {
        if body.object("output").given("message").is_none() {
            return;
        }
        seen.count_tokens(body.object("usage").count("outputTokens"));
        seen.choice(0)
            .end_with(text(body, "stopReason"), Format::Bedrock);
        match calls(body) {
            Some(calls) => seen.choice(0).calls = calls,
            None => seen.has_unreadable = true,
        }
    }

    fn read_event(&mut self, _: &str, _: &Members, _: &mut Seen) -> Option<Handling> {
        None
    }

    /// No path picks this dialect for the guard. If one did, no call would pass.
    fn whole_without_calls(&self, body: &Members, _: &Verdicts) -> RawJson {
        body.without(&["output"]).finish()
    }

    fn events_without_calls(&self, _: Vec<Event>, _: &Seen, _: &Verdicts) -> Vec<Event> {
        Vec::new()
    }
}

fn calls(body: &Members) -> Option<Vec<ToolCall>> {
    let blocks = objects(object(body.object("output").get("message"))?.get("content"))?;
    let uses = blocks
        .iter()
        .filter_map(|block| block.given("toolUse"))
        .map(|call| call.members());
    let uses: Vec<_> = uses.collect::<Option<_>>()?;
    let own = uses.iter().filter(|call| !is_kind(call, "server_tool_use"));
    Some(
        own.map(|call| ToolCall::of(call, "toolUseId", "input"))
            .collect(),
    )
}
