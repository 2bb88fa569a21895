//! Admission: the one atomic step that decides whether a call is sent, and records the intent.

use super::delivery::{Delivery, Ticket};
use super::guards::Judgement;
use super::operation::{Operation, RequestNames};
use super::rollback::Undoing;
use super::same::{self, Match};
use super::{Event, EventKind, approval, lease, outcome, rate, run};
use crate::job::Job;
use crate::world::millis;
use crate::{Call, Lookup, Problem, RunLookup, Snapshot, Status};

const JOINERS_KEPT: usize = 64;

#[derive(Clone)]
pub(crate) struct Candidate {
    pub call: Call,
    /// An error if its tool or its arguments were refused.
    pub job: Result<Job, Problem>,
    /// Under the call's own id.
    pub judgement: Option<Judgement>,
    /// For a call that a repeat can join.
    pub operation: Option<Operation>,
    pub request: Option<RequestNames>,
    pub run: Option<RunLookup>,
    pub needs_run: bool,
    /// The most calls that its run may make.
    pub budget: Option<u32>,
    pub undoing: Option<Undoing>,
    pub ticket: Ticket,
    /// Unanswered calls that are known not to have been overtaken by a different write.
    pub still_owed: Vec<String>,
}

pub(crate) enum Admission {
    /// The intent is recorded, and the candidate's ticket holds the lease.
    Send(Call, Job),
    /// The candidate is this earlier call.
    Join(Call),
    /// It is refused, or pending.
    Unsent(Call),
    /// The candidate is this earlier call, unless its caller has made a different write since.
    /// It was not counted, and nothing was decided.
    Overtaken(Call),
}

impl Candidate {
    pub fn lookup(&self) -> Lookup {
        let names = self
            .operation
            .iter()
            .flat_map(|operation| {
                operation
                    .names()
                    .chain(operation.former.iter().map(|(former, _)| *former))
            })
            .chain(self.request.into_iter().flat_map(RequestNames::all));
        Lookup {
            calls: self
                .undoing
                .iter()
                .map(|undoing| undoing.original.clone())
                .collect(),
            names: names
                .chain(self.undoing.iter().map(Undoing::name))
                .collect(),
            run: self.run.clone(),
            meters: self
                .job
                .iter()
                .flat_map(|job| rate::meters(&job.tool.contract, &self.call))
                .map(|(_, name)| name)
                .collect(),
        }
    }
}

pub(crate) fn admit(snapshot: &mut Snapshot, mut candidate: Candidate) -> Admission {
    let request = candidate.request;
    candidate
        .operation
        .iter()
        .flat_map(|operation| &operation.former)
        .for_each(|(former, present)| snapshot.read_as(*former, *present));
    (candidate.call.created_at, candidate.call.admitted_at) = (snapshot.now, snapshot.now);
    if let Some(first) = snapshot.bound(request.map(|names| names.call)).first() {
        return Admission::Join((*first).clone());
    }
    let is_later_part = !snapshot
        .bound(request.map(|names| names.key_and_content))
        .is_empty();
    if !is_later_part && !snapshot.bound(request.map(|names| names.key)).is_empty() {
        return refuse(snapshot, candidate.call, Problem::request_key_reused());
    }
    let undoing = candidate.undoing.clone();
    let admission = decide(snapshot, candidate);
    let (Admission::Send(call, _) | Admission::Join(call) | Admission::Unsent(call)) = &admission
    else {
        return admission;
    };
    let unbound = request
        .into_iter()
        .flat_map(RequestNames::all)
        .take(if is_later_part { 1 } else { usize::MAX });
    unbound.for_each(|name| snapshot.bind(name, &call.id));
    if call.status != Status::Refused {
        snapshot
            .run()
            .map(run::Run::name)
            .into_iter()
            .for_each(|name| snapshot.bind(name, &call.id));
        undoing
            .into_iter()
            .for_each(|undoing| undoing.tie(snapshot, &call.id));
    }
    admission
}

/// The steps in their order, but that a repeat gets its replay whatever the state of its run.
fn decide(snapshot: &mut Snapshot, mut candidate: Candidate) -> Admission {
    let mut found = candidate
        .operation
        .as_ref()
        .map_or(Match::New, |operation| {
            same::find(snapshot, operation, &candidate)
        });
    if let Some(undoing) = &candidate.undoing {
        found = undoing.narrow(snapshot, found);
    }
    let (twin, conflict, failed) = match found {
        Match::Twin(first) if same::may_be_overtaken(first, &candidate) => {
            return Admission::Overtaken(first.clone());
        }
        Match::Twin(first) => (Some(first.clone()), None, None),
        Match::Conflict(problem) => (None, Some(problem), None),
        Match::Failed(first) => (None, None, Some(first.clone())),
        Match::New => (None, None, None),
    };
    let obstacle = enter_run(snapshot, &mut candidate);
    if let Some(first) = twin {
        return join(snapshot, first, &candidate);
    }

    let job = match obstacle
        .map_or_else(|| candidate.job.clone(), Err)
        .and_then(|job| conflict.map_or(Ok(job), Err))
    {
        Ok(job) => job,
        Err(problem) => return refuse(snapshot, candidate.call, problem),
    };
    let id = failed
        .as_ref()
        .map_or(&candidate.call.id, |failed| &failed.id);
    match job
        .under_id(id)
        .and_then(|job| Ok((pass_guards(snapshot, &job, id, &candidate)?, job)))
    {
        Ok((gate, job)) => record_intent(snapshot, candidate, job, gate, failed),
        Err(problem) => refuse(snapshot, candidate.call, problem),
    }
}

