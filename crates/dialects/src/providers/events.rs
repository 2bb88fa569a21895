//! Going through held events, and making new ones in their place.

use interlock_json::{Members, ObjectWriter};

use crate::frames::Event;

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
