//! One tool's contract.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use interlock_json::{Object, RawJson};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::expression::{Expression, HistoryNeed, Variables};
use crate::fact::Fact;
use crate::failure::{EffectCount, Fallback, Follow, FollowUp, OnUnknown, Reconcile, Retry};
use crate::fault::Location;
use crate::observed::Observing;
use crate::omit::Omit;
use crate::pattern::Pattern;
use crate::route::Run;
use crate::rules::Rules;
use crate::schema::{Coercions, Schema};

/// A tool's contract: what it takes, how risky it is, and what to do when it fails.
#[derive(Clone, Debug)]
pub struct Tool {
    /// The name under which it is listed and called.
    pub name: String,
    /// A name for people, which clients may show.
    pub title: Option<String>,
    /// The author's label for this version of the contract.
    pub version: Option<String>,
    /// Former names, which can be called and are not listed.
    pub aliases: Vec<String>,
    /// Set if callers should move off it.
    pub deprecated: Option<Deprecation>,
    /// The lint rules that are silenced.
    pub allow: Vec<String>,
    /// The arguments that only an approving operator is shown.
    pub sensitive: Vec<String>,
    /// Whether a call can change anything.
    pub effect: Effect,
    /// Its part in a run.
    pub role: Role,
    /// The patterns of the agents that may have it.
    pub safe_in: Vec<Pattern>,
    /// What the model is told about it.
    pub description: Description,
    /// What the model is shown and held to: `input`, less the bound arguments.
    pub input: Schema,
    /// All of `input`, where it declares a bound argument.
    pub(crate) input_with_bound: Option<Schema>,
    /// The lossless readings that are tried on invalid arguments.
    pub coerce: Coercions,
    /// The arguments that the gateway sets, each from an expression. The model never sees them.
    pub bind: Vec<(String, Expression)>,
    /// The labels by which policies match it.
    pub tags: Vec<String>,
    /// What is read before a call is judged. Each stands after those that it needs.
    pub facts: Vec<Fact>,
    /// Names the resource that a write has to itself.
    pub one_at_a_time: Option<Expression>,
    /// Its own rules. See [`Tool::rules_for`].
    pub rules: Rules,
    /// Those of each policy that matches it.
    pub policies: Vec<Arc<Rules>>,
    /// The rules that have `observe: true`. They are in neither of the two above.
    pub observing: Observing,
    /// Its `drill.count`.
    pub effect_count: Option<EffectCount>,
    /// How the repeat of a write is recognised.
    pub idempotency: Idempotency,
    /// Which failures are followed by another send.
    pub retry: Retry,
    /// A read's other implementations, in the order in which they are tried.
    pub fallbacks: Vec<Fallback>,
    /// Set if a success may only mean "accepted".
    pub follow: Option<Follow>,
    /// Holds of a reply which, to a resend after doubt, means that the effect is there.
    pub already_done: Option<Expression>,
    /// The identities that its success frees: each a tool, and the arguments that make one.
    pub releases: Vec<FollowUp>,
    /// What the model never gets of its results.
    pub omit: Omit,
    /// The expressions, of any tool, that read the headers of its replies.
    pub(crate) header_readers: Vec<Expression>,
    /// `None` if it is irreversible.
    pub rollback: Option<FollowUp>,
    /// The replies that took no effect. The first that matches counts.
    pub errors: Vec<DeclaredError>,
    /// For one attempt.
    pub timeout: Duration,
    /// What follows when a write may or may not have taken effect.
    pub on_unknown: OnUnknown,
    /// What a result should look like.
    pub output_schema: Option<Schema>,
    /// `None` if a result is shown whole, however long it is.
    pub output_cap: Option<OutputCap>,
    /// Whether the text of an error that `errors` does not declare is kept from the model.
    pub hides_undeclared_errors: bool,
    /// The `_meta` of its MCP definition, such as an app's `ui`.
    pub meta: Option<RawJson>,
    /// How a plugin runs it. Without one, the program that embeds the gateway must.
    pub run: Option<Run>,
    /// The contract as it was written, which the ledger keeps. For a wrapped tool, its MCP definition.
    pub source: RawJson,
    /// Names `source`.
    pub digest: String,
    /// `None` for a wrapped tool.
    pub at: Option<Location>,
}

/// Whether a tool's calls can change anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// They change nothing.
    Read,
    /// They may change something.
    Write,
}

/// A tool's part in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It fetches context. A read's default.
    Data,
    /// It acts on the outside. A write's default.
    Action,
    /// Its failure halts the run's other writes.
    Orchestration,
}

