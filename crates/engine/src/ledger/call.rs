//! A call's record. Stores keep it as JSON: a field may be added with a default, and none may be
//! renamed or change its meaning without a migration.

use interlock_contract::Effect;
use interlock_json::{ObjectWriter, RawJson};
use serde::{Deserialize, Serialize};

use super::delivery::Delivery;
use super::lease::Lease;
use super::{Event, EventKind};
use crate::{Answer, Caller, Millis, Output, Problem, format_time};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub tenant: String,
    pub subject: String,
    pub agent: String,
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
    /// The contract's rules that any process must be able to apply without the contract.
    pub(crate) holds_unknown: bool,
    pub(crate) window_ms: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Succeeded,
    Refused,
    Failed,
    Pending,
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
    pub fn received(id: String, caller: &Caller, tool: &str, arguments: RawJson, now: Millis) -> Self {
        Call {
            id,
            tenant: caller.tenant.clone(),
            subject: caller.subject.clone(),
            agent: caller.agent.clone(),
            tool: tool.into(),
            effect: None,
            contract_version: None,
            contract_digest: None,
            arguments,
            bound: None,
            status: Status::Running,
            attempts: 0,
            output: None,
            error: None,
            warnings: Vec::new(),
            story: Vec::new(),
            created_at: now,
            admitted_at: now,
            updated_at: now,
            settled_at: None,
            sends: 0,
            doubts: Vec::new(),
            lease: None,
            delivery: Delivery::Done,
            holds_unknown: true,
            window_ms: 0,
        }
    }

    pub fn is_write(&self) -> bool {
        self.effect == Some(Effect::Write)
    }

    pub fn is_settled(&self) -> bool {
        self.settled_at.is_some()
    }

    /// When some process must look at the call, unless it changes first.
    pub fn due_at(&self) -> Option<Millis> {
        self.lease.map(|lease| lease.until)
    }

    /// Before this, the call is never pruned.
    pub fn kept_until(&self) -> Millis {
        self.settled_at.map_or(Millis::MAX, |settled| settled.saturating_add(self.window_ms))
    }

    pub(crate) fn settle(&mut self, status: Status, error: Option<Problem>, now: Millis) {
        (self.status, self.error, self.settled_at, self.lease) = (status, error, Some(now), None);
    }

    pub(crate) fn refuse(&mut self, problem: Problem, now: Millis) {
        self.tell(Event::new(EventKind::Refused, now).noting(&problem.code));
        self.settle(Status::Refused, Some(problem), now);
    }

    /// The call as an operator sees it in a list.
    pub fn overview(&self) -> ObjectWriter {
        self.add_context(Answer::of(self).summary())
    }

    /// The call as an operator sees it alone.
    pub fn in_full(&self) -> ObjectWriter {
        self.add_context(Answer::of(self).with_result()).field("story", &self.story)
    }

    fn add_context(&self, answer: ObjectWriter) -> ObjectWriter {
        let contract =
            |digest| ObjectWriter::new().field("version", &self.contract_version).field("digest", digest);
        answer
            .field("tenant", &self.tenant)
            .field("subject", &self.subject)
            .field("agent", &self.agent)
            .field("effect", self.effect.map(Effect::name))
            .field("contract", self.contract_digest.as_ref().map(contract))
            .field("arguments", &self.arguments)
            .optional("bound", self.bound.as_ref())
            .field("created_at", format_time(self.created_at))
            .field("settled_at", self.settled_at.map(format_time))
    }
}
