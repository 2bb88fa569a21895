//! Who asked, for which tool, with what, and under which contract.
//!
//! Stores keep these types as JSON. A field may be added with a default. None may be renamed or
//! change its meaning without a migration.

use std::ops::Not;

use interlock_contract::{
    Amount, Digest, Effect, EventType, Omit, OnUnknown, OutputCap, Quorum, Role, Scope, Tool,
};
use interlock_json::{MAX_DEPTH, Object, RawJson, WriteJson, parse_object};
use serde::{Deserialize, Serialize};

use crate::caller::Caller;
use crate::observed::Observed;
use crate::time::{Millis, millis};

/// One request for a call. Once it is recorded it never changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Intent {
    /// When it was made.
    pub at: Millis,
    /// See [`Caller::tenant`].
    pub tenant: String,
    /// See [`Caller::subject`].
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subject: String,
    /// See [`Caller::delegate`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delegate: Option<String>,
    /// See [`Caller::agent`].
    pub agent: String,
    /// See [`Caller::claims`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims: Option<RawJson>,
    /// The id of the run that it was made in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// The catalog's name for the tool, or the name that was sent if there is no such tool.
    pub tool: String,
    /// An object, or a string with text that was refused or too long to keep.
    pub arguments: RawJson,
    /// The arguments that the gateway set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bound: Option<RawJson>,
    /// What the gateway read in order to judge it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub facts: Option<FactRecord>,
    /// What it takes from each budget, by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spends: Vec<(String, Amount)>,
    /// What its caller is told of the request itself, such as a coercion.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The observed rules that would have stopped it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observed: Vec<Observed>,
    /// Set if it needs a person's approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gate: Option<Gate>,
    /// What its contract said.
    pub terms: Terms,
}

/// The facts of one judgement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FactRecord {
    /// The judgement's `now`. Each fact was read after it.
    pub at: Millis,
    /// An object, by name.
    pub values: RawJson,
}

/// The part of a contract that any process must be able to apply without the contract.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// `None` for a tool that does not exist.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effect: Option<Effect>,
    /// The contract's own `version`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Names the contract, which the store keeps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// A digest of where the call is to go, if another process may come to send it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub destination: Option<String>,
    /// What follows a send that gets no answer.
    #[serde(default, skip_serializing_if = "WhenUnknown::is_hold")]
    pub when_unknown: WhenUnknown,
    /// Its failure halts its run.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub orchestrates: bool,
    /// How long its identity stays taken once it has settled.
    pub window_ms: Millis,
    /// How much of its result is shown at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_cap: Option<OutputCap>,
    /// What its caller never gets of its result.
    #[serde(default, skip_serializing_if = "Omit::is_empty")]
    pub omit: Omit,
    /// Its tool's tags, which rules see in `calls`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The groups that may resolve, release and roll it back. If there are none, any operator may.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// The arguments to redact.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sensitive: Vec<String>,
    /// Its catalog has a webhook.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub notifies: bool,
    /// What that webhook is told of, if it is not [`EventType::NEEDING_A_PERSON`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub notifies_of: Option<Vec<EventType>>,
    /// The program whose function it calls.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub application: Option<String>,
}

/// A contract's `on_unknown`, as far as it matters without the contract.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenUnknown {
    /// It waits for a person, and blocks its repeats.
    #[default]
    Hold,
    /// Its caller is told, and it blocks nothing.
    Report,
    /// A gateway retries or reconciles it. Only such a call is ever recovered.
    Recover,
}

/// Why a call needs approval, and for how long one counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gate {
    /// The condition that held, in words for the approver.
    pub why: String,
    /// After this the call is not sent, and a denial no longer counts.
    pub expires_at: Millis,
    /// An object with the values that are put before the approver, by label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shows: Option<RawJson>,
    /// The budgets that an approval lets it exceed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub over_budgets: Vec<String>,
    /// Who must approve. Each must be met.
    #[serde(default = "any_operator")]
    pub needs: Vec<Quorum>,
}

fn any_operator() -> Vec<Quorum> {
    vec![Quorum::ANY_OPERATOR]
}

impl Gate {
    /// Whether any one operator can approve it.
    pub fn is_plain(&self) -> bool {
        self.needs == [Quorum::ANY_OPERATOR]
    }

    /// Such as "2 of finance".
    pub fn needs_in_words(&self) -> String {
        let each: Vec<_> = self.needs.iter().map(Quorum::in_words).collect();
        each.join(", and ")
    }
}

