//! An interaction without its calls.

use interlock_json::{Members, ObjectWriter, RawJson, WriteJson};

use super::state::{Interactions, answered_calls, is_open_call};
use crate::frames::Event;
use crate::problem::Withheld;
use crate::providers::events::{CallPlaces, each_event, is_plain_word, text_block};
use crate::providers::members::is_error;
use crate::seen::Seen;

const STOPS: [&str; 2] = ["incomplete", "completed"];

/// The interaction with the notice in place of its calls, if it lists its steps.
pub(super) fn ended(interaction: &Members, withheld: &Withheld) -> RawJson {
    let mut ended = interaction
        .without(&["status", "steps", "outputs"])
        .field("status", withheld.stop(STOPS));
    let notice = text_block(&withheld.notice());
    let step = model_output().field("content", vec![&notice]).finish();
    // `outputs` is the list of the API's first revision.
    for (list, notice) in [("steps", step), ("outputs", notice)] {
        if interaction.given(list).is_some() {
            let mut kept = other_steps(interaction, list);
            kept.push(notice);
            ended = ended.field(list, kept);
        }
    }
    ended.finish()
}

fn other_steps(interaction: &Members, list: &str) -> Vec<RawJson> {
    let listed = interaction.list(list);
    let steps: Vec<_> = listed.iter().filter_map(|step| step.members()).collect();
    let answered = answered_calls(&steps);
    let is_kept = |step: &Members| !is_open_call(step, &answered);
    let kept = listed
        .iter()
        .filter(|step| step.members().is_some_and(|step| is_kept(&step)));
    kept.map(WriteJson::to_raw).collect()
}

pub(super) fn events(
    stream: &Interactions,
    held: Vec<Event>,
    seen: &Seen,
    withheld: &Withheld,
) -> Vec<Event> {
    let calls = CallPlaces::of(seen);
    let mut events = Vec::new();
    let mut tail = Vec::new();
    let mut last = stream.interaction.clone();
    each_event(held, |original, event| {
        let Some(event) = event else {
            return tail.push(original.clone());
        };
        let kind = event.string("event_type").or_else(|| original.name());
        match (kind.as_deref().unwrap_or_default(), event.count("index")) {
            _ if is_error(&event) => {
                let error = ObjectWriter::new().field("error", event.get("error"));
                tail.push(made("error", error));
            }
            ("interaction.completed", _) => {
                last = event.given("interaction").map(|stated| stated.to_raw());
            }
            (kind, Some(index)) if !calls.has(index) && is_plain_word(kind) => {
                let rest = event.without(&["event_type", "index"]);
                events.push(made(kind, rest.field("index", calls.renumbered(index))));
            }
            _ => {}
        }
    });

    let at = |index| ObjectWriter::new().field("index", calls.renumbered(index));
    if let Some(open) = stream.open.filter(|open| !calls.has(*open)) {
        events.push(made("step.stop", at(open)));
    }
    let notice = text_block(&withheld.notice());
    events.extend([
        made("step.start", at(stream.steps).field("step", model_output())),
        made("step.delta", at(stream.steps).field("delta", notice)),
        made("step.stop", at(stream.steps)),
    ]);
    if !seen.has_failed {
        let last = last.as_ref().and_then(|last| last.as_raw().members());
        let interaction = ended(&last.unwrap_or_default(), withheld);
        let fields = ObjectWriter::new().field("interaction", interaction);
        events.push(made("interaction.completed", fields));
    }
    events.extend(tail);
    events
}

fn model_output() -> ObjectWriter {
    ObjectWriter::new().field("type", "model_output")
}

fn made(kind: &str, fields: ObjectWriter) -> Event {
    Event::made(Some(kind), fields.field("event_type", kind).finish())
}
