//! What a contract's rules say of a call that they let through.

use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{Amount, Budget, Quorum};
use interlock_json::{Json, RawJson};

use crate::authority::still_needed;
use crate::call::Call;
use crate::intent::{Gate, Intent};
use crate::time::{Millis, millis};

/// The outcome of one judgement in which every check held.
#[derive(Clone, Debug, Default)]
pub struct Clearance {
    /// The conditions for approval that hold, in words for the approver.
    pub gated_because: Vec<String>,
    /// Who must approve, by those conditions.
    pub needs: Vec<Quorum>,
    /// Who must approve it past a budget or after a denial. `None` is any operator.
    pub exception_needs: Option<Quorum>,
    /// How long an approval would count. `None` if its contract asks for none.
    pub expires: Option<Duration>,
    /// The labelled values that an approver would be shown.
    pub shows: Option<RawJson>,
    /// The bound arguments, which may be made from the call's id.
    pub bound: Option<RawJson>,
    /// What it takes from each budget.
    pub spends: Vec<(Arc<Budget>, Amount)>,
}

impl Clearance {
    /// `intent`, with the values of this judgement.
    pub(crate) fn applied_to(&self, mut intent: Intent) -> Intent {
        intent.bound.clone_from(&self.bound);
        let spends = self.spends.iter();
        intent.spends = spends
            .map(|(budget, amount)| (budget.name.clone(), *amount))
            .collect();
        intent
    }

    /// `None` if nothing asks for a person. `over` are the budgets that the call would exceed.
    pub(crate) fn gate(&self, follows_denial: bool, over: &[&Budget], now: Millis) -> Option<Gate> {
        let expires = self.expires?;
        let mut reasons = self.gated_because.clone();
        for budget in over {
            reasons.push(format!(
                "it is over the budget {}, of {}",
                budget.name,
                budget.in_words()
            ));
        }
        if reasons.is_empty() && follows_denial {
            reasons.push("a call for the same operation was denied".into());
        }
        let mut needs = self.needs.clone();
        let for_exception = self.exception_needs.clone().unwrap_or(Quorum::ANY_OPERATOR);
        if reasons.len() > self.gated_because.len() && !needs.contains(&for_exception) {
            needs.push(for_exception);
        }
        // Whoever meets another quorum of operators meets this one.
        let names_operators = |quorum| ![&Quorum::ANY_OPERATOR, &Quorum::Subject].contains(&quorum);
        if needs.iter().any(names_operators) {
            needs.retain(|quorum| *quorum != Quorum::ANY_OPERATOR);
        }
        (!reasons.is_empty()).then(|| Gate {
            needs,
            why: reasons.join("; and "),
            expires_at: now + millis(expires),
            shows: self.shows.clone(),
            over_budgets: over.iter().map(|budget| budget.name.clone()).collect(),
        })
    }

    pub(crate) fn shows_the_same_as(&self, approved: &Intent) -> bool {
        let shown = approved.gate.as_ref().and_then(|gate| gate.shows.as_ref());
        are_equal(self.shows.as_ref(), shown)
    }

    /// Whether those who approved `call` are all that it needs now.
    pub(crate) fn has_its_approvers(&self, call: &Call) -> bool {
        let gate = call.intent().gate.as_ref();
        self.needs.iter().all(|quorum| {
            gate.is_some_and(|gate| gate.needs.contains(quorum))
                || still_needed(quorum, &call.progress.approvers) == 0
        })
    }

    /// What differs from how `call` was approved, among all that an approval covers.
    pub(crate) fn difference_from(&self, call: &Call) -> Option<&'static str> {
        let approved = call.intent();
        let spends = self
            .spends
            .iter()
            .map(|(budget, amount)| (&budget.name, amount));
        if !are_equal(self.bound.as_ref(), approved.bound.as_ref()) {
            Some("What would be sent")
        } else if !self.shows_the_same_as(approved) {
            Some("A value that the approver was shown")
        } else if !spends.eq(approved.spends.iter().map(|(name, amount)| (name, amount))) {
            Some("The amount that it spends")
        } else if !self.has_its_approvers(call) {
            Some("Who must approve it")
        } else {
            None
        }
    }
}

/// Text that is too deep to parse is equal only to itself.
fn are_equal(one: Option<&RawJson>, other: Option<&RawJson>) -> bool {
    let canonical = |text: &RawJson| match text.parse() {
        Ok(value) => Json::canonical(&value),
        Err(_) => text.to_string(),
    };
    one.map(canonical) == other.map(canonical)
}
