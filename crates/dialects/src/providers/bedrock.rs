//! Bedrock Converse. Its stream is binary, so only whole replies are read.

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};

use super::dialect::{Dialect, Handling, Verdicts};
use super::members::{is_kind, object, objects};
use crate::call::{ToolCall, text};
use crate::frames::Event;
use crate::seen::Seen;

const STOPS: [&str; 2] = ["max_tokens", "end_turn"];

pub(super) struct Bedrock;

impl Dialect for Bedrock {
    fn read_whole(&mut self, body: &Members, seen: &mut Seen) {
        if body.given("output").is_some_and(Raw::is_object) {
            seen.has_unreadable |= read(body, seen).is_none();
        }
    }

    fn read_event(&mut self, _: &str, _: &Members, _: &mut Seen) -> Option<Handling> {
        None
    }

    fn whole_without_calls(&self, body: &Members, verdicts: &Verdicts) -> RawJson {
        let output = body.object("output");
        let message = output.object("message");
        let blocks = message.list("content");
        let others = blocks.iter().filter(|block| !is_call(block));
        let notices = verdicts.values().map(|withheld| {
            let notice = ObjectWriter::new().field("text", withheld.notice());
            notice.finish()
        });
        let content: Vec<_> = others.map(WriteJson::to_raw).chain(notices).collect();

        let message = message.without(&["content"]).field("content", content);
        let output = output.without(&["message"]).field("message", message);
        let stop = verdicts
            .values()
            .map(|withheld| withheld.stop(STOPS))
            .next();
        body.without(&["output", "stopReason"])
            .field("output", output)
            .field("stopReason", stop)
            .finish()
    }

    fn events_without_calls(&self, _: Vec<Event>, _: &Seen, _: &Verdicts) -> Vec<Event> {
        Vec::new()
    }
}

fn read(body: &Members, seen: &mut Seen) -> Option<()> {
    let message = object(object(body.get("output"))?.get("message"))?;
    seen.usage.count(body.object("usage").count("outputTokens"));
    seen.choice(0).end_with(text(body, "stopReason"));
    for block in objects(message.get("content"))? {
        let Some(call) = block.given("toolUse") else {
            continue;
        };
        let call = call.members()?;
        if is_kind(&call, "server_tool_use") {
            seen.usage.has_several_passes = true;
        } else {
            let call = ToolCall::of(&call, "toolUseId", "input");
            seen.choice(0).add(call, None);
        }
    }
    Some(())
}

fn is_call(block: &Raw) -> bool {
    let call = block.get("toolUse").and_then(Raw::members);
    call.is_some_and(|call| !is_kind(&call, "server_tool_use"))
}
