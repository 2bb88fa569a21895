//! The judgement of a call by its contract's rules, and by those of its policies.

use std::cell::LazyCell;
use std::sync::Arc;

use interlock_contract::{
    Amount, Approval, Budget, Check, Expression, Quorum, Rules, Secrets, Variables,
};
use interlock_json::{Object, WriteJson, printable};
use interlock_ledger::{Clearance, HistoryView, Millis, Problem};

use crate::job::Job;

/// Rules that read more calls than this run on the blocking pool.
const LONG_HISTORY: usize = 200;

/// What a judgement sees besides the call.
#[derive(Clone, Copy)]
pub(crate) struct Occasion<'a> {
    pub call_id: &'a str,
    pub now: Millis,
    /// The calls of the job's run.
    pub history: Option<&'a HistoryView>,
    /// What an approver was shown, by label.
    pub shown: Option<&'a Object>,
}

impl<'a> Occasion<'a> {
    /// For a call that has no approval, and whose rules read no other call.
    pub fn new(call_id: &'a str, now: Millis) -> Self {
        Occasion {
            call_id,
            now,
            history: None,
            shown: None,
        }
    }

    pub fn is_costly(&self) -> bool {
        self.history
            .is_some_and(|history| history.call_count() > LONG_HISTORY)
    }
}

/// As [`judge`], but that a tool which needs preparation is judged later.
pub(crate) fn at_admission(job: &Job, occasion: Occasion) -> Result<Clearance, Problem> {
    if !job.tool.needs_preparation {
        return judge(job, occasion);
    }
    Ok(Clearance {
        bound: job.bound_record(),
        ..Clearance::default()
    })
}

/// Fails with the first check that does not hold.
pub(crate) fn judge(job: &Job, occasion: Occasion) -> Result<Clearance, Problem> {
    let all_rules = job.tool.contract.rules_for(&job.caller.agent);
    let variables = LazyCell::new(|| {
        let mut expressions = all_rules.clone().flat_map(Rules::expressions);
        let variables = if expressions.any(|rule| rule.reads("caller") || rule.reads("call")) {
            job.variables(occasion.call_id, occasion.now)
        } else {
            job.with_own_variables(Variables::default(), occasion.now)
        };
        if job.tool.history.is_none() {
            return variables;
        }
        let calls = occasion
            .history
            .map(|history| history.calls_but(occasion.call_id));
        variables.with_calls(calls.unwrap_or_default())
    });
    for rules in all_rules.clone() {
        for check in &rules.checks {
            let problem = match check.that.holds(&variables) {
                Ok(true) => continue,
                Ok(false) => refusal(job, check, occasion),
                Err(why) => unevaluated(job, check, occasion, &why),
            };
            if let Some(stand_in) = &job.generation.stand_in {
                stand_in.note_failed_check(rules.name_of(&check.that.one_line()));
            }
            return Err(problem);
        }
    }
    let mut clearance = Clearance {
        bound: job.bound_record(),
        ..Clearance::default()
    };
    for spending in all_rules.clone().flat_map(|rules| &rules.spends) {
        let amount = amount_of(&spending.budget, &spending.amount, &variables)?;
        add_spending(&mut clearance.spends, &spending.budget, amount);
    }
    if all_rules.clone().any(Rules::can_gate) {
        note_approvals(
            &mut clearance,
            all_rules.clone(),
            &variables,
            occasion.shown,
        );
    }
    Ok(clearance)
}

/// The refusal of the first check that is false, and not merely without a value, on the job as it is.
pub(crate) fn first_false_check(job: &Job, occasion: Occasion) -> Option<Problem> {
    let variables = job.variables(occasion.call_id, occasion.now);
    let all_rules = job.tool.contract.rules_for(&job.caller.agent);
    let mut checks = all_rules.flat_map(|rules| &rules.checks);
    let check = checks.find(|check| check.that.holds(&variables) == Ok(false))?;
    Some(refusal(job, check, occasion))
}

