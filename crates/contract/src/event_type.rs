//! What the events feed and the webhook tell of.

use serde::{Deserialize, Serialize};

/// A step of a call that has had to wait for someone or something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EventType {
    /// It has begun to wait for an approval.
    Pending,
    /// It may have run, and is held for a person.
    Unknown,
    /// A person has approved, denied or resolved it.
    Decided,
    /// It has its final answer.
    Settled,
}

impl EventType {
    /// Every type.
    pub const ALL: [EventType; 4] = [
        EventType::Pending,
        EventType::Unknown,
        EventType::Decided,
        EventType::Settled,
    ];

    /// Those that a webhook gets unless it names others.
    pub const NEEDING_A_PERSON: [EventType; 2] = [EventType::Pending, EventType::Unknown];

    /// As catalogs and events spell it.
    pub fn name(self) -> &'static str {
        match self {
            EventType::Pending => "call.pending",
            EventType::Unknown => "call.unknown",
            EventType::Decided => "call.decided",
            EventType::Settled => "call.settled",
        }
    }
}
