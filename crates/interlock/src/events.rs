//! What became of the calls that had to wait.

use interlock_engine::FeedPage;

/// A place in the events feed. Keep it as an `i64` to read on after a restart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor(i64);

/// Some events, oldest first.
#[must_use]
pub struct Events(pub(crate) FeedPage);

impl Events {
    /// Each event's type, such as `call.settled`, with its call's id.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let events = self.0.events.iter();
        events.map(|event| (event.kind.name(), event.call.id.as_str()))
    }

    /// From where to read on.
    pub fn next(&self) -> Cursor {
        Cursor(self.0.next)
    }

    /// With each event's call, as the HTTP API gives them.
    pub fn to_json(&self) -> String {
        self.0.to_json().into_string()
    }
}

impl From<i64> for Cursor {
    fn from(kept: i64) -> Self {
        Cursor(kept)
    }
}

impl From<Cursor> for i64 {
    fn from(cursor: Cursor) -> Self {
        cursor.0
    }
}
