//! Admission: the one atomic step that decides whether a call is sent, and records the intent.

use super::delivery::{Delivery, Ticket};
use super::operation::{Operation, RequestNames};
use super::same::{self, Match};
use super::{Event, EventKind, lease, outcome};
use crate::{Call, Lookup, Problem, Snapshot};

#[derive(Clone)]
pub(crate) struct Candidate {
    /// Already refused, if its arguments were.
    pub call: Call,
    /// For a write whose arguments were accepted.
    pub operation: Option<Operation>,
    pub request: Option<RequestNames>,
    pub ticket: Ticket,
    /// Unanswered calls that are known not to have been overtaken by a different write.
    pub still_owed: Vec<String>,
}

pub(crate) enum Admission {
    /// The intent is recorded, and the candidate's ticket holds the lease.
    Send(Call),
    /// The candidate is this earlier call.
    Join(Call),
    Refused(Call),
    /// The candidate is this earlier call, unless its caller has made a different write since.
    /// Nothing was changed.
    Overtaken(Call),
}

impl Candidate {
    pub fn lookup(&self) -> Lookup {
        let names = self
            .operation
            .iter()
            .flat_map(Operation::names)
            .chain(self.request.into_iter().flat_map(RequestNames::both));
        Lookup { names: names.collect(), ..Lookup::default() }
    }
}

pub(crate) fn admit(snapshot: &mut Snapshot, candidate: Candidate) -> Admission {
    lease::lapse_all(snapshot);
    let request = candidate.request;
    if let Some(first) = snapshot.bound(request.map(|names| names.key_and_content)).first() {
        return Admission::Join((*first).clone());
    }
    if !snapshot.bound(request.map(|names| names.key)).is_empty() {
        return refuse(snapshot, candidate.call, Problem::request_key_reused());
    }
    let admission = decide(snapshot, candidate);
    if let (Admission::Send(call) | Admission::Join(call) | Admission::Refused(call), Some(names)) =
        (&admission, request)
    {
        names.both().into_iter().for_each(|name| snapshot.bind(name, &call.id));
    }
    admission
}

fn decide(snapshot: &mut Snapshot, candidate: Candidate) -> Admission {
    let Candidate { mut call, operation, ticket, still_owed, .. } = candidate;
    let now = snapshot.now;
    if call.is_settled() {
        snapshot.put(call.clone());
        return Admission::Refused(call);
    }
    (call.created_at, call.admitted_at) = (now, now);
    if let Some(operation) = &operation {
        match same::find(snapshot, operation, ticket) {
            Match::Twin(first)
                if operation.equal.is_some() && first.is_settled() && !still_owed.contains(&first.id) =>
            {
                return Admission::Overtaken(first.clone());
            }
            Match::Twin(first) => return join(snapshot, first.clone(), operation, &call),
            Match::Conflict(problem) => return refuse(snapshot, call, problem),
            Match::Failed(first) => inherit(&mut call, first),
            Match::New => {}
        }
        // Only where the answer's fate can matter, since recording it costs a write.
        if operation.equal.is_some() || !call.holds_unknown {
            call.delivery = Delivery::Awaited(ticket);
        }
        same::take_names(snapshot, operation, &call.id);
    }
    lease::take(&mut call, ticket, now);
    outcome::begin_send(&mut call, now);
    snapshot.put(call.clone());
    Admission::Send(call)
}

fn refuse(snapshot: &mut Snapshot, mut call: Call, problem: Problem) -> Admission {
    if !call.is_settled() {
        call.refuse(problem, snapshot.now);
    }
    snapshot.put(call.clone());
    Admission::Refused(call)
}

fn join(snapshot: &mut Snapshot, mut first: Call, operation: &Operation, twin: &Call) -> Admission {
    first.tell(Event::new(EventKind::Replayed, snapshot.now).noting(&format!("to the agent {}", twin.agent)));
    if let Some(key) = operation.key {
        snapshot.bind(key, &first.id);
    }
    snapshot.put(first.clone());
    Admission::Join(first)
}

/// Makes `call` the next chapter of the equal call that failed, so that the backend sees one id.
fn inherit(call: &mut Call, failed: &Call) {
    (call.id, call.created_at, call.sends, call.story) =
        (failed.id.clone(), failed.created_at, failed.sends, failed.story.clone());
    call.tell(Event::new(EventKind::Repeated, call.admitted_at));
}
