//! Releasing calls whose fragments a client would join otherwise than we did.
//!
//! OpenAI's SDKs join fragments by `index` alone, and append each string in them, ids and names too.

use std::collections::BTreeMap;

use interlock_json::{Members, RawJson, WriteJson};

use super::chunk::index;
use super::fragments::Fragment;
use crate::frames::Event;
use crate::providers::events::each_event;
use crate::seen::Choice;

pub(super) fn events(held: Vec<Event>) -> Vec<Event> {
    let mut choices = BTreeMap::<u64, Choice>::new();
    let mut events = Vec::new();
    each_event(held, |original, chunk| {
        let Some(chunk) = chunk.filter(|chunk| !chunk.list("choices").is_empty()) else {
            return events.push(original.clone());
        };
        let mut entries = Vec::new();
        for raw in chunk.list("choices") {
            let entry = raw.members().unwrap_or_default();
            let choice = choices.entry(index(&entry)).or_default();
            entries.push(renumbered(&entry, choice).unwrap_or_else(|| raw.to_raw()));
        }
        let chunk = chunk.without(&["choices"]).field("choices", entries);
        events.push(Event::made(None, chunk.finish()));
    });
    events
}

/// `None` if the entry has no calls.
fn renumbered(entry: &Members, choice: &mut Choice) -> Option<RawJson> {
    let delta = entry.given("delta")?.members()?;
    let mut calls = Vec::new();
    for call in delta.given("tool_calls")?.items()? {
        let fragment = Fragment::of(call.members()?)?;
        let earlier = fragment.place(choice);
        calls.push(fragment.in_standard_form(choice, earlier));
        fragment.add_to(choice, earlier);
    }
    let delta = delta.without(&["tool_calls"]).field("tool_calls", calls);
    Some(entry.without(&["delta"]).field("delta", delta).finish())
}
