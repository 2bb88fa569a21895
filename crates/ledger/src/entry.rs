//! What gateways share beside calls and runs.

use crate::time::Millis;

/// A small record, under a key of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// What it is.
    pub kind: EntryKind,
    /// Unique among all kinds.
    pub key: String,
    /// From then on it is not found.
    pub expires_at: Millis,
    /// JSON.
    pub record: String,
}

/// What an [`Entry`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A [`crate::Pause`] that holds.
    Pause,
    /// One that was lifted.
    LiftedPause,
    /// An operator's sign-in to the console.
    Session,
}

impl EntryKind {
    /// As stores spell it.
    pub fn name(self) -> &'static str {
        match self {
            EntryKind::Pause => "pause",
            EntryKind::LiftedPause => "lifted_pause",
            EntryKind::Session => "session",
        }
    }
}
