//! A contract's checks and its approval condition. Those that read the run's calls are judged inside the admission.

use interlock_contract::{Expression, Secrets};
use interlock_json::printable;

use super::run;
use crate::job::Job;
use crate::{Problem, Snapshot};

#[derive(Clone)]
pub(crate) struct Judgement {
    /// The first check that does not hold. One that cannot be evaluated does not.
    pub checked: Result<(), Problem>,
    /// Why the call needs approval, if it does. A condition that cannot be evaluated needs it.
    pub gate: Option<String>,
}

impl Judgement {
    /// Ahead of the transaction, for which all other writes wait. `None` if it needs the ledger.
    pub fn ahead(job: &Job, call_id: &str) -> Option<Self> {
        (!job.tool.contract.reads_history())
            .then(|| Judgement::of(&Snapshot::default(), job, call_id))
    }

    pub fn of(snapshot: &Snapshot, job: &Job, call_id: &str) -> Self {
        let contract = &job.tool.contract;
        let variables = std::cell::LazyCell::new(|| match contract.reads_history() {
            true => job
                .variables(call_id)
                .with("calls", &run::history(snapshot, call_id)),
            false => job.variables(call_id),
        });
        let checked =
            contract
                .checks
                .iter()
                .try_for_each(|check| match check.that.holds(&variables) {
                    Ok(true) => Ok(()),
                    Err(why) if why == Expression::TOO_COSTLY => Err(Problem::check_failed(
                        "A check takes too much work on these arguments. Send less in one call.",
                    )),
                    Ok(false) => Err(Problem::check_failed(&check.otherwise)),
                    Err(why) => {
                        let why = if contract.sensitive.is_empty() {
                            &why
                        } else {
                            Secrets::MASK
                        };
                        tracing::debug!(
                            "a check of {} could not be evaluated: {}",
                            contract.name,
                            printable(why)
                        );
                        Err(Problem::check_failed(&check.otherwise))
                    }
                });
        let gate = contract
            .approval
            .as_ref()
            .filter(|_| checked.is_ok())
            .and_then(|approval| {
                let Some(when) = &approval.when else {
                    return Some("every call needs approval".into());
                };
                match when.holds(&variables) {
                    Ok(holds) => holds.then(|| when.source().trim().into()),
                    Err(why) => Some(format!(
                        "{} could not be evaluated: {why}",
                        when.source().trim()
                    )),
                }
            });
        Judgement { checked, gate }
    }
}
