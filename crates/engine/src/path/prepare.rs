//! The steps that need no ledger: find the tool, parse, validate and bind.

use std::sync::Arc;

use interlock_contract::Rules;
use interlock_json::{Object, RawJson, WriteJson, clip};
use interlock_ledger::{Candidate, Clearance, Intent, Operation, Problem, RequestNames, Spend};

use super::parse;
use crate::audit::KEPT_BYTES;
use crate::engine::Engine;
use crate::generation::Generation;
use crate::job::{Job, terms_of};
use crate::ledger::{HistoryScope, Scope};
use crate::registry::Registered;
use crate::request::{ArgumentText, CallRequest};
use crate::rules::{self, Occasion};

/// A run whose rules read its calls cannot grow for ever.
const LONGEST_JUDGED_RUN: u32 = 10_000;

/// A request, with all that can be known of it without the ledger. It is passed in a box, since
/// each future that held it would copy it.
pub(crate) struct Prepared {
    pub candidate: Candidate,
    /// An error if its tool or its arguments were refused.
    pub job: Result<Job, Problem>,
    /// What its rules say under the candidate's own id, if they read no history.
    pub clearance: Option<Result<Clearance, Problem>>,
    /// Set if it is in a run, and has to do with that run's history.
    pub history: Option<HistoryScope>,
    pub run_rule: RunRule,
}

/// What a call's run asks of it before it is answered.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RunRule {
    Nothing,
    /// The run may be closed, which a load can tell.
    Look,
    /// The call must be counted first.
    Count,
}

impl Engine {
    /// An agent's call, which belongs to a run if it names one.
    pub(super) fn prepare(
        &self,
        generation: &Arc<Generation>,
        request: CallRequest,
    ) -> Box<Prepared> {
        let agent = &request.caller.agent;
        let tool = generation.tool(&request.caller, &request.tool);
        let known_tool = tool.as_ref().ok().copied();
        let is_hidden = known_tool.is_some_and(|tool| !request.caller.has(&tool.contract));
        let hiding = is_hidden.then(|| generation.unknown_tool(&request.caller, &request.tool));
        let needs_run =
            known_tool.is_some_and(|tool| tool.contract.rules_for(agent).any(Rules::need_run));
        let is_write = known_tool.is_some_and(|tool| tool.contract.is_write());
        let max_calls = generation
            .catalog
            .agents
            .get(agent)
            .and_then(|agent| agent.max_calls);
        let is_judged = generation.judges_runs(agent);

        let run = request.run.as_ref().map(|run| run.key(&request.caller));
        let is_run_demanded = request.needs_run || max_calls.is_some();
        let pause =
            known_tool.and_then(|tool| self.pauses.obstacle(&request.caller, &tool.contract));
        let mut prepared = self.prepare_for(generation, tool, request);
        if let (Some(pause), Ok(_)) = (pause, &prepared.job) {
            prepared.refuse(pause);
        }
        // The operation stays, so that a repeat still gets its replay.
        if let Some(problem) = hiding {
            prepared.candidate.intent_mut().warnings.clear();
            prepared.refuse(problem);
        }
        if let Some(run) = &run {
            prepared.history = known_tool.and_then(|tool| generation.history_of_call(tool));
            let is_judged_series = run.is_series && is_judged;
            if is_write || max_calls.is_some() || is_judged_series || prepared.history.is_some() {
                prepared.run_rule = RunRule::Count;
            } else if generation.can_close_runs && !run.is_series {
                prepared.run_rule = RunRule::Look;
            }
        }
        let candidate = &mut prepared.candidate;
        candidate.run = run;
        candidate.needs_run = is_run_demanded || (needs_run && !is_hidden);
        candidate.budget = max_calls.or(is_judged.then_some(LONGEST_JUDGED_RUN));
        prepared
    }

    /// A call to `tool`, in no run.
    pub(crate) fn prepare_for(
        &self,
        generation: &Arc<Generation>,
        tool: Result<&Arc<Registered>, Problem>,
        request: CallRequest,
    ) -> Box<Prepared> {
        let id = self.new_call_id();
        let job = tool
            .clone()
            .and_then(|tool| accept(generation, tool, &request, &id));
        let tool = tool.ok();

        let mut intent = self.intent_of(generation, tool, &request, job.as_ref().ok());
        let operation = tool.and_then(|tool| operation(generation, tool, &request, &job, &id));
        let clearance = match &job {
            Ok(job) if job.tool.history.is_none() => Some(rules::at_admission(
                job,
                Occasion::new(&id, self.ledger.now()),
            )),
            _ => None,
        };
        let obstacle = tool.and_then(|tool| tool.obstacle(intent.at));
        if let (Some(tool), None) = (tool, &obstacle) {
            intent.warnings.extend(
                tool.contract
                    .deprecated
                    .as_ref()
                    .map(|notice| notice.in_words()),
            );
        }
        // The operation stays, so that a repeat still gets its replay.
        let job = obstacle.map_or(job, Err);

        let request_key = request.request_key.as_ref();
        let candidate = Candidate {
            id,
            intent: Arc::new(intent),
            ticket: self.new_ticket(),
            contract: job
                .as_ref()
                .map(|job| job.tool.contract.clone())
                .map_err(Clone::clone),
            operation,
            request: request_key.map(|key| RequestNames::new(&request.caller, key)),
            run: None,
            needs_run: false,
            budget: None,
            undoing: None,
            distinct_from: Vec::new(),
            overtaken: Vec::new(),
        };
        Box::new(Prepared {
            candidate,
            job,
            clearance,
            history: None,
            run_rule: RunRule::Nothing,
        })
    }

