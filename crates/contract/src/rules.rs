//! What a call must meet to be let go. A tool has rules of its own, and those of each policy that
//! matches it.

use std::sync::Arc;
use std::time::Duration;

use interlock_json::RawJson;

use crate::advice::Advice;
use crate::amount::Amount;
use crate::duration::format_duration;
use crate::expression::Expression;
use crate::fault::Location;
use crate::quorum::Quorum;

/// The rules that a tool and a policy can both have.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// The name of the policy. `None` for a tool's own.
    pub policy: Option<String>,
    /// The agents whose calls they apply to. `None` is all.
    pub agents: Option<Vec<String>>,
    /// They only record what they would have done.
    pub is_observed: bool,
    /// Where it is false of the caller, the tool does not exist.
    pub available_when: Option<Expression>,
    /// The conditions that every call must meet.
    pub checks: Vec<Check>,
    /// `None` if no call is gated.
    pub approval: Option<Approval>,
    /// A call is admitted only within all of them.
    pub rate_limits: Vec<RateLimit>,
    /// What a call takes from each budget.
    pub spends: Vec<Spending>,
}

/// Rules for every tool that matches.
#[derive(Clone, Debug)]
pub struct Policy {
    /// What it adds to them.
    pub rules: Arc<Rules>,
    /// The names of the tools that it matches.
    pub tools: Vec<String>,
    /// As it was written.
    pub source: RawJson,
    /// Where it is declared.
    pub at: Location,
}

/// A condition that a call must meet to be admitted.
#[derive(Clone, Debug)]
pub struct Check {
    /// The condition.
    pub that: Expression,
    /// What the model is told if it does not hold.
    pub otherwise: Advice,
    /// It only records what it would have done.
    pub is_observed: bool,
}

/// Which calls wait for a person before they run.
#[derive(Clone, Debug)]
pub struct Approval {
    /// `None` gates every call.
    pub when: Option<Expression>,
    /// How long a call may wait for a decision.
    pub expires: Duration,
    /// The values that are put before the approver, by label.
    pub shows: Vec<(String, Expression)>,
    /// Who must approve.
    pub quorum: Quorum,
}

/// A sliding window over admitted calls: those of one tool, or of all of a policy's.
#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    /// How many are admitted in one window.
    pub calls: u32,
    /// The window's length.
    pub per: Duration,
    /// Whose calls are counted together.
    pub scope: Scope,
}

/// Whose calls a rate limit or a budget counts together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those of one tenant.
    Tenant,
    /// Those of one agent of one tenant.
    Agent,
    /// Those of one subject of one tenant.
    Subject,
    /// Those of one run.
    Run,
    /// Everyone's.
    Global,
}

/// A cap on a sum, over any tools.
#[derive(Clone, Debug)]
pub struct Budget {
    /// By which tools spend it.
    pub name: String,
    /// The most that one window may hold.
    pub max: Amount,
    /// The length of the sliding window. `None` is the whole of a run.
    pub per: Option<Duration>,
    /// Whose calls are added up.
    pub scope: Scope,
    /// A call past `max` waits for a person. Otherwise it is refused.
    pub asks_when_over: bool,
    /// It only records what it would have done.
    pub is_observed: bool,
    /// Where it is declared.
    pub at: Location,
}

/// What a call takes from one budget.
#[derive(Clone, Debug)]
pub struct Spending {
    /// The budget.
    pub budget: Arc<Budget>,
    /// Gives the amount.
    pub amount: Expression,
}

impl Rules {
    /// How reports name one of them: in these words, and by its policy.
    pub fn name_of(&self, rule: &str) -> String {
        match &self.policy {
            Some(policy) => format!("{rule} (policy {policy})"),
            None => rule.into(),
        }
    }

    /// Whether they hold for this agent's calls.
    pub fn apply_to(&self, agent: &str) -> bool {
        let agents = self.agents.as_ref();
        agents.is_none_or(|agents| agents.iter().any(|named| named == agent))
    }

    /// Whether they can make a call wait for a person.
    pub fn can_gate(&self) -> bool {
        let asks = |spending: &Spending| spending.budget.asks_when_over;
        self.approval.is_some() || self.spends.iter().any(asks)
    }

    /// All that a judgement of a call evaluates.
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let checks = self.checks.iter().map(|check| &check.that);
        let of_approval = self.approval.iter().flat_map(|approval| {
            let shown = approval.shows.iter().map(|(_, value)| value);
            approval.when.iter().chain(shown)
        });
        let amounts = self.spends.iter().map(|spending| &spending.amount);
        checks.chain(of_approval).chain(amounts)
    }

    /// Whether one of them reads the call's run, or counts by it.
    pub fn need_run(&self) -> bool {
        let of_limits = self.rate_limits.iter().map(|limit| limit.scope);
        let of_budgets = self.spends.iter().map(|spending| spending.budget.scope);
        of_limits.chain(of_budgets).any(|scope| scope == Scope::Run)
            || self.expressions().any(|rule| rule.reads("calls"))
    }
}

impl Approval {
    /// How long a call waits for a decision, unless its contract says otherwise.
    pub const DEFAULT_EXPIRY: Duration = Duration::from_secs(24 * 3600);
}

impl RateLimit {
    /// Such as "30 calls in 1m (tenant)".
    pub fn in_words(&self) -> String {
        format!(
            "{} calls in {} ({})",
            self.calls,
            format_duration(self.per),
            self.scope.name()
        )
    }
}

impl Budget {
    /// One with the same terms and a sum of its own, for what an observed policy would spend.
    pub fn observed_twin(&self) -> Budget {
        Budget {
            name: format!("{} (observed)", self.name),
            ..self.clone()
        }
    }

    /// Such as "5000 in 1d for each tenant".
    pub fn in_words(&self) -> String {
        let window = self.per.map(|per| format!(" in {}", format_duration(per)));
        let window = window.unwrap_or_default();
        format!("{}{window} {}", self.max, self.scope.in_words())
    }

    /// [`Budget::in_words`], and what becomes of a call that is past it.
    pub fn terms_in_words(&self) -> String {
        let over = if self.asks_when_over {
            "needs approval"
        } else {
            "is refused"
        };
        format!("{}; more {over}", self.in_words())
    }
}

impl Scope {
    /// Every scope.
    pub const ALL: [Scope; 5] = [
        Scope::Tenant,
        Scope::Agent,
        Scope::Subject,
        Scope::Run,
        Scope::Global,
    ];

    /// As a catalog spells it.
    pub fn name(self) -> &'static str {
        match self {
            Scope::Tenant => "tenant",
            Scope::Agent => "agent",
            Scope::Subject => "subject",
            Scope::Run => "run",
            Scope::Global => "global",
        }
    }

    /// Such as "for each tenant".
    pub fn in_words(self) -> String {
        match self {
            Scope::Global => "for all tenants together".into(),
            other => format!("for each {}", other.name()),
        }
    }
}
