//! A contract's checks and its approval condition, judged inside the admission.

use interlock_contract::Variables;
use interlock_json::printable;

use super::run;
use crate::job::Job;
use crate::{Problem, Snapshot};

pub(super) struct Guards<'a> {
    job: &'a Job,
    variables: Variables,
}

impl<'a> Guards<'a> {
    pub fn new(snapshot: &Snapshot, job: &'a Job, call_id: &str) -> Self {
        let contract = &job.tool.contract;
        let mut variables = Variables::default();
        if !contract.checks.is_empty() || contract.approval.is_some() {
            variables = job.variables(call_id);
        }
        if contract.reads_history() {
            variables = variables.with("calls", &run::history(snapshot, call_id));
        }
        Guards { job, variables }
    }

    /// The first check that does not hold. One that cannot be evaluated does not.
    pub fn check(&self) -> Result<(), Problem> {
        let contract = &self.job.tool.contract;
        let unevaluated = |why: &String| {
            let why = if contract.sensitive.is_empty() { why } else { interlock_contract::Secrets::MASK };
            tracing::debug!("a check of {} could not be evaluated: {}", contract.name, printable(why))
        };
        let failed = contract
            .checks
            .iter()
            .find(|check| check.that.holds(&self.variables).inspect_err(unevaluated) != Ok(true));
        failed.map_or(Ok(()), |check| Err(Problem::check_failed(&check.otherwise)))
    }

    /// Why the call needs approval, if it does. A condition that cannot be evaluated needs it.
    pub fn gate(&self, follows_denial: bool) -> Option<String> {
        let Some(when) = &self.job.tool.contract.approval.as_ref()?.when else {
            return Some("every call needs approval".into());
        };
        match when.holds(&self.variables) {
            Ok(true) => Some(when.source().trim().into()),
            Ok(false) => follows_denial.then(|| "a call for the same operation was denied".into()),
            Err(why) => Some(format!("{} could not be evaluated: {why}", when.source().trim())),
        }
    }
}
