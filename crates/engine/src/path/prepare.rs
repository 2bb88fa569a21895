//! The steps that need no ledger: find the tool, parse, validate and bind.

use std::sync::Arc;

use interlock_contract::{OnUnknown, Role};
use interlock_json::{WriteJson, clip};

use super::parse;
use crate::audit::KEPT_BYTES;
use crate::job::Job;
use crate::ledger::admit::Candidate;
use crate::ledger::guards::Judgement;
use crate::ledger::operation::{Operation, RequestNames};
use crate::{ArgumentText, Call, CallRequest, Engine, Generation, Problem, Registered, RunName};

/// Each admission may load a run's calls, so a run whose rules read them cannot grow for ever.
const LONGEST_JUDGED_RUN: u32 = 10_000;

impl Engine {
    /// An agent's call, which belongs to a run if it names one.
    pub(super) fn prepare(&self, generation: &Arc<Generation>, request: CallRequest) -> Candidate {
        let tool = generation.tool(&request.caller.agent, &request.tool);
        let contract = tool.as_ref().ok().map(|tool| tool.contract.clone());
        let max_calls = generation
            .catalog
            .agents
            .get(&request.caller.agent)
            .and_then(|agent| agent.max_calls);
        let is_write = contract
            .as_ref()
            .is_some_and(|contract| contract.is_write());
        let is_judged = generation.judges_runs(&request.caller.agent);
        // Nothing would ever look at a read in an implicit run that has no rules.
        let run = request
            .run
            .as_ref()
            .filter(|run| is_judged || is_write || matches!(run, RunName::Named(_)));
        let with_calls = contract
            .as_ref()
            .is_some_and(|contract| contract.reads_history())
            || (is_write && generation.can_halt);
        Candidate {
            run: run.map(|run| run.lookup(&request.caller, with_calls)),
            needs_run: max_calls.is_some() || contract.is_some_and(|contract| contract.needs_run()),
            budget: max_calls.or(is_judged.then_some(LONGEST_JUDGED_RUN)),
            ..self.candidate(generation, tool, request)
        }
    }

    /// A call to `tool`, in no run.
    pub(crate) fn candidate(
        &self,
        generation: &Arc<Generation>,
        tool: Result<&Arc<Registered>, Problem>,
        request: CallRequest,
    ) -> Candidate {
        let id = self.world.new_id();
        let job = tool.clone().and_then(|tool| {
            let given = parse::arguments(
                &request,
                tool.contract.input.takes_nothing(),
                &generation.catalog.limits,
            )?;
            let job = Job::accept(
                generation,
                tool,
                given,
                Arc::new(request.caller.clone()),
                &id,
            )?;
            Ok(Job {
                meta: request.meta.clone(),
                context: request.context.clone(),
                ..job
            })
        });
        let mut call = self.record_of(id, &request, job.as_ref().ok());
        let closure = tool.as_ref().ok().and_then(|tool| tool.closure(self.now()));
        call.notifies = generation.catalog.webhook.is_some();
        // It may have been meant for any tool.
        if tool.is_err() {
            call.sensitive.clone_from(&generation.sensitive);
        }
        if let Ok(Registered {
            contract,
            destination,
            ..
        }) = tool.map(|tool| &**tool)
        {
            call.note_contract(contract);
            call.warnings.extend(
                contract
                    .deprecated
                    .iter()
                    .filter(|_| closure.is_none())
                    .map(|deprecation| deprecation.in_words()),
            );
            call.destination =
                (call.follows_up || contract.approval.is_some()).then(|| destination.clone());
        }
        let joinable = job
            .as_ref()
            .ok()
            .filter(|job| call.is_write() || job.tool.contract.approval.is_some());
        Candidate {
            operation: joinable.map(|job| {
                Operation::new(
                    &call.tenant,
                    job.tool.contract.clone(),
                    job.arguments.clone(),
                )
            }),
            judgement: job
                .as_ref()
                .ok()
                .and_then(|job| Judgement::ahead(job, &call.id)),
            request: request
                .request_key
                .as_ref()
                .map(|key| RequestNames::new(&request.caller, key)),
            call,
            // The operation stays, so that a repeat still gets its replay.
            job: closure.map_or(job, Err),
            run: None,
            needs_run: false,
            budget: None,
            undoing: None,
            ticket: self.new_ticket(),
            still_owed: Vec::new(),
        }
    }

    pub(super) fn record_of(&self, id: String, request: &CallRequest, job: Option<&Job>) -> Call {
        let kept = match (job, &request.arguments) {
            (Some(job), _) => job.arguments.given().to_raw(),
            (None, ArgumentText::Text(text)) => clip(text, KEPT_BYTES).to_raw(),
            (None, ArgumentText::Unreadable(_)) => "".to_raw(),
        };
        let mut call = Call::received(
            id,
            &request.caller,
            &clip(&request.tool, 256),
            kept,
            self.now(),
        );
        if let Some(job) = job {
            call.bound = job.bound_record();
            call.warnings = job.arguments.warnings().to_vec();
        }
        call
    }
}

impl Candidate {
    /// Whether some rule needs the ledger to see the call before it is answered.
    pub(super) fn needs_ledger(&self) -> bool {
        let is_guarded = |job: &Job| {
            !job.tool.contract.checks.is_empty() || !job.tool.contract.rate_limits.is_empty()
        };
        self.operation.is_some()
            || self.request.is_some()
            || self.run.is_some()
            || self.needs_run
            || self.job.as_ref().is_ok_and(is_guarded)
    }
}

impl Call {
    pub(crate) fn note_contract(&mut self, contract: &interlock_contract::Tool) {
        self.tool.clone_from(&contract.name);
        self.effect = Some(contract.effect);
        self.contract_version.clone_from(&contract.version);
        self.contract_digest = Some(contract.digest.clone());
        self.holds_unknown = !matches!(contract.on_unknown, OnUnknown::Report);
        self.follows_up = matches!(
            contract.on_unknown,
            OnUnknown::Retry | OnUnknown::Reconcile(_)
        );
        self.orchestrates = contract.role == Role::Orchestration;
        self.output_cap = contract.output_cap;
        self.sensitive.clone_from(&contract.sensitive);
        self.window_ms = crate::world::millis(contract.idempotency.window);
    }
}
