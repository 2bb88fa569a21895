//! One tool's contract.

use std::time::Duration;

use interlock_json::{Object, RawJson};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::expression::{Expression, HistoryNeed};
use crate::fault::Location;
use crate::pattern::Pattern;
use crate::policy::{Approval, Check, FollowUp, OnUnknown, RateLimit, Reconcile, Retry, Scope};
use crate::route::Run;
use crate::schema::{Coercions, Schema};

#[derive(Clone, Debug)]
pub struct Tool {
    pub name: String,
    pub title: Option<String>,
    pub version: Option<String>,
    /// Former names, which can be called and are not listed.
    pub aliases: Vec<String>,
    pub deprecated: Option<Deprecation>,
    /// The lint rules that are silenced.
    pub allow: Vec<String>,
    /// The arguments that only an approving operator is shown.
    pub sensitive: Vec<String>,
    pub effect: Effect,
    pub role: Role,
    pub safe_in: Vec<Pattern>,
    pub description: Description,
    /// What the model is shown and held to: `input`, less the bound arguments.
    pub input: Schema,
    /// All of `input`, where it declares a bound argument.
    pub(crate) input_with_bound: Option<Schema>,
    pub coerce: Coercions,
    pub bind: Vec<(String, Expression)>,
    pub checks: Vec<Check>,
    /// `None` if no call is gated.
    pub approval: Option<Approval>,
    pub idempotency: Idempotency,
    pub retry: Retry,
    pub rate_limits: Vec<RateLimit>,
    /// `None` if it is irreversible.
    pub rollback: Option<FollowUp>,
    pub errors: Vec<DeclaredError>,
    pub timeout: Duration,
    pub on_unknown: OnUnknown,
    pub output_schema: Option<Schema>,
    pub output_cap: Option<OutputCap>,
    pub run: Option<Run>,
    /// The contract as it was written, which the ledger keeps. For a wrapped tool, its MCP definition.
    pub source: RawJson,
    /// Names `source`.
    pub digest: String,
    /// `None` for a wrapped tool.
    pub at: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    Read,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Data,
    Action,
    /// Its failure halts the run's other writes.
    Orchestration,
}

#[derive(Clone, Debug, Default)]
pub struct Description {
    pub summary: String,
    pub when_to_use: Vec<String>,
    pub when_not_to_use: Vec<String>,
    pub do_not_use_for: Vec<String>,
    pub usage: Vec<String>,
    pub examples: Vec<Object>,
}

#[derive(Clone, Debug)]
pub struct Deprecation {
    /// The last day, in UTC, on which it can be called.
    pub sunset: Option<Date>,
    pub successor: Option<String>,
}

/// How much of a result's text is shown at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutputCap {
    pub max_bytes: usize,
    /// The end is shown first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_tail: bool,
}

/// What makes two writes the same operation.
#[derive(Clone, Debug, Default)]
pub struct Idempotency {
    /// The backend makes a repeat harmless by itself.
    pub idempotent: bool,
    pub key: Option<String>,
    pub identity: Option<Identity>,
    pub ignore: Vec<String>,
    /// How long an identity stays taken after its call has settled.
    pub window: Duration,
    pub forward: Option<Forward>,
}

#[derive(Clone, Debug)]
pub enum Identity {
    All,
    Of(Vec<String>),
}

/// How the backend is given the call's id.
#[derive(Clone, Debug)]
pub enum Forward {
    Header(String),
    Argument(String),
}

/// A reply that the contract says took no effect.
#[derive(Clone, Debug)]
pub struct DeclaredError {
    pub code: String,
    pub http_status: Vec<u16>,
    pub exit_code: Vec<i32>,
    pub when: Option<Expression>,
    pub means: String,
    pub next: Option<Next>,
}

/// What a caller should do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Next {
    FixArguments,
    RetryLater,
    Wait,
    Stop,
}

impl Tool {
    /// Whether the definition is an upstream server's own, to be shown and answered unchanged.
    pub fn is_wrapped(&self) -> bool {
        self.at.is_none()
    }

    pub fn reconcile(&self) -> Option<&Reconcile> {
        if let OnUnknown::Reconcile(reconcile) = &self.on_unknown {
            Some(reconcile)
        } else {
            None
        }
    }

    /// Whether a call can be answered before it has settled.
    pub fn can_wait(&self) -> bool {
        self.approval.is_some()
            || (self.is_write() && !matches!(self.on_unknown, OnUnknown::Report))
    }

    /// Whether a check or the approval looks at the run's earlier calls.
    pub fn reads_history(&self) -> bool {
        self.conditions().any(|condition| condition.reads("calls"))
    }

    /// How much of the run its checks and its approval read. `None` if they read none.
    pub fn history_need(&self) -> Option<HistoryNeed> {
        HistoryNeed::merge_all(self.conditions().filter_map(Expression::history_need))
    }

    fn conditions(&self) -> impl Iterator<Item = &Expression> {
        let gate = self
            .approval
            .as_ref()
            .and_then(|approval| approval.when.as_ref());
        self.checks.iter().map(|check| &check.that).chain(gate)
    }

    pub fn needs_run(&self) -> bool {
        self.reads_history()
            || self
                .rate_limits
                .iter()
                .any(|limit| limit.scope == Scope::Run)
    }

    /// Whether only the fate of its answer tells a call's retry from a new call.
    pub fn is_keyless_write(&self) -> bool {
        self.is_write() && self.idempotency.key.is_none() && self.idempotency.identity.is_none()
    }

    pub fn is_write(&self) -> bool {
        self.effect == Effect::Write
    }
}

impl Deprecation {
    /// `now` is in milliseconds since 1970.
    pub fn is_over(&self, now: i64) -> bool {
        self.sunset.is_some_and(|sunset| sunset < day_of(now))
    }

    pub fn in_words(&self) -> String {
        let end = self
            .sunset
            .map(|sunset| format!(", and its last day is {sunset}"))
            .unwrap_or_default();
        let advice = self
            .successor
            .as_ref()
            .map(|tool| format!(" Use {tool} instead."))
            .unwrap_or_default();
        format!("This tool is deprecated{end}.{advice}")
    }
}

/// The day in UTC. `now` is in milliseconds since 1970.
pub fn day_of(now: i64) -> Date {
    jiff::Timestamp::from_millisecond(now)
        .unwrap_or_default()
        .to_zoned_datetime(jiff::tz::TimeZone::UTC)
        .date()
}

impl Effect {
    pub fn name(self) -> &'static str {
        match self {
            Effect::Read => "read",
            Effect::Write => "write",
        }
    }

    pub(crate) fn default_role(self) -> Role {
        match self {
            Effect::Read => Role::Data,
            Effect::Write => Role::Action,
        }
    }
}

impl Idempotency {
    /// Whether an argument counts when two calls are compared.
    pub fn compares(&self, name: &str) -> bool {
        self.key.as_deref() != Some(name) && !self.ignore.iter().any(|ignored| ignored == name)
    }

    /// Whether the backend makes a second send of one call harmless.
    pub fn makes_resending_safe(&self) -> bool {
        self.idempotent || self.forward.is_some()
    }

    pub fn forwarded_argument(&self) -> Option<&str> {
        if let Some(Forward::Argument(name)) = &self.forward {
            Some(name)
        } else {
            None
        }
    }
}

impl Next {
    pub fn name(self) -> &'static str {
        match self {
            Next::FixArguments => "fix_arguments",
            Next::RetryLater => "retry_later",
            Next::Wait => "wait",
            Next::Stop => "stop",
        }
    }
}