/// Counts the call in its run, and says what keeps the run from taking it. An operator's
/// compensation is neither counted nor kept out.
pub(crate) fn enter_run(snapshot: &mut Snapshot, candidate: &mut Candidate) -> Option<Problem> {
    let Some(lookup) = &candidate.run else {
        return candidate.needs_run.then(Problem::run_required);
    };
    run::open(snapshot, lookup);
    let run = snapshot.edit_run()?;
    candidate.call.run = Some(run.id.clone());
    if candidate.undoing.is_some() {
        return None;
    }
    run.calls_made = run.calls_made.saturating_add(1);
    run::obstacle(snapshot, &candidate.call, candidate.budget)
}

/// Checks, then rate limits. Gives the reason why the call needs approval, if it does.
fn pass_guards(
    snapshot: &mut Snapshot,
    job: &Job,
    id: &str,
    candidate: &Candidate,
) -> Result<Option<String>, Problem> {
    let ahead = candidate
        .judgement
        .clone()
        .filter(|_| id == candidate.call.id);
    let Judgement { checked, gate } = ahead.unwrap_or_else(|| Judgement::of(snapshot, job, id));
    checked?;
    rate::spend(snapshot, &job.tool.contract, &candidate.call)?;
    let follows_denial = candidate
        .operation
        .as_ref()
        .is_some_and(|operation| same::follows_denial(snapshot, operation));
    let after_denial = (follows_denial && job.tool.contract.approval.is_some())
        .then(|| "a call for the same operation was denied".into());
    Ok(gate
        .or(after_denial)
        .filter(|_| candidate.undoing.is_none()))
}

fn record_intent(
    snapshot: &mut Snapshot,
    candidate: Candidate,
    job: Job,
    gate: Option<String>,
    failed: Option<Call>,
) -> Admission {
    let Candidate {
        mut call,
        operation,
        ticket,
        undoing,
        ..
    } = candidate;
    let now = snapshot.now;
    call.compensates = undoing.map(|undoing| undoing.original);
    if let Some(failed) = failed {
        // The next chapter of the equal call that failed, so that the backend sees one id.
        (
            call.id,
            call.created_at,
            call.sends,
            call.ruled_out,
            call.story,
        ) = (
            failed.id,
            failed.created_at,
            failed.sends,
            failed.ruled_out,
            failed.story,
        );
        call.bound = job.bound_record();
        call.tell(Event::new(EventKind::Repeated, now));
    }
    if let Some(operation) = &operation {
        // Only where the answer's fate can matter, since recording it costs a write.
        if operation.equal.is_some() || !call.holds_unknown {
            call.delivery = if gate.is_some() {
                Delivery::Owed(now)
            } else {
                Delivery::Awaited(ticket)
            };
        }
        same::take_names(snapshot, operation, &call.id);
    }
    snapshot
        .edit_run()
        .into_iter()
        .for_each(|run| run.note_admission(now));
    if let Some((why, expires)) = gate.zip(
        job.tool
            .contract
            .approval
            .as_ref()
            .map(|approval| approval.expires),
    ) {
        approval::ask(&mut call, why, now + millis(expires), now);
        snapshot.put(call.clone());
        return Admission::Unsent(call);
    }
    lease::take(&mut call, ticket, now);
    outcome::begin_send(&mut call, now);
    snapshot.put(call.clone());
    Admission::Send(call, job)
}

fn refuse(snapshot: &mut Snapshot, mut call: Call, problem: Problem) -> Admission {
    call.refuse(problem, snapshot.now);
    snapshot.put(call.clone());
    Admission::Unsent(call)
}

fn join(snapshot: &mut Snapshot, mut first: Call, candidate: &Candidate) -> Admission {
    let twin = &candidate.call;
    let place = twin
        .run
        .as_ref()
        .map(|run| format!(", in the run {run}"))
        .unwrap_or_default();
    first.tell(
        Event::new(EventKind::Replayed, snapshot.now)
            .noting(&format!("to the agent {}{place}", twin.agent)),
    );
    if !first.is_known_to(&twin.subject) && first.joined_by.len() < JOINERS_KEPT {
        first.joined_by.push(twin.subject.clone());
    }
    if let Some(key) = candidate
        .operation
        .as_ref()
        .and_then(|operation| operation.key)
    {
        snapshot.bind(key, &first.id);
    }
    snapshot
        .edit_run()
        .into_iter()
        .for_each(|run| run.note_join(&first));
    snapshot.put(first.clone());
    Admission::Join(first)
}
