//! A contract's checks and its approval condition.

use std::cell::LazyCell;

use interlock_contract::{Expression, Secrets, Tool, Variables};
use interlock_json::printable;
use interlock_ledger::{Clearance, HistoryView, Problem};

use crate::job::Job;

/// Fails with the first check that does not hold. `history` has the calls of the job's run.
pub(crate) fn judge(
    job: &Job,
    call_id: &str,
    history: Option<&HistoryView>,
) -> Result<Clearance, Problem> {
    let contract = &job.tool.contract;
    let variables = LazyCell::new(|| {
        let variables = job.variables(call_id);
        if job.tool.history.is_none() {
            return variables;
        }
        variables.with_calls(
            history
                .map(|history| history.calls_but(call_id))
                .unwrap_or_default(),
        )
    });
    for check in &contract.checks {
        match check.that.holds(&variables) {
            Ok(true) => {}
            Ok(false) => return Err(Problem::check_failed(&check.otherwise)),
            Err(why) => return Err(unevaluated(contract, &check.otherwise, &why)),
        }
    }
    let gate = contract
        .approval
        .as_ref()
        .and_then(|approval| match &approval.when {
            Some(condition) => reason_for_approval(condition, &variables),
            None => Some("every call needs approval".into()),
        });
    Ok(Clearance {
        gate,
        bound: job.bound_record(),
    })
}

/// A check that cannot be evaluated does not hold.
fn unevaluated(contract: &Tool, advice: &str, why: &str) -> Problem {
    if why == Expression::TOO_COSTLY {
        let advice = "A check takes too much work on these arguments. Send less in one call.";
        return Problem::check_failed(advice);
    }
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
    Problem::check_failed(advice)
}

/// A condition that cannot be evaluated needs approval.
fn reason_for_approval(condition: &Expression, variables: &Variables) -> Option<String> {
    let source = condition.source().trim();
    match condition.holds(variables) {
        Ok(true) => Some(source.into()),
        Ok(false) => None,
        Err(why) => Some(format!("{source} could not be evaluated: {why}")),
    }
}