/// The parts from which [`Tool::model_description`] is put together.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// What the tool does. It comes first, under no heading.
    pub summary: String,
    /// The situations that call for it.
    pub when_to_use: Vec<String>,
    /// The situations in which it should not be called.
    pub when_not_to_use: Vec<String>,
    /// The tasks that it is not meant for.
    pub do_not_use_for: Vec<String>,
    /// Advice on calling it, to which the rules that the contract enforces are added.
    pub usage: Vec<String>,
    /// The arguments of sample calls.
    pub examples: Vec<Object>,
}

/// When a tool goes, and what replaces it.
#[derive(Clone, Debug)]
pub struct Deprecation {
    /// The last day, in UTC, on which it can be called.
    pub sunset: Option<Date>,
    /// The tool to use instead.
    pub successor: Option<String>,
}

/// How much of a result's text is shown at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutputCap {
    /// The size of one page.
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
    /// The argument in which the caller names its operation.
    pub key: Option<String>,
    /// The arguments whose equality makes two writes one operation, whatever their keys.
    pub identity: Option<Identity>,
    /// The arguments that a retry may reword.
    pub ignore: Vec<String>,
    /// How long an identity stays taken after its call has settled.
    pub window: Duration,
    /// Each subject has keys and identities of its own. Otherwise a tenant shares them.
    pub is_per_subject: bool,
    /// Set if the backend is given the call's id, by which it can tell a second send.
    pub forward: Option<Forward>,
}

/// The arguments that identify an operation.
#[derive(Clone, Debug)]
pub enum Identity {
    /// All but the key and those that are ignored.
    All,
    /// Those with these names.
    Of(Vec<String>),
}

/// How the backend is given the call's id.
#[derive(Clone, Debug)]
pub enum Forward {
    /// In the HTTP header of this name.
    Header(String),
    /// In the argument of this name.
    Argument(String),
}

/// A reply that the contract says took no effect.
#[derive(Clone, Debug)]
pub struct DeclaredError {
    /// The error code that the caller is given.
    pub code: String,
    /// The HTTP statuses that it covers, if it goes by status.
    pub http_status: Vec<u16>,
    /// A command's exit codes that it covers, if it goes by exit code.
    pub exit_code: Vec<i32>,
    /// A condition on the reply. Beside a status or an exit code, both must hold.
    pub when: Option<Expression>,
    /// What the model is told.
    pub means: String,
    /// What the caller should do about it, if the contract says.
    pub next: Option<Next>,
}

/// What a caller should do about an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Next {
    /// Call again with other arguments.
    FixArguments,
    /// Make the same call after a pause.
    RetryLater,
    /// Do not call again: the answer is still to come.
    Wait,
    /// Give this call up.
    Stop,
}

impl Tool {
    /// Whether the definition is an upstream server's own, to be shown and answered unchanged.
    pub fn is_wrapped(&self) -> bool {
        self.at.is_none()
    }

    /// The program that has it, if it is a function.
    pub fn application(&self) -> Option<&str> {
        match &self.run {
            Some(Run::Function { application }) => Some(application),
            _ => None,
        }
    }

    /// How an unknown outcome is looked into, if `on_unknown` says to.
    pub fn reconcile(&self) -> Option<&Reconcile> {
        if let OnUnknown::Reconcile(reconcile) = &self.on_unknown {
            Some(reconcile)
        } else {
            None
        }
    }

    /// Its own rules, and then those of its policies.
    pub fn all_rules(&self) -> impl Iterator<Item = &Rules> + Clone {
        std::iter::once(&self.rules).chain(self.policies.iter().map(Arc::as_ref))
    }

    /// Those of [`Tool::all_rules`] that hold for this agent's calls.
    pub fn rules_for<'a>(&'a self, agent: &'a str) -> impl Iterator<Item = &'a Rules> + Clone {
        self.all_rules().filter(move |rules| rules.apply_to(agent))
    }

    /// Takes its own rules and its policies away, for a trial.
    pub fn drop_rules(&mut self) {
        self.rules = Rules::default();
        self.policies.clear();
        self.observing = Observing::default();
    }

    /// Whether some callers do not have it.
    pub fn is_conditional(&self) -> bool {
        self.all_rules().any(|rules| rules.available_when.is_some())
    }

    /// Whether a caller of this agent has it. `caller` gives the variable of that name. A condition
    /// that cannot be evaluated does not hold.
    pub fn is_available(&self, agent: &str, caller: impl FnOnce() -> Variables) -> bool {
        let caller = LazyCell::new(caller);
        self.rules_for(agent)
            .filter_map(|rules| rules.available_when.as_ref())
            .all(|when| when.holds(&caller) == Ok(true))
    }

    /// Whether a call can be made to wait for a person.
    pub fn can_be_gated(&self) -> bool {
        self.all_rules().any(Rules::can_gate)
    }

    /// The groups that any of its approvals names.
    pub fn approving_groups(&self) -> Vec<String> {
        let approvals = self.all_rules().filter_map(|rules| rules.approval.as_ref());
        let groups = approvals.flat_map(|approval| approval.quorum.groups());
        Vec::from_iter(BTreeSet::from_iter(groups.cloned()))
    }

