//! A send, and what became of it. Recording one outcome twice changes nothing.

use interlock_contract::Next;

use super::delivery::Ticket;
use super::{Event, EventKind, lease};
use crate::{Call, Millis, Output, Problem, Snapshot, Status, code};

/// What one send came to, by the contract.
#[derive(Clone, Debug)]
pub(crate) enum Verdict {
    Succeeded {
        output: Option<Output>,
        warnings: Vec<String>,
    },
    /// This send took no effect.
    Failed {
        problem: Problem,
        output: Option<Output>,
    },
    Unknown {
        why: String,
    },
}

/// Until it is answered, a send is in doubt.
pub(crate) fn begin_send(call: &mut Call, now: Millis) {
    call.sends += 1;
    call.attempts += 1;
    call.doubts.push(call.sends);
    call.tell(Event::new(EventKind::Sent, now).noting(&format!("attempt {}", call.attempts)));
}

/// Records the verdict on send number `send`, whether it comes in time or late.
pub(crate) fn record(call: &mut Call, send: u32, verdict: Verdict, now: Millis) {
    if !call.doubts.contains(&send) {
        return;
    }
    let late = call.status != Status::Running;
    let event = |kind, note: &str| match (late, note) {
        (false, "") => Event::new(kind, now),
        (false, note) => Event::new(kind, now).noting(note),
        (true, note) => Event::new(kind, now).noting(format!("late {note}").trim_end()),
    };
    match verdict {
        Verdict::Succeeded { output, warnings } => {
            call.tell(event(EventKind::Succeeded, ""));
            call.doubts.retain(|doubt| *doubt != send);
            call.output = output;
            call.warnings.extend(warnings);
            call.settle(Status::Succeeded, None, now);
        }
        Verdict::Failed { problem, output } => {
            call.tell(event(EventKind::Failed, &problem.code));
            call.doubts.retain(|doubt| *doubt != send);
            call.output = output;
            call.settle(Status::Failed, Some(problem), now);
        }
        Verdict::Unknown { .. } if late => {}
        Verdict::Unknown { why } => {
            call.tell(event(EventKind::Lost, &why));
            leave_unknown(call, &why, now);
        }
    }
}

/// Ends the call's run with a send still in doubt. A read has no effect to be in doubt about.
pub(crate) fn leave_unknown(call: &mut Call, why: &str, now: Millis) {
    if !call.is_write() {
        call.doubts.clear();
        return call.settle(
            Status::Failed,
            Some(Problem::failed(code::UPSTREAM_ERROR, Next::RetryLater, why)),
            now,
        );
    }
    call.settle(Status::Unknown, Some(Problem::unknown(why, call.holds_unknown)), now);
    call.settled_at = call.settled_at.filter(|_| !call.holds_unknown);
}

/// The holder of `ticket` never learnt that its admission was committed, and so sent nothing.
pub(crate) fn withdraw(snapshot: &mut Snapshot, ticket: Ticket) {
    let now = snapshot.now;
    let held = snapshot.calls().find(|call| lease::is_held(call, ticket)).map(|call| call.id.clone());
    if let Some(call) = held.and_then(|id| snapshot.edit(&id)) {
        record(
            call,
            call.sends,
            Verdict::Failed { problem: Problem::ledger_unavailable(), output: None },
            now,
        );
    }
}