impl Intent {
    /// A request of `caller`'s, in no run and under no contract.
    pub fn new(caller: &Caller, tool: &str, arguments: RawJson, at: Millis) -> Self {
        let has_claims = !caller.claims.is_empty();
        Intent {
            at,
            tenant: caller.tenant.clone(),
            subject: caller.subject.clone(),
            delegate: caller.delegate.clone(),
            agent: caller.agent.clone(),
            claims: has_claims.then(|| caller.claims.to_raw()),
            run: None,
            tool: tool.into(),
            arguments,
            bound: None,
            facts: None,
            spends: Vec::new(),
            warnings: Vec::new(),
            observed: Vec::new(),
            gate: None,
            terms: Terms::default(),
        }
    }

    /// Who asked.
    pub fn caller(&self) -> Caller {
        Caller {
            tenant: self.tenant.clone(),
            agent: self.agent.clone(),
            subject: self.subject.clone(),
            claims: object(self.claims.as_ref()),
            delegate: self.delegate.clone(),
            warning: None,
        }
    }

    /// What the caller sent. It is empty if the text was refused.
    pub fn given_arguments(&self) -> Object {
        object(Some(&self.arguments))
    }

    /// What the gateway set.
    pub fn bound_arguments(&self) -> Object {
        object(self.bound.as_ref())
    }

    /// Whether its tool can change anything.
    pub fn is_write(&self) -> bool {
        self.terms.effect == Some(Effect::Write)
    }

    /// The given arguments, then the bound ones.
    pub fn all_arguments(&self) -> Object {
        let mut all = self.given_arguments();
        for (name, value) in self.bound_arguments().members() {
            all.insert(name, value.clone());
        }
        all
    }

    /// Its facts, by name.
    pub fn fact_values(&self) -> Object {
        object(self.facts.as_ref().map(|facts| &facts.values))
    }

    /// The values that its approver is shown, by label.
    pub fn shown_values(&self) -> Object {
        object(self.gate.as_ref().and_then(|gate| gate.shows.as_ref()))
    }

    /// The tenant, the agent or subject, and the run, as far as they tell whose call it is in `scope`.
    pub(crate) fn owner_in(&self, scope: Scope) -> [&str; 3] {
        match scope {
            Scope::Global => ["", "", ""],
            Scope::Tenant => [&self.tenant, "", ""],
            Scope::Agent => [&self.tenant, &self.agent, ""],
            Scope::Subject => [&self.tenant, &self.subject, ""],
            Scope::Run => [
                &self.tenant,
                &self.subject,
                self.run.as_deref().unwrap_or_default(),
            ],
        }
    }

    /// Names its run among those of all tenants.
    pub(crate) fn run_name(&self) -> Option<Digest> {
        Some(run_name(&self.tenant, &self.subject, self.run.as_ref()?))
    }

    pub(crate) fn is_approved_over(&self, budget: &str) -> bool {
        let mut named = self.gate.iter().flat_map(|gate| &gate.over_budgets);
        named.any(|name| name == budget)
    }

    /// Whether a gateway could send it with no further request: after an approval, or in recovery.
    pub fn can_be_sent_later(&self) -> bool {
        self.gate.is_some() || self.terms.when_unknown == WhenUnknown::Recover
    }
}

impl Terms {
    /// The terms of `contract`, whose calls go to `destination`.
    pub fn of(contract: &Tool, destination: &str, notifies: bool) -> Self {
        let when_unknown = match contract.on_unknown {
            OnUnknown::Hold => WhenUnknown::Hold,
            OnUnknown::Report => WhenUnknown::Report,
            OnUnknown::Retry | OnUnknown::Reconcile(_) => WhenUnknown::Recover,
        };
        let may_change_hands = when_unknown == WhenUnknown::Recover
            || contract.can_be_gated()
            || contract.follow.is_some();
        Terms {
            effect: Some(contract.effect),
            version: contract.version.clone(),
            digest: Some(contract.digest.clone()),
            destination: may_change_hands.then(|| destination.into()),
            when_unknown,
            orchestrates: contract.role == Role::Orchestration,
            window_ms: millis(contract.idempotency.window),
            output_cap: contract.output_cap,
            omit: contract.omit.clone(),
            tags: contract.tags.clone(),
            groups: contract.approving_groups(),
            sensitive: contract.sensitive.clone(),
            notifies,
            notifies_of: None,
            application: contract.application().map(String::from),
        }
    }

    pub(crate) fn has_webhook_for(&self, kind: EventType) -> bool {
        let chosen = self.notifies_of.as_deref();
        self.notifies
            && chosen
                .unwrap_or(&EventType::NEEDING_A_PERSON)
                .contains(&kind)
    }
}

impl WhenUnknown {
    fn is_hold(&self) -> bool {
        *self == WhenUnknown::Hold
    }
}

/// Names a run among those of all tenants.
pub(crate) fn run_name(tenant: &str, subject: &str, id: &str) -> Digest {
    Digest::of(&["run", tenant, subject, id])
}

fn object(text: Option<&RawJson>) -> Object {
    let parsed = text.and_then(|text| parse_object(text.as_str(), MAX_DEPTH).ok());
    parsed.unwrap_or_default()
}