    /// Without a `job`, it keeps the start of the text that was sent.
    pub(super) fn intent_of(
        &self,
        generation: &Generation,
        tool: Option<&Arc<Registered>>,
        request: &CallRequest,
        job: Option<&Job>,
    ) -> Intent {
        let arguments = job.map_or_else(
            || clipped_text(request),
            |job| job.arguments.given().to_raw(),
        );
        let name = tool.map_or_else(
            || clip(&request.tool, 256),
            |tool| (&tool.contract.name).into(),
        );
        let mut intent = Intent::new(&request.caller, &name, arguments, self.now());
        match tool {
            Some(tool) => intent.terms = terms_of(generation, tool),
            // It may have been meant for any tool.
            None => intent.terms.sensitive.clone_from(&generation.sensitive),
        }
        if let Some(job) = job {
            intent.bound = job.bound_record();
            intent.warnings = job.arguments.warnings().to_vec();
        }
        intent
    }
}

impl Prepared {
    pub fn refuse(&mut self, problem: Problem) {
        self.candidate.contract = Err(problem.clone());
        self.job = Err(problem);
    }

    /// What its admission is decided on.
    pub fn scope(&self) -> Scope {
        Scope {
            query: self.candidate.query(),
            history: self.history.clone(),
            // Most calls are new.
            belief: self.candidate.undoing.is_none().then(Vec::new),
            is_by_holder: false,
        }
    }

    /// Whether some rule needs the call to be committed before it is sent or answered.
    pub fn needs_admission(&self) -> bool {
        let is_counted = self.job.as_ref().is_ok_and(|job| {
            let contract = &job.tool.contract;
            let is_limited = Spend::limits_of(contract, &job.caller.agent)
                .next()
                .is_some();
            is_limited || job.tool.needs_preparation || contract.follow.is_some()
        });
        self.candidate.operation.is_some()
            || self.candidate.request.is_some()
            || self.run_rule == RunRule::Count
            || is_counted
    }
}

fn accept(
    generation: &Arc<Generation>,
    tool: &Arc<Registered>,
    request: &CallRequest,
    id: &str,
) -> Result<Job, Problem> {
    let given = parse_for(generation, tool, request)?;
    let job = Job::accept(
        generation,
        tool,
        given,
        Arc::new(request.caller.clone()),
        id,
    )?;
    Ok(Job {
        meta: request.meta.clone(),
        context: request.context.clone(),
        ..job
    })
}

fn parse_for(
    generation: &Generation,
    tool: &Registered,
    request: &CallRequest,
) -> Result<Object, Problem> {
    parse::arguments(
        request,
        tool.contract.input.takes_nothing(),
        &generation.catalog.limits,
    )
}

/// Writes and gated reads can repeat an earlier call. So can invalid ones, since the contract may
/// have narrowed after that call ran.
fn operation(
    generation: &Generation,
    tool: &Registered,
    request: &CallRequest,
    job: &Result<Job, Problem>,
    id: &str,
) -> Option<Operation> {
    let contract = &tool.contract;
    if !contract.is_write()
        && !contract
            .rules_for(&request.caller.agent)
            .any(Rules::can_gate)
    {
        return None;
    }
    let caller = &request.caller;
    if let Ok(Job { arguments, .. }) = job {
        return Some(Operation::new(
            caller,
            contract.clone(),
            arguments.given(),
            arguments.bound(),
        ));
    }
    let given = parse_for(generation, tool, request).ok()?;
    let max_depth = generation.catalog.limits.argument_depth;
    let unchecked = contract.unchecked(given, max_depth, || caller.variables(id, &contract.name));
    Some(Operation::new(
        caller,
        contract.clone(),
        &unchecked.given,
        &unchecked.bound,
    ))
}

fn clipped_text(request: &CallRequest) -> RawJson {
    match &request.arguments {
        ArgumentText::Text(text) => clip(text, KEPT_BYTES).to_raw(),
        ArgumentText::Unreadable(_) => "".to_raw(),
    }
}
