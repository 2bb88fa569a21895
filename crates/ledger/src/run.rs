//! A run: the calls that an agent makes for one task.

use std::ops::Range;

use interlock_contract::Digest;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::caller::Caller;
use crate::intent::{Intent, run_name};
use crate::time::Millis;

/// How the id of an implicit run starts.
const IMPLICIT: &str = "mcp-";

/// Says which run is meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunKey {
    /// See [`Caller::tenant`].
    pub tenant: String,
    /// See [`Caller::subject`].
    pub subject: String,
    /// The run's id, or the start that the ids of a series share.
    pub id: String,
    /// The newest of a series of implicit runs is meant. A number follows `id` in each.
    pub is_series: bool,
}

/// A run as a store holds it. Its calls and its events are kept beside it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// See [`Caller::tenant`].
    pub tenant: String,
    /// See [`Caller::subject`].
    pub subject: String,
    /// Its caller's name for it.
    pub id: String,
    /// What has been decided about it.
    pub state: RunState,
    /// Grows with each change of `state`. At 0 nothing has been decided.
    pub version: i64,
    /// Grows whenever a call enters it, or one of its calls changes status.
    pub revision: i64,
    /// Refused and replayed calls too. The store counts them.
    pub calls_made: u32,
    /// When it last let a call go.
    pub last_admitted_at: Millis,
    /// When it last counted a call, or was decided on.
    pub updated_at: Millis,
}

/// The part of a run that is changed by compare-and-set. Stores keep it as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunState {
    /// Set once a final message is accepted, which closes the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// The orchestration calls, each with its last send, that no longer halt it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forgiven: Vec<(String, u32)>,
}

/// The final message that closed a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    /// One of the agent's `outcomes`.
    pub outcome: String,
    /// As much of it as an event keeps.
    pub message: String,
}

/// A call as its run lists it.
#[derive(Clone, Debug)]
pub struct Member {
    /// The call's id.
    pub id: String,
    /// Its version once the commit is written.
    pub version: i64,
    /// Its tool.
    pub tool: String,
    /// See [`crate::Terms::orchestrates`].
    pub orchestrates: bool,
}

impl RunKey {
    /// The run of this id.
    pub fn named(tenant: &str, subject: &str, id: &str) -> Self {
        RunKey {
            tenant: tenant.into(),
            subject: subject.into(),
            id: id.into(),
            is_series: false,
        }
    }

    /// The current one of a session's implicit runs.
    pub fn implicit(caller: &Caller, session: &str) -> Self {
        // Operators see a run's id, and must not learn the session's from it.
        let session = Digest::of(&["session", session]).to_string();
        RunKey {
            tenant: caller.tenant.clone(),
            subject: caller.subject.clone(),
            id: format!("{IMPLICIT}{session:.16}-"),
            is_series: true,
        }
    }

    /// The run that `intent` was made in.
    pub fn of(intent: &Intent) -> Option<Self> {
        let id = intent.run.as_ref()?;
        Some(RunKey::named(&intent.tenant, &intent.subject, id))
    }

    /// The same for all keys that can mean one run, so that they can share a lock.
    pub fn family(&self) -> Digest {
        let id = if self.id.starts_with(IMPLICIT) {
            self.id.trim_end_matches(|c: char| c.is_ascii_digit())
        } else {
            &self.id
        };
        Digest::of(&["runs", &self.tenant, &self.subject, id])
    }

    /// The ids that it can mean. The newest run that has one of them is meant.
    pub fn ids(&self) -> Range<String> {
        // A colon sorts just after the digits, and no id holds a control character.
        let beyond = if self.is_series { ':' } else { '\u{1}' };
        self.id.clone()..format!("{}{beyond}", self.id)
    }

    /// The [`Run::name`] of its run with this id.
    pub fn name_of(&self, id: &str) -> Digest {
        run_name(&self.tenant, &self.subject, id)
    }

    /// The run that it means before any is stored.
    pub fn first_run(&self, now: Millis) -> Run {
        let number = if self.is_series { "1" } else { "" };
        self.new_run(format!("{}{number}", self.id), now)
    }

    /// The run that follows `last` in the series.
    pub(crate) fn run_after(&self, last: &Run, now: Millis) -> Run {
        let number = last.id.strip_prefix(&self.id);
        let number: u64 = number.and_then(|text| text.parse().ok()).unwrap_or(0);
        self.new_run(format!("{}{}", self.id, number.saturating_add(1)), now)
    }

    /// A run of its tenant and subject, in which nothing has happened.
    pub fn new_run(&self, id: String, now: Millis) -> Run {
        Run {
            tenant: self.tenant.clone(),
            subject: self.subject.clone(),
            id,
            last_admitted_at: now,
            updated_at: now,
            ..Run::default()
        }
    }
}

impl Run {
    /// Names it among the runs of all tenants.
    pub fn name(&self) -> Digest {
        run_name(&self.tenant, &self.subject, &self.id)
    }

    /// The outcome with which it was closed.
    pub fn outcome(&self) -> Option<&str> {
        let ending = self.state.ending.as_ref()?;
        Some(&ending.outcome)
    }
}

impl Member {
    /// `call`, at the version that it has.
    pub fn of(call: &Call) -> Self {
        Member {
            id: call.id.clone(),
            version: call.version,
            tool: call.intent().tool.clone(),
            orchestrates: call.terms().orchestrates,
        }
    }

    /// Whether it is a call of one of `tools`, or of an orchestration tool. `None` is all.
    pub fn is_among(&self, tools: Option<&[String]>) -> bool {
        self.orchestrates || tools.is_none_or(|tools| tools.contains(&self.tool))
    }
}
