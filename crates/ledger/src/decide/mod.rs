//! The one way from a call's state to the next. Each transition has a file, with its tests.

mod announce;
mod approval;
mod delivery;
mod follow;
mod lease;
mod notice;
mod outcome;
mod pause;
mod prepare;
mod reconcile;
mod recover;
mod resolve;
mod retry;
mod rollback;
mod start;
#[cfg(test)]
mod tests;
mod transition;
mod withdraw;

use std::sync::Arc;

pub use self::follow::{Acceptance, Sighting};
pub use self::outcome::{LATE_REPLY_WAIT, Success, Verdict};
pub use self::prepare::Ruling;
pub use self::reconcile::Finding;
pub use self::retry::{RESEND_WITHIN, RetryPolicy};
pub use self::transition::{LEASE, Transition, WrongState};
use crate::authority::Decision;
use crate::call::{Call, Delivery};
use crate::intent::{Intent, Terms};
use crate::output::Output;
use crate::problem::Problem;
use crate::state::{Notice, Stage, Ticket};
use crate::time::Millis;
use interlock_contract::Digest;
use interlock_json::RawJson;

/// Something that can happen to a call.
///
/// After a commit of unknown outcome an input is offered again. So one from a lease's holder says
/// which send or reading it is about, and changes nothing a second time.
#[derive(Clone, Debug)]
pub enum Input {
    /// A received call has passed its rules, and this holder is to send it.
    Start(Ticket, Delivery),
    /// A received call has passed its rules, and needs approval.
    Ask(Ticket, Delivery),
    /// A received call is to be prepared and judged by this holder.
    Prepare(Ticket, Delivery, Stage),
    /// The resource of this name is free for a call that is being prepared.
    TakeResource(Ticket, Digest),
    /// The holder has read the facts of this intent, which is the call's own but for them.
    FactsRead(Ticket, Arc<Intent>),
    /// The holder has judged a call that is being prepared.
    Judged(Ticket, Ruling),
    /// A rule keeps a received or approved call from being sent.
    Refuse(Problem),
    /// The gateway itself answers a received call.
    Complete(Output),
    /// An equal request asks for a failed call again, which makes it a received one.
    Repeat(Arc<Intent>),
    /// A send has ended.
    Outcome {
        /// Its number.
        send: u32,
        /// What it came to.
        verdict: Verdict,
        /// What may follow.
        policy: RetryPolicy,
    },
    /// A pause has kept the holder's send of this number from leaving.
    HeldBack(Ticket, u32, Problem),
    /// The pause before a retry is over.
    Resend {
        /// Who waited.
        holder: Ticket,
        /// Its tool needs preparation, so it is judged anew unless a send is in doubt.
        judges_again: bool,
    },
    /// A reconciling read has ended.
    Reading {
        /// Who asked.
        holder: Ticket,
        /// When it was due.
        due_at: Millis,
        /// What it showed.
        finding: Finding,
        /// What may follow.
        policy: RetryPolicy,
    },
    /// A gateway is about to ask whether an accepted call has ended.
    ClaimFollowing,
    /// It has asked.
    Sighted(Sighting),
    /// The holder is still at work.
    Renew(Ticket),
    /// Nobody waits for a read any more, for this reason.
    GiveUp(&'static str),
    /// The holder stops work.
    HandBack(Ticket),
    /// The request with this ticket never learnt whether it was admitted, and has sent nothing.
    Withdraw(Ticket),
    /// The subject that asked for a gated call no longer wants it.
    CallerWithdraws,
    /// Time has passed, so a lease may have lapsed or an approval expired.
    Timeout,
    /// A gateway that has the tool takes an approved call, under the contract of that moment.
    TakeApproved(Ticket, Box<Terms>),
    /// A gateway that has the tool takes an orphaned call.
    Recover(Ticket, RetryPolicy),
    /// No gateway can recover an orphaned call, for this reason.
    LeaveToPerson(&'static str),
    /// A person decides.
    Operator(Action, Decision),
    /// A person asks for the call to be undone.
    RollbackAsked(Decision),
    /// The call becomes the compensation of the one with this id.
    Compensates(String),
    /// The call's compensation has changed.
    Compensation {
        /// Its id.
        id: String,
        /// Whether it now stands as succeeded.
        has_succeeded: bool,
    },
    /// The call with this id has succeeded, and its contract releases this one.
    FreedBy(String),
    /// The final answer to the intent of this time has reached a caller.
    Delivered(Millis),
    /// The caller with this ticket left, or was given an answer that is not final.
    CallerLeft(Ticket),
    /// An answer that was sent never reached its caller.
    NeverReceived,
    /// A gateway is about to post this notice.
    NoticeTaken(Notice),
    /// The webhook has taken this notice, or has not.
    NoticePosted {
        /// The notice as it stood once it was taken.
        notice: Notice,
        /// Whether the webhook took it.
        is_delivered: bool,
    },
}

/// What a person can decide about a call.
#[derive(Clone, Debug)]
pub enum Action {
    /// Let a pending call be sent.
    Approve,
    /// Refuse a pending call.
    Deny,
    /// Say what became of an unknown call.
    Resolve {
        /// Whether it took effect.
        happened: bool,
        /// What the tool would have answered.
        result: Option<RawJson>,
    },
    /// Free a call's identity, for a second operation that is meant.
    Release,
}

/// Gives the call's next state, and the events that tell of it. [`crate::State::next_step`] then
/// says what the holder of its lease is to do.
///
/// An input that does not fit the state changes nothing. Only a person is told why.
pub fn decide(call: &Call, input: Input, now: Millis) -> Result<Transition, WrongState> {
    let mut transition = Transition::from(call, now);
    let next = &mut transition;
    match input {
        Input::Operator(..) | Input::CallerWithdraws if call.is_damaged() => {
            return Err(WrongState::damaged());
        }
        _ if call.is_damaged() => {}
        Input::Start(holder, delivery) => start::send(next, holder, delivery),
        Input::Ask(asked_by, delivery) => approval::ask(next, asked_by, delivery),
        Input::Prepare(holder, delivery, stage) => prepare::begin(next, holder, delivery, stage),
        Input::TakeResource(holder, name) => prepare::take_resource(next, holder, name),
        Input::FactsRead(holder, intent) => prepare::note_facts(next, holder, intent),
        Input::Judged(holder, ruling) => prepare::judge(next, holder, ruling),
        Input::HeldBack(holder, send, problem) => pause::hold_back(next, holder, send, problem),
        Input::ClaimFollowing => follow::claim(next),
        Input::Sighted(sighting) => follow::record(next, sighting),
        Input::FreedBy(other) => resolve::free(next, &other),
        Input::Refuse(problem) => start::refuse(next, problem),
        Input::Complete(output) => start::complete(next, output),
        Input::Repeat(intent) => start::repeat(next, intent),
        Input::Outcome {
            send,
            verdict,
            policy,
        } => outcome::record(next, send, verdict, &policy),
        Input::Resend {
            holder,
            judges_again,
        } => retry::resend(next, holder, judges_again),
        Input::Reading {
            holder,
            due_at,
            finding,
            policy,
        } => reconcile::record(next, holder, due_at, finding, &policy),
        Input::Renew(holder) => lease::renew(next, holder),
        Input::GiveUp(why) => lease::give_up(next, why),
        Input::HandBack(holder) => lease::hand_back(next, holder),
        Input::Withdraw(ticket) => withdraw::take_back(next, ticket),
        Input::CallerWithdraws => approval::withdraw(next)?,
        Input::Timeout => {
            lease::note_lapse(next);
            approval::note_expiry(next);
            follow::note_overrun(next);
        }
        Input::TakeApproved(holder, terms) => approval::take(next, holder, terms),
        Input::Recover(holder, policy) => recover::take_over(next, holder, &policy),
        Input::LeaveToPerson(why) => recover::leave_to_person(next, why),
        Input::Operator(action, decision) => match action {
            Action::Approve => approval::approve(next, &decision)?,
            Action::Deny => approval::deny(next, &decision)?,
            Action::Resolve { happened, result } => {
                resolve::resolve(next, happened, result, &decision)?;
            }
            Action::Release => resolve::release(next, &decision)?,
        },
        Input::RollbackAsked(decision) => rollback::note_request(next, &decision),
        Input::Compensates(original) => rollback::tie(next, original),
        Input::Compensation { id, has_succeeded } => rollback::follow(next, id, has_succeeded),
        Input::Delivered(intent_at) => delivery::complete(next, intent_at),
        Input::CallerLeft(ticket) => delivery::abandon(next, ticket),
        Input::NeverReceived => delivery::revoke(next),
        Input::NoticeTaken(notice) => notice::take(next, notice),
        Input::NoticePosted {
            notice,
            is_delivered,
        } => notice::conclude(next, notice, is_delivered),
    }
    transition.date_reservations(call);
    announce::note(&mut transition, call);
    Ok(transition)
}
