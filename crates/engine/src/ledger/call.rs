//! A call's record. Stores keep it as JSON: a field may be added with a default, and none may be
//! renamed or change its meaning without a migration.

use interlock_contract::{Effect, OutputCap};
use interlock_json::{MAX_DEPTH, Object, RawJson, WriteJson, parse_object};
use serde::{Deserialize, Serialize};

use super::approval::Gate;
use super::delivery::Delivery;
use super::lease::Lease;
use super::plan::Plan;
use super::{Event, EventKind};
use crate::{Caller, Lookup, Millis, Output, Problem, RunLookup, RunName};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tenant: String,
    pub subject: String,
    pub agent: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) claims: Option<RawJson>,
    /// The other subjects whose repeats have joined it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) joined_by: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    pub tool: String,
    /// `None` for a tool that does not exist.
    pub effect: Option<Effect>,
    pub contract_version: Option<String>,
    pub contract_digest: Option<String>,
    /// An object, or a string with text that was refused or too long to keep.
    pub arguments: RawJson,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound: Option<RawJson>,

    pub status: Status,
    /// Sends since the call was last admitted.
    pub attempts: u32,
    /// Kept apart from the rest of the record, so that lists need not load it.
    #[serde(skip)]
    pub output: Option<Output>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Problem>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    pub story: Vec<Event>,

    pub created_at: Millis,
    /// Later than `created_at` if the call failed and was repeated.
    pub admitted_at: Millis,
    pub updated_at: Millis,
    /// `None` while the call can still change by itself, or waits for a person.
    pub settled_at: Option<Millis>,

    /// All sends ever made. Each is known by its number.
    pub(crate) sends: u32,
    /// The sends that may have taken effect. While there is one, the call cannot be `failed`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) doubts: Vec<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) lease: Option<Lease>,
    pub(crate) delivery: Delivery,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) plan: Option<Plan>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) gate: Option<Gate>,
    /// Where it is to go, for a call that may be sent later by another process.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) destination: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) http_status: Option<u16>,
    #[serde(default)]
    pub(crate) first_sent_at: Millis,
    /// Reconciling reads since the last send.
    #[serde(default)]
    pub(crate) readings: u32,
    /// Sends that a read or a person took not to have landed, and that were never answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) ruled_out: Vec<u32>,
    /// The tool itself has answered a send with success.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) confirmed: bool,
    /// A late answer has contradicted a decision.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) contested: bool,
    /// An operator has freed its identity.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) released: bool,
    /// The call that this one undoes, and the one that has undone it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compensates: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undone_by: Option<String>,

    /// The contract's rules that any process must be able to apply without the contract.
    pub(crate) holds_unknown: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) follows_up: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) orchestrates: bool,
    pub(crate) window_ms: Millis,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) output_cap: Option<OutputCap>,
    /// The arguments to mask.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) sensitive: Vec<String>,
    /// Its catalog has a webhook.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) notifies: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) notice: Option<super::notice::Notice>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Succeeded,
    Refused,
    Failed,
    Pending,
    #[default]
    Running,
    Unknown,
    RolledBack,
}

impl Status {
    pub const ALL: [Status; 7] = [
        Status::Succeeded,
        Status::Refused,
        Status::Failed,
        Status::Pending,
        Status::Running,
        Status::Unknown,
        Status::RolledBack,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Status::Succeeded => "succeeded",
            Status::Refused => "refused",
            Status::Failed => "failed",
            Status::Pending => "pending",
            Status::Running => "running",
            Status::Unknown => "unknown",
            Status::RolledBack => "rolled_back",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.name() == name)
    }
}

impl Call {
    /// A call that has been received, and of which nothing is decided.
    pub fn received(
        id: String,
        caller: &Caller,
        tool: &str,
        arguments: RawJson,
        now: Millis,
    ) -> Self {
        Call {
            id,
            tenant: caller.tenant.clone(),
            subject: caller.subject.clone(),
            agent: caller.agent.clone(),
            tool: tool.into(),
            claims: Some(&caller.claims)
                .filter(|claims| !claims.is_empty())
                .map(WriteJson::to_raw),
            arguments,
            created_at: now,
            admitted_at: now,
            updated_at: now,
            holds_unknown: true,
            ..Call::default()
        }
    }

    pub(crate) fn caller(&self) -> Caller {
        Caller {
            tenant: self.tenant.clone(),
            agent: self.agent.clone(),
            subject: self.subject.clone(),
            claims: object(self.claims.as_ref()),
        }
    }

    pub(crate) fn is_known_to(&self, subject: &str) -> bool {
        self.subject == subject || self.joined_by.iter().any(|joined| joined == subject)
    }

    pub(crate) fn given_arguments(&self) -> Object {
        object(Some(&self.arguments))
    }

    /// Given, then bound.
    pub(crate) fn all_arguments(&self) -> Object {
        self.given_arguments()
            .members()
            .iter()
            .chain(object(self.bound.as_ref()).members())
            .cloned()
            .collect()
    }

    /// The call, and the one that it undoes, whose status follows its own.
    pub(crate) fn lookup(&self) -> Lookup {
        Lookup {
            calls: [&self.id]
                .into_iter()
                .chain(&self.compensates)
                .cloned()
                .collect(),
            ..Lookup::default()
        }
    }

    pub(crate) fn run_lookup(&self, with_calls: bool) -> Option<RunLookup> {
        Some(RunName::Named(self.run.clone()?).lookup(&self.caller(), with_calls))
    }

    /// Whether a caller would still be kept waiting: through its attempts, and the first reconciling read.
    pub fn is_underway(&self) -> bool {
        self.status == Status::Running
            || (self.status == Status::Unknown && self.plan.is_some() && self.readings == 0)
    }

    pub fn is_write(&self) -> bool {
        self.effect == Some(Effect::Write)
    }

    pub fn is_settled(&self) -> bool {
        self.settled_at.is_some()
    }

    /// When some process must look at the call, unless it changes first.
    pub fn due_at(&self) -> Option<Millis> {
        let expiry = self
            .gate
            .as_ref()
            .filter(|_| self.status == Status::Pending)
            .map(|gate| gate.expires_at);
        let idle = || {
            expiry
                .into_iter()
                .chain(self.notice.and_then(|notice| notice.due))
                .min()
        };
        self.lease
            .map(|lease| lease.until)
            .or(self.plan.map(|plan| plan.at))
            .or_else(idle)
    }

    /// Before this, the call is never pruned.
    pub fn kept_until(&self) -> Millis {
        let denial_counts_until = self.gate.as_ref().map_or(0, |gate| gate.expires_at);
        self.settled_at.map_or(Millis::MAX, |settled| {
            settled
                .saturating_add(self.window_ms)
                .max(denial_counts_until)
        })
    }

    pub(crate) fn settle(&mut self, status: Status, error: Option<Problem>, now: Millis) {
        (self.status, self.error, self.settled_at) = (status, error, Some(now));
        (self.lease, self.plan) = (None, None);
    }

    pub(crate) fn fail(&mut self, problem: Problem, output: Option<Output>, now: Millis) {
        self.output = output;
        self.settle(Status::Failed, Some(problem), now);
    }

    pub(crate) fn refuse(&mut self, problem: Problem, now: Millis) {
        self.tell(Event::new(EventKind::Refused, now).noting(&problem.code));
        self.settle(Status::Refused, Some(problem), now);
    }
}

fn object(text: Option<&RawJson>) -> Object {
    text.and_then(|text| parse_object(text.as_str(), MAX_DEPTH).ok())
        .unwrap_or_default()
}
