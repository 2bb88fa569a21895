//! OpenAI Responses. A stream states each call up to four times, and all must agree.

mod items;
mod next_turn;
mod rewrite;
mod state;

pub use self::next_turn::request_with_plain_notices;
pub(super) use self::state::Responses;

use interlock_json::{Members, RawJson, WriteJson};

use self::items::{answered_call, call_kind, is_complete, is_providers_call, open_calls};
use super::dialect::{Dialect, Handling, Verdicts};
use super::members::{object, objects};
use crate::call::{Kind, ToolCall, text};
use crate::frames::Event;
use crate::seen::{Choice, Seen};

impl Dialect for Responses {
    fn read_whole(&mut self, body: &Members, seen: &mut Seen) {
        if body.get("output").is_some_and(|output| !output.is_object()) {
            seen.has_unreadable |= self.read_end(body, seen).is_none();
        }
    }

    fn read_event(&mut self, kind: &str, event: &Members, seen: &mut Seen) -> Option<Handling> {
        let Some(kind) = kind.strip_prefix("response.") else {
            return Some(Handling::InOrder);
        };
        let index = self.place(event, seen);
        self.length = self
            .length
            .max(index.map_or(0, |index| index.saturating_add(1)));
        let choice = seen.choice(0);
        match kind {
            "output_item.added" | "output_item.done" => {
                let (raw, is_done) = (event.get("item"), kind.ends_with("done"));
                let item = object(raw)?;
                self.read_item(&item, index, is_done, choice);
                if let Some((index, raw)) = index.zip(raw).filter(|_| is_done) {
                    seen.kept_bytes += raw.text().len();
                    self.items.insert(index, raw.to_raw());
                }
            }
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                choice.call_at(index).append(event.given("delta"));
            }
            "function_call_arguments.done" => {
                choice.call_at(index).restate(event.given("arguments"))
            }
            "completed" | "incomplete" | "failed" | "cancelled" => {
                choice.stop_with(kind);
                self.read_end(&object(event.get("response"))?, seen)?;
                seen.choice(0).has_ended = true;
                return Some(Handling::Last);
            }
            _ if event.given("response").is_some() => {
                let response = object(event.get("response"))?;
                self.response = Some(response.without(&["output"]).finish());
                for (item, index) in objects(response.get("output"))?.iter().zip(0..) {
                    self.read_item(item, Some(index), false, choice);
                }
            }
            _ => {}
        }
        if !seen.has_calls() {
            self.next_number = event
                .count("sequence_number")
                .unwrap_or(self.next_number)
                .saturating_add(1);
        }
        Some(Handling::InOrder)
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

impl Responses {
    fn place(&mut self, event: &Members, seen: &mut Seen) -> Option<u64> {
        let item = event.object("item");
        let ids = [
            text(event, "item_id"),
            text(&item, "id"),
            text(&item, "call_id"),
        ];
        let ids: Vec<_> = ids.into_iter().flatten().collect();
        let known = ids
            .iter()
            .find_map(|id| self.places.get(id.as_ref()).copied());
        let place = event
            .count("output_index")
            .or(known)
            .or(event.given("item").map(|_| self.length))?;
        for id in ids.into_iter().filter(|_| known.is_none()) {
            seen.kept_bytes += id.len();
            self.places.insert(id.into(), place);
        }
        Some(place)
    }

    fn read_item(
        &mut self,
        item: &Members,
        index: Option<u64>,
        is_done: bool,
        choice: &mut Choice,
    ) {
        if let Some(answered) = answered_call(item) {
            return choice
                .calls
                .retain(|call| call.kind != Kind::Native || call.id.as_ref() != Some(&answered));
        }
        let Some(kind) = call_kind(item) else { return };
        let id = text(item, "call_id");
        let is_it = |call: &ToolCall| {
            call.index == index && (is_done || call.id.as_deref() == id.as_deref())
        };
        let found = choice.calls.iter().rposition(is_it);
        let position = found.unwrap_or_else(|| choice.add(ToolCall::default(), index));
        restate(&mut choice.calls[position], item, kind, is_done);
        self.is_complete.insert(index, is_complete(item));
    }

    fn read_end(&mut self, response: &Members, seen: &mut Seen) -> Option<()> {
        let usage = response.object("usage");
        seen.usage.count(usage.count("output_tokens"));
        let details = usage.object("output_tokens_details");
        seen.usage
            .count_reasoning(details.count("reasoning_tokens"));
        let output = objects(response.get("output"))?;
        seen.usage.has_several_passes |= output.iter().any(is_providers_call);
        seen.cap = response.count("max_output_tokens");
        let choice = seen.choice(0);
        choice.end_with(text(response, "status"));
        choice.end_with(text(&response.object("incomplete_details"), "reason"));
        let calls: Vec<_> = output
            .iter()
            .zip(open_calls(&output))
            .filter_map(|(item, kind)| Some((item, kind?)))
            .collect();
        // By order, since some servers give the same calls new ids here.
        for (position, (item, kind)) in calls.iter().enumerate() {
            if position == choice.calls.len() {
                choice.add(ToolCall::default(), None);
            }
            let call = &mut choice.calls[position];
            restate(call, item, *kind, true);
            call.is_unfinished |= !is_complete(item);
        }
        for call in choice.calls.iter_mut().skip(calls.len()) {
            call.is_unfinished |=
                !calls.is_empty() || self.is_complete.get(&call.index) != Some(&true);
        }
        Some(())
    }
}

fn restate(call: &mut ToolCall, item: &Members, kind: Kind, is_final: bool) {
    let name = text(item, "name").or_else(|| item.string("type").filter(|_| kind == Kind::Native));
    call.kind = kind;
    call.id = text(item, "call_id").map(String::from).or(call.id.take());
    if let Some(name) = name {
        call.is_unfinished |= !call.name.is_empty() && call.name != name;
        call.name = name.into();
    }
    let arguments = item.given(if kind == Kind::Custom {
        "input"
    } else {
        "arguments"
    });
    if is_final {
        call.restate(arguments);
        call.is_unfinished |= item
            .string("status")
            .is_some_and(|status| status == "incomplete");
    } else {
        call.state(arguments);
    }
}
