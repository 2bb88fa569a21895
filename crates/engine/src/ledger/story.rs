//! What happened to a call, in order.

use interlock_json::{ObjectWriter, WriteJson, clip};
use serde::{Deserialize, Serialize};

use crate::{Call, Millis, format_time};

/// Beyond this many events, the oldest routine one gives way to each new one.
const LONGEST_STORY: usize = 100;
const LONGEST_NOTE: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub at: Millis,
    pub kind: EventKind,
    /// The operator, for a decision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

macro_rules! kinds {
    ($($kind:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum EventKind {
            $(#[serde(rename = $name)] $kind,)*
        }

        impl EventKind {
            pub fn name(self) -> &'static str {
                match self {
                    $(EventKind::$kind => $name,)*
                }
            }
        }
    };
}

kinds! {
    Refused = "refused",
    Sent = "sent",
    Succeeded = "succeeded",
    Failed = "failed",
    Lost = "lost",
    Replayed = "replayed",
    Repeated = "repeated",
    Gated = "gated",
    Approved = "approved",
    Denied = "denied",
    Reconciled = "reconciled",
    Recovering = "recovering",
    Contradicted = "contradicted",
    ResolvedAsHappened = "resolved_as_happened",
    ResolvedAsNotHappened = "resolved_as_not_happened",
    Released = "released",
    RollbackAsked = "rollback_asked",
    RolledBack = "rolled_back",
    Resumed = "resumed",
    Finished = "finished",
    FinishRefused = "finish_refused",
}

impl Event {
    pub(crate) fn new(kind: EventKind, at: Millis) -> Self {
        Event {
            at,
            kind,
            by: None,
            note: None,
        }
    }

    pub(crate) fn noting(self, note: &str) -> Self {
        Event {
            note: Some(clip(note, LONGEST_NOTE).into()),
            ..self
        }
    }

    pub(super) fn is_noting(&self, note: &str) -> bool {
        self.note.as_deref() == Some(&clip(note, LONGEST_NOTE))
    }
}

impl WriteJson for Event {
    fn write_json(&self, out: &mut String) {
        ObjectWriter::new()
            .field("at", format_time(self.at))
            .field("event", self.kind.name())
            .optional("by", self.by.as_ref())
            .optional("note", self.note.as_ref())
            .write_json(out);
    }
}

impl Call {
    /// When it was last made or repeated.
    pub(crate) fn last_asked_for(&self) -> Millis {
        self.story
            .iter()
            .rfind(|event| event.kind == EventKind::Replayed)
            .map_or(0, |event| event.at)
            .max(self.admitted_at)
    }

    /// Whether it failed, and was sent again by a repeat.
    pub(super) fn was_repeated(&self) -> bool {
        self.story
            .iter()
            .any(|event| event.kind == EventKind::Repeated)
    }

    pub(crate) fn tell(&mut self, event: Event) {
        tell(&mut self.story, event);
    }
}

pub(super) fn tell(story: &mut Vec<Event>, event: Event) {
    if story.len() >= LONGEST_STORY {
        let oldest = |is_routine: fn(&Event) -> bool| story.iter().skip(1).position(is_routine);
        let routine = oldest(|old| old.kind == EventKind::Replayed)
            .or_else(|| oldest(|old| old.by.is_none()));
        story.remove(routine.unwrap_or(0) + 1);
    }
    story.push(event);
}