    /// Whether a call can be answered before it has settled.
    pub fn can_wait(&self) -> bool {
        let can_be_held = self.is_write() && !matches!(self.on_unknown, OnUnknown::Report);
        can_be_held || self.can_be_gated() || self.follow.is_some()
    }

    /// Whether a call is recorded first and judged afterwards, on the world as it is just then.
    pub fn needs_preparation(&self) -> bool {
        !self.facts.is_empty()
            || self.one_at_a_time.is_some()
            || !self.releases.is_empty()
            || self.late_binds().next().is_some()
            || self.all_rules().any(|rules| !rules.spends.is_empty())
    }

    /// Whether its rules may say something else by the time of a retry.
    pub fn judges_retries(&self) -> bool {
        self.needs_preparation() || self.conditions().any(Expression::reads_world)
    }

    /// The binds that are made from a fact or the clock, anew at each judgement.
    pub fn late_binds(&self) -> impl Iterator<Item = &(String, Expression)> + Clone {
        self.bind.iter().filter(|(_, value)| value.reads_world())
    }

    /// The reads that the gateway makes on a call's behalf.
    pub fn reads(&self) -> impl Iterator<Item = &FollowUp> {
        let reconciling = self.reconcile().map(|reconcile| &reconcile.read);
        let following = self.follow.as_ref().map(|follow| &follow.read);
        let of_facts = self
            .facts
            .iter()
            .chain(&self.observing.facts)
            .filter_map(Fact::read);
        of_facts.chain(reconciling).chain(following)
    }

    /// Its `run`, and then that of each fallback.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        let others = self.fallbacks.iter().map(|fallback| &fallback.run);
        self.run.iter().chain(others)
    }

    /// Whether some expression reads the headers of its replies.
    pub fn wants_headers(&self) -> bool {
        !self.header_readers.is_empty()
    }

    /// Whether some expression names this header. Only those are kept: others may hold a session.
    pub fn keeps_header(&self, name: &str) -> bool {
        let names_it = |reader: &Expression| {
            let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
            let mut words = reader.source().split(|c| !is_in_name(c));
            words.any(|word| word == name)
        };
        self.header_readers.iter().any(names_it)
    }

    /// Whether a rule looks at the run's earlier calls.
    pub fn reads_history(&self) -> bool {
        self.conditions().any(|condition| condition.reads("calls"))
    }

    /// How much of the run its rules read. `None` if they read none.
    pub fn history_need(&self) -> Option<HistoryNeed> {
        HistoryNeed::merge_all(self.conditions().filter_map(Expression::history_need))
    }

    fn conditions(&self) -> impl Iterator<Item = &Expression> {
        self.all_rules().flat_map(Rules::expressions)
    }

    /// Whether a rule depends on the run of some agent's call.
    pub fn needs_run(&self) -> bool {
        self.all_rules().any(Rules::need_run)
    }

    /// Whether only the fate of its answer tells a call's retry from a new call.
    pub fn is_keyless_write(&self) -> bool {
        self.is_write() && self.idempotency.key.is_none() && self.idempotency.identity.is_none()
    }

    /// Whether a call can change anything.
    pub fn is_write(&self) -> bool {
        self.effect == Effect::Write
    }
}

impl DeclaredError {
    /// Whether it has no status or condition, so that only a function can give it, by its code.
    pub fn is_only_raised(&self) -> bool {
        self.http_status.is_empty() && self.exit_code.is_empty() && self.when.is_none()
    }
}

impl Deprecation {
    /// `now` is in milliseconds since 1970.
    pub fn is_over(&self, now: i64) -> bool {
        self.sunset.is_some_and(|sunset| sunset < day_of(now))
    }

    /// The notice for a model, with the last day and the successor if they are known.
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

impl Role {
    /// Every role, with its name in a catalog.
    pub const NAMES: [(&str, Role); 3] = [
        ("data", Role::Data),
        ("action", Role::Action),
        ("orchestration", Role::Orchestration),
    ];
}

impl Effect {
    /// Both effects, with their names in a catalog.
    pub const NAMES: [(&str, Effect); 2] = [("read", Effect::Read), ("write", Effect::Write)];

    /// As a catalog spells it.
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

    /// The argument that carries the call's id, if one does.
    pub fn forwarded_argument(&self) -> Option<&str> {
        if let Some(Forward::Argument(name)) = &self.forward {
            Some(name)
        } else {
            None
        }
    }
}

impl Next {
    /// As catalogs and answers spell it.
    pub fn name(self) -> &'static str {
        match self {
            Next::FixArguments => "fix_arguments",
            Next::RetryLater => "retry_later",
            Next::Wait => "wait",
            Next::Stop => "stop",
        }
    }
}
