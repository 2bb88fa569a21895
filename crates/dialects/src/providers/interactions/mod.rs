//! Gemini's interactions. A turn is a list of steps, and a stream builds each at its index.

mod rewrite;
mod state;

use interlock_json::{Members, RawJson};

pub(super) use self::state::Interactions;
use self::state::{answered_calls, is_open_call};
use super::dialect::{Dialect, Handling, Verdicts};
use super::members::{is_kind, object, objects};
use crate::api::Api;
use crate::call::{ToolCall, text};
use crate::frames::Event;
use crate::seen::Seen;

impl Dialect for Interactions {
    fn read_whole(&mut self, body: &Members, seen: &mut Seen) {
        if body.given("status").is_some() || body.given("steps").is_some() {
            seen.has_unreadable |= read_end(body, seen).is_none();
        }
    }

    fn read_event(&mut self, name: &str, event: &Members, seen: &mut Seen) -> Option<Handling> {
        count_tokens(&event.object("usage"), seen);
        count_tokens(&event.object("metadata").object("total_usage"), seen);
        let index = event.count("index");
        match event.string("event_type").as_deref().unwrap_or(name) {
            "step.start" => self.start_step(&object(event.get("step"))?, index, seen),
            "step.delta" => {
                let delta = object(event.get("delta"))?;
                let choice = seen.choice(0);
                let is_of_call = choice.calls.iter().any(|call| call.index == index);
                if is_of_call || is_kind(&delta, "arguments_delta") {
                    let call = choice.call_at(index);
                    call.is_unfinished |= !is_kind(&delta, "arguments_delta");
                    call.append(delta.given("arguments"));
                }
            }
            "step.stop" => self.open = self.open.filter(|open| Some(*open) != index),
            "interaction.created" => {
                let interaction = object(event.get("interaction"))?;
                self.interaction = Some(interaction.without(&["steps"]).finish());
            }
            "interaction.status_update" => {
                let status = text(event, "status");
                let is_under_way = matches!(status.as_deref(), Some("in_progress" | "queued"));
                if !is_under_way {
                    seen.choice(0).end_with(status);
                }
            }
            "interaction.completed" => {
                read_end(&object(event.get("interaction"))?, seen)?;
                return Some(Handling::Last);
            }
            // An event of another revision of the API.
            _ if Api::GeminiInteractions.may_hold_call(event.without(&[]).finish().as_str()) => {
                return None;
            }
            _ => {}
        }
        Some(Handling::InOrder)
    }

    fn whole_without_calls(&self, body: &Members, verdicts: &Verdicts) -> RawJson {
        let mut ended = verdicts
            .values()
            .map(|withheld| rewrite::ended(body, withheld));
        ended.next_back().unwrap_or_default()
    }

    fn events_without_calls(
        &self,
        held: Vec<Event>,
        seen: &Seen,
        verdicts: &Verdicts,
    ) -> Vec<Event> {
        match verdicts.values().next() {
            Some(withheld) => rewrite::events(self, held, seen, withheld),
            None => Vec::new(),
        }
    }
}

impl Interactions {
    fn start_step(&mut self, step: &Members, index: Option<u64>, seen: &mut Seen) {
        self.steps = self.steps.max(index.unwrap_or(0).saturating_add(1));
        self.open = index;
        seen.usage.has_several_passes |= is_providers_call(step);
        if is_kind(step, "function_call") {
            // An empty object here only stands in for the text that is to come.
            let is_stated = step.object("arguments").iter().next().is_some();
            let arguments = if is_stated { "arguments" } else { "" };
            let choice = seen.choice(0);
            choice.add(ToolCall::of(step, "id", arguments), index);
            choice.has_ended = false;
        }
    }
}

/// A stream's last event may state its calls again, and must then agree with what came before.
fn read_end(interaction: &Members, seen: &mut Seen) -> Option<()> {
    count_tokens(&interaction.object("usage"), seen);
    let steps = objects(interaction.given("steps").or(interaction.get("outputs")))?;
    seen.usage.has_several_passes |= steps.iter().any(is_providers_call);
    let choice = seen.choice(0);
    choice.end_with(text(interaction, "status"));

    let answered = answered_calls(&steps);
    let calls = steps.iter().filter(|step| is_open_call(step, &answered));
    for (position, step) in calls.enumerate() {
        match choice.calls.get_mut(position) {
            Some(streamed) => streamed.restate(step.given("arguments")),
            None => drop(choice.add(ToolCall::of(step, "id", "arguments"), None)),
        }
    }
    Some(())
}

fn count_tokens(usage: &Members, seen: &mut Seen) {
    seen.usage.count_apart(
        usage.count("total_output_tokens"),
        usage.count("total_thought_tokens"),
    );
}

fn is_providers_call(step: &Members) -> bool {
    step.string("type")
        .is_some_and(|kind| kind.ends_with("_call") && kind != "function_call")
}
