//! What happened to a call or a run. Events are only added to, and never decide a state.

use interlock_json::{ObjectWriter, RawJson, WriteJson, clip};
use serde::{Deserialize, Serialize};

use crate::intent::Intent;
use crate::problem::Problem;
use crate::time::{Millis, format_time};
use crate::via::Via;

const LONGEST_NOTE: usize = 1000;

/// One line of a story. Stores keep it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// When.
    pub at: Millis,
    /// What.
    pub kind: EventKind,
    /// The operator, for a decision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    /// How that person is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<Via>,
    /// A reason or a detail, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The request that joined or repeated the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Box<Request>>,
    /// What a send failed with. The call itself keeps only its latest error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<Problem>>,
    /// What was read. The call itself keeps only its latest facts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<RawJson>,
}

/// Who asked for a call, and with what.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// See [`Intent::subject`].
    pub subject: String,
    /// See [`Intent::agent`].
    pub agent: String,
    /// See [`Intent::run`].
    pub run: Option<String>,
    /// See [`Intent::arguments`].
    pub arguments: RawJson,
    /// See [`Intent::bound`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound: Option<RawJson>,
}

macro_rules! kinds {
    ($($kind:ident = $name:literal: $meaning:literal,)*) => {
        /// What an [`Event`] tells of.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum EventKind {
            $(#[doc = $meaning] #[serde(rename = $name)] $kind,)*
        }

        impl EventKind {
            /// As stories spell it.
            pub fn name(self) -> &'static str {
                match self {
                    $(EventKind::$kind => $name,)*
                }
            }
        }
    };
}

kinds! {
    Refused = "refused": "A rule kept the call from being sent.",
    FactsRead = "facts_read": "The gateway read the call's facts.",
    Delayed = "delayed": "A call has to wait for its resource, its facts, or the end of a pause.",
    Paused = "paused": "A person made a pause.",
    Lifted = "lifted": "A person ended a pause.",
    Accepted = "accepted": "The tool took a send on, and has yet to end it.",
    Sent = "sent": "A send began.",
    Succeeded = "succeeded": "The tool answered a send with success.",
    Failed = "failed": "A send took no effect.",
    Lost = "lost": "A send got no answer.",
    Said = "said": "What the tool said of an error, which the contract keeps from the model.",
    Replayed = "replayed": "An equal request joined the call.",
    Repeated = "repeated": "An equal request had the failed call sent again.",
    Gated = "gated": "The call began to wait for approval.",
    Approved = "approved": "A person approved the call.",
    Denied = "denied": "A person denied the call.",
    Withdrawn = "withdrawn": "Its caller took the call back.",
    Reconciled = "reconciled": "A read was asked whether the call happened.",
    Recovering = "recovering": "A gateway took over from one that stopped.",
    Contradicted = "contradicted": "Late news went against what was decided.",
    ResolvedAsHappened = "resolved_as_happened": "A person found that the call happened.",
    ResolvedAsNotHappened = "resolved_as_not_happened": "A person found that it did not.",
    Released = "released": "A person or another call freed the call's identity.",
    RollbackAsked = "rollback_asked": "A person asked for the call to be undone.",
    RolledBack = "rolled_back": "The call's compensation succeeded.",
    Resumed = "resumed": "A person let a halted run write again.",
    Finished = "finished": "A run's final message was accepted.",
    OutcomeReported = "outcome_reported": "An outcome was accepted, and the run stayed open.",
    FinishRefused = "finish_refused": "A run's final message was not accepted.",
    Unreadable = "unreadable": "Stands in for events whose record is damaged.",
}

impl Event {
    /// An event with no details.
    pub fn new(kind: EventKind, at: Millis) -> Self {
        Event {
            at,
            kind,
            by: None,
            via: None,
            note: None,
            request: None,
            error: None,
            facts: None,
        }
    }

    /// The event with a note, which is cut if it is long.
    #[must_use]
    pub fn noting(mut self, note: &str) -> Self {
        self.note = Some(clip_note(note));
        self
    }

    /// The event with the request that caused it.
    #[must_use]
    pub fn asked_by(mut self, request: Request) -> Self {
        self.request = Some(Box::new(request));
        self
    }
}

impl Request {
    /// The request that `intent` records.
    pub fn of(intent: &Intent) -> Self {
        Request {
            subject: intent.subject.clone(),
            agent: intent.agent.clone(),
            run: intent.run.clone(),
            arguments: intent.arguments.clone(),
            bound: intent.bound.clone(),
        }
    }

    /// With only the start of long arguments, for a request that sent nothing.
    #[must_use]
    pub(crate) fn clipped(mut self) -> Self {
        const KEPT_BYTES: usize = 8192;
        if self.arguments.as_str().len() > KEPT_BYTES {
            self.arguments = clip(self.arguments.as_str(), KEPT_BYTES).to_raw();
        }
        self
    }
}

impl WriteJson for Event {
    fn write_json(&self, out: &mut String) {
        ObjectWriter::new()
            .field("at", format_time(self.at))
            .field("event", self.kind.name())
            .optional("by", self.by.as_ref())
            .optional("via", self.via.map(Via::name))
            .optional("note", self.note.as_ref())
            .optional("error", self.error.as_deref())
            .optional("facts", self.facts.as_ref())
            .write_json(out);
    }
}

pub(crate) fn clip_note(note: &str) -> String {
    clip(note, LONGEST_NOTE).into()
}
