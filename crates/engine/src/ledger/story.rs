//! What happened to a call, in order.

use interlock_json::{ObjectWriter, WriteJson, clip};
use serde::{Deserialize, Serialize};

use crate::{Call, Millis, format_time};

/// Beyond this many events, the oldest routine one gives way to each new one.
const LONGEST_STORY: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub at: Millis,
    pub kind: EventKind,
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
}

impl Event {
    pub(crate) fn new(kind: EventKind, at: Millis) -> Self {
        Event { at, kind, note: None }
    }

    pub(crate) fn noting(self, note: &str) -> Self {
        Event { note: Some(clip(note, 1000).into()), ..self }
    }
}

impl WriteJson for Event {
    fn write_json(&self, out: &mut String) {
        ObjectWriter::new()
            .field("at", format_time(self.at))
            .field("event", self.kind.name())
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

    pub(crate) fn tell(&mut self, event: Event) {
        if self.story.len() >= LONGEST_STORY {
            let oldest =
                |kinds: &[EventKind]| self.story.iter().skip(1).position(|old| kinds.contains(&old.kind));
            let routine = oldest(&[EventKind::Replayed])
                .or_else(|| oldest(&[EventKind::Sent, EventKind::Failed, EventKind::Repeated]));
            self.story.remove(routine.unwrap_or(0) + 1);
        }
        self.story.push(event);
    }
}