fn refusal(job: &Job, check: &Check, occasion: Occasion) -> Problem {
    Problem::check_failed(&job.fill_advice(&check.otherwise, occasion.call_id, occasion.now))
}

/// A check that cannot be evaluated does not hold.
fn unevaluated(job: &Job, check: &Check, occasion: Occasion, why: &str) -> Problem {
    if why == Expression::TOO_COSTLY {
        let advice = "A check takes too much work on these arguments. Send less in one call.";
        return Problem::check_failed(advice);
    }
    let contract = &job.tool.contract;
    let why = if contract.sensitive.is_empty() {
        why
    } else {
        Secrets::MASK
    };
    tracing::debug!(
        "a check of {} could not be evaluated: {}",
        contract.name,
        printable(why)
    );
    refusal(job, check, occasion)
}

fn amount_of(
    budget: &Budget,
    amount: &Expression,
    variables: &Variables,
) -> Result<Amount, Problem> {
    let value = amount.value(variables).unwrap_or_default();
    Amount::of(&value).map_err(|fault| {
        Problem::check_failed(&format!(
            "The amount that it takes from the budget {} {fault}",
            budget.name
        ))
    })
}

/// What a tool and its policies take from one budget adds up.
fn add_spending(spends: &mut Vec<(Arc<Budget>, Amount)>, budget: &Arc<Budget>, amount: Amount) {
    match spends.binary_search_by(|(known, _)| known.name.cmp(&budget.name)) {
        Ok(place) => spends[place].1 = spends[place].1.plus(amount),
        Err(place) => spends.insert(place, (budget.clone(), amount)),
    }
}

fn note_approvals<'a>(
    clearance: &mut Clearance,
    all_rules: impl Iterator<Item = &'a Rules>,
    variables: &Variables,
    shown: Option<&Object>,
) {
    let mut shows = Object::default();
    let mut own_expiry = Approval::DEFAULT_EXPIRY;
    for rules in all_rules {
        let Some(approval) = &rules.approval else {
            continue;
        };
        let reason = reason_for_approval(rules, approval, variables);
        for (label, value) in &approval.shows {
            let label = match &rules.policy {
                Some(policy) if shows.get(label).is_some() => format!("{label} ({policy})"),
                _ => label.clone(),
            };
            // A policy's values still count once its condition has ceased to hold.
            let was_shown = shown.is_some_and(|shown| shown.get(&label).is_some());
            if rules.policy.is_none() || reason.is_some() || was_shown {
                let value = value.value(variables);
                shows.insert(&label, value.unwrap_or_else(|_| "(it has no value)".into()));
            }
        }
        if rules.policy.is_none() {
            own_expiry = approval.expires;
            // A user does not lift the limits that are set on them.
            if approval.quorum != Quorum::Subject {
                clearance.exception_needs = Some(approval.quorum.clone());
            }
        }
        if let Some(reason) = reason {
            clearance.gated_because.push(reason);
            if !clearance.needs.contains(&approval.quorum) {
                clearance.needs.push(approval.quorum.clone());
            }
            let others = clearance.expires.unwrap_or(approval.expires);
            clearance.expires = Some(others.min(approval.expires));
        }
    }
    clearance.expires.get_or_insert(own_expiry);
    clearance.shows = (!shows.is_empty()).then(|| shows.to_raw());
}

/// A condition that cannot be evaluated needs approval.
fn reason_for_approval(
    rules: &Rules,
    approval: &Approval,
    variables: &Variables,
) -> Option<String> {
    let reason = match &approval.when {
        None => "every call needs approval".into(),
        Some(condition) => {
            let source = condition.source().trim();
            match condition.holds(variables) {
                Ok(true) => source.into(),
                Ok(false) => return None,
                Err(why) => format!("{source} could not be evaluated: {why}"),
            }
        }
    };
    Some(match &rules.policy {
        Some(policy) => format!("{reason}, by the policy {policy}"),
        None => reason,
    })
}
