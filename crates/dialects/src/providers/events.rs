//! Going through held events, and making new ones in their place.

use std::collections::BTreeSet;

use interlock_json::{Members, ObjectWriter, RawJson};

use crate::frames::Event;
use crate::seen::Seen;

/// The indexes of a stream's calls, among those of its other parts.
pub(super) struct CallPlaces(BTreeSet<u64>);

impl CallPlaces {
    pub fn of(seen: &Seen) -> Self {
        let calls = seen.choices.values().flat_map(|choice| &choice.calls);
        CallPlaces(calls.filter_map(|call| call.index).collect())
    }

    pub fn has(&self, index: u64) -> bool {
        self.0.contains(&index)
    }

    /// Where another part stands once the calls are gone. Clients find a part by its position.
    pub fn renumbered(&self, index: u64) -> u64 {
        index - self.0.range(..index).count() as u64
    }
}

pub(super) fn text_block(text: &str) -> RawJson {
    ObjectWriter::new()
        .field("type", "text")
        .field("text", text)
        .finish()
}

/// Gives `visit` each held event's members, if it has any.
pub(super) fn each_event(held: Vec<Event>, mut visit: impl FnMut(&Event, Option<Members>)) {
    for event in held {
        let data = event.data().unwrap_or_default();
        visit(&event, Members::parse(&data).ok());
    }
}

/// Whether it can stand in an `event` line.
pub(super) fn is_plain_word(kind: &str) -> bool {
    !kind.contains(char::is_control)
}

/// An event that is named both in its `event` line and in its `type`.
pub(super) fn made(kind: &str, fields: ObjectWriter) -> Event {
    Event::made(Some(kind), fields.field("type", kind).finish())
}
