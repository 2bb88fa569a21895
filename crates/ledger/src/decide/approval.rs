//! A gated call, from waiting to its send.

use interlock_contract::EventType;

use super::transition::{Transition, WrongState};
use crate::authority::Decision;
use crate::authority::still_needed;
use crate::call::Delivery;
use crate::event::EventKind;
use crate::intent::Terms;
use crate::problem::{Problem, code};
use crate::state::{Stage, State, Status, Ticket};
use crate::time::format_time;

pub(super) fn ask(next: &mut Transition, asked_by: Ticket, delivery: Delivery) {
    if *next.call.state() == State::Received {
        next.call.progress.delivery = delivery;
        wait_for_decision(next, asked_by);
    }
}

pub(super) fn wait_for_decision(next: &mut Transition, asked_by: Ticket) {
    let Some(gate) = &next.call.intent().gate else {
        return;
    };
    let note = format!(
        "{}; it expires at {}",
        gate.why,
        format_time(gate.expires_at)
    );
    next.tell(EventKind::Gated, &note);
    next.call.progress.approvers.clear();
    next.enter(State::Pending {
        asked_by: Some(asked_by),
        notice: next.new_notice(EventType::Pending),
    });
}

pub(super) fn approve(next: &mut Transition, decision: &Decision) -> Result<(), WrongState> {
    if !matches!(next.call.state(), State::Pending { .. }) {
        return Err(WrongState::of(&next.call, "waiting for a decision"));
    }
    let approver = &decision.by;
    let intent = next.call.intent();
    let may_approve = approver.may_approve(intent.gate.as_ref(), &intent.subject);
    may_approve.map_err(|forbidden| WrongState(forbidden.0))?;
    let approvers = &mut next.call.progress.approvers;
    if approvers.iter().any(|earlier| earlier.is(approver)) {
        let why = "You have already approved the call. It waits for another person.";
        return Err(WrongState(why.into()));
    }
    approvers.push(approver.clone());
    next.tell_decision(EventKind::Approved, decision);
    let mut needs = next.call.intent().gate.iter().flat_map(|gate| &gate.needs);
    if needs.any(|quorum| still_needed(quorum, &next.call.progress.approvers) > 0) {
        return Ok(());
    }
    next.enter(State::Approved {
        since: next.now,
        tries: 0,
        obstacle: None,
    });
    Ok(())
}

/// Also takes back an approval under which nothing has left.
pub(super) fn deny(next: &mut Transition, decision: &Decision) -> Result<(), WrongState> {
    if next.call.status() != Status::Pending && !next.call.has_unused_approval(next.now) {
        return Err(WrongState::of(&next.call, "pending"));
    }
    next.tell_decision(EventKind::Denied, decision);
    next.enter(State::Denied {
        at: next.now,
        problem: Problem::approval_denied(decision.reason.as_deref()),
    });
    Ok(())
}

/// An approval is no bar, as long as no gateway has taken the call.
pub(super) fn withdraw(next: &mut Transition) -> Result<(), WrongState> {
    match next.call.state() {
        State::Pending { .. } | State::Approved { .. } => {}
        State::Refused { problem, .. } if problem.code == code::CALL_WITHDRAWN => return Ok(()),
        _ => return Err(WrongState::of(&next.call, "waiting")),
    }
    next.tell(EventKind::Withdrawn, "by its caller");
    next.call.progress.delivery = Delivery::Done;
    next.enter(State::Refused {
        at: next.now,
        problem: Problem::withdrawn(),
    });
    Ok(())
}

pub(super) fn take(next: &mut Transition, holder: Ticket, terms: Box<Terms>) {
    let State::Approved { since, tries, .. } = *next.call.state() else {
        return;
    };
    let is_pausing = tries > 0 && next.now < since;
    if is_pausing || next.call.is_overdue(next.now) {
        return;
    }
    if *terms != *next.call.terms() {
        next.call.progress.sent_under = Some(terms);
    }
    let is_repeat = false;
    next.begin_preparing(holder, Stage::Approved { tries, is_repeat });
}

pub(super) fn note_expiry(next: &mut Transition) {
    if next.call.status() != Status::Pending || !next.call.is_overdue(next.now) {
        return;
    }
    let problem = match next.call.state() {
        State::Approved {
            obstacle: Some(busy),
            ..
        } if busy.code == code::RESOURCE_BUSY => busy.clone(),
        _ => Problem::not_approved_in_time(),
    };
    next.refuse(problem);
}

#[cfg(test)]
mod tests {
    use crate::decide::tests::check;

    #[test]
    #[rustfmt::skip]
    fn a_gated_call_is_sent_once_after_its_approval() {
        check(&[
            ("gated", "ask", "Pending", "gated"),
            ("gated", "ask take", "Pending", ""),
            ("gated", "ask approve", "Approved", "approved"),
            ("gated", "ask approve approve", "Approved", "wrong_state"),
            ("gated", "ask approve take judged", "Sending", "sent"),
            ("gated", "ask approve take judged ok take", "Succeeded", ""),
        ]);
    }

    #[test]
    #[rustfmt::skip]
    fn a_caller_withdraws_only_what_no_gateway_has_taken() {
        check(&[
            ("gated", "ask caller_withdraws", "Refused", "withdrawn"),
            ("gated", "ask caller_withdraws caller_withdraws", "Refused", ""),
            ("gated", "ask caller_withdraws approve", "Refused", "wrong_state"),
            ("gated", "ask approve caller_withdraws", "Refused", "withdrawn"),
            ("gated", "ask approve take caller_withdraws", "Preparing", "wrong_state"),
            ("gated", "ask deny caller_withdraws", "Denied", "wrong_state"),
        ]);
    }

    #[test]
    #[rustfmt::skip]
    fn a_denial_or_an_expiry_holds_until_something_has_left() {
        check(&[
            ("gated", "ask deny", "Denied", "denied"),
            ("gated", "ask deny approve", "Denied", "wrong_state"),
            ("gated", "ask approve deny", "Denied", "denied"),
            ("gated", "ask approve take judged deny", "Sending", "wrong_state"),
            ("gated", "ask approve take judged unsent deny", "Denied", "denied"),
            ("gated", "ask approve take judged declined deny", "Failed", "wrong_state"),
            ("gated", "ask +59s timeout", "Pending", ""),
            ("gated", "ask +60s timeout", "Refused", "refused"),
            ("gated", "ask approve +60s take", "Approved", ""),
            ("gated", "ask approve +60s timeout", "Refused", "refused"),
        ]);
    }
}
