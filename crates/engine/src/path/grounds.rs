//! One judgement of a call whose facts have been read.

use std::sync::Arc;

use interlock_contract::{Digest, Facts};
use interlock_json::WriteJson;
use interlock_ledger::{
    FactRecord, Millis, Operation, Overrun, Preparation, Problem, Ticket, Transaction, conclude,
};

use crate::blocking;
use crate::job::Job;
use crate::rules::{self, Occasion};
use crate::variables::arguments_of;

/// The judgement, as far as it needs no ledger.
pub(super) struct Grounds {
    pub call_id: String,
    now: Millis,
    facts: Option<FactRecord>,
    unbound: Job,
    /// With all its bound values. An error if one has none.
    pub job: Result<Job, Problem>,
    /// The transaction must have loaded these names.
    pub releases: Vec<Digest>,
}

/// What the store has found too full for the call, in earlier tries.
#[derive(Default)]
pub(super) struct Shortages {
    pub limit: Option<Problem>,
    pub overruns: Vec<Overrun>,
}

impl Grounds {
    pub fn new(mut job: Job, call_id: &str, now: Millis, facts: Facts) -> Self {
        let record = (!facts.record().is_empty()).then(|| FactRecord {
            at: now,
            values: facts.record().to_raw(),
        });
        job.facts = Some(Arc::new(facts));
        let unbound = job.clone();
        // A check often rules out just the case in which a bind has no value, and says why.
        let bound = job.bind_late(call_id, now).map_err(|problem| {
            rules::first_false_check(&unbound, Occasion::new(call_id, now)).unwrap_or(problem)
        });
        let releases = bound
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|job| released_names(job, call_id, now));
        Grounds {
            call_id: call_id.into(),
            now,
            facts: record,
            unbound,
            job: releases.as_ref().map_err(Clone::clone).and(bound),
            releases: releases.unwrap_or_default(),
        }
    }

    /// Lets the call go, has it wait for approval, or ends it.
    pub fn conclude(&self, transaction: &mut Transaction, holder: Ticket, shortages: &Shortages) {
        let call = transaction.call(&self.call_id);
        let shown = call.map(|call| call.intent().shown_values());
        let occasion = Occasion {
            history: transaction.history(),
            shown: shown.as_ref(),
            ..Occasion::new(&self.call_id, self.now)
        };
        let is_costly = occasion.is_costly();
        let job = self.job.as_ref().map_err(Clone::clone);
        let cleared = job.and_then(|job| blocking::run(is_costly, || rules::judge(job, occasion)));
        let preparation = Preparation {
            id: &self.call_id,
            holder,
            contract: &self.unbound.tool.contract,
            facts: self.facts.as_ref(),
            retention: self.unbound.generation.catalog.retention,
            releases: &self.releases,
            overruns: &shortages.overruns,
        };
        let cleared = shortages.limit.clone().map_or(cleared, Err);
        conclude(transaction, &preparation, cleared);
    }
}

/// The names of the identities that the job's success frees.
fn released_names(job: &Job, call_id: &str, now: Millis) -> Result<Vec<Digest>, Problem> {
    let mut names = Vec::new();
    for release in &job.tool.contract.releases {
        let Some(target) = job.generation.any_contract(&release.tool) else {
            continue;
        };
        let Ok(given) = arguments_of(release, &job.variables(call_id, now)) else {
            return Err(Problem::check_failed(&format!(
                "Its arguments do not say which {} it undoes",
                release.tool
            )));
        };
        let max_depth = job.generation.catalog.limits.argument_depth;
        let arguments =
            target.unchecked(given, max_depth, || job.caller.variables("", &target.name));
        let operation = Operation::new(
            &job.caller,
            target.clone(),
            &arguments.given,
            &arguments.bound,
        );
        names.extend(operation.identity_names());
    }
    Ok(names)
}
