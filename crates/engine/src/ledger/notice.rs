//! Telling the team that a call needs a person. The debt is part of the record, so that no crash loses it.

use serde::{Deserialize, Serialize};

use super::approval::GateState;
use crate::{Call, Millis, Status};

/// Longer than a delivery may take.
const CLAIM_MS: Millis = 15_000;
const LONGEST_PAUSE_MS: Millis = 3_600_000;
/// About a day of them.
const MOST_TRIES: u32 = 36;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Notice {
    /// When the need arose. It tells this notice from the call's others.
    pub since: Millis,
    /// `None` once it is delivered or given up.
    pub due: Option<Millis>,
    pub tries: u32,
}

impl Call {
    /// Whether nothing more will happen to it until an operator decides.
    pub fn needs_person(&self) -> bool {
        match self.status {
            Status::Pending => self
                .gate
                .as_ref()
                .is_some_and(|gate| gate.state == GateState::Asked),
            Status::Unknown => !self.is_settled() && self.plan.is_none() && self.lease.is_none(),
            _ => false,
        }
    }
}

pub(super) fn is_stale(call: &Call) -> bool {
    call.notice.is_some() != (call.notifies && call.needs_person())
}

pub(super) fn renew(call: &mut Call, now: Millis) {
    call.notice = call.notice.is_none().then_some(Notice {
        since: now,
        due: Some(now),
        tries: 0,
    });
}

/// Gives the notice if it is this process's to deliver.
pub(crate) fn claim(call: &mut Call, now: Millis) -> Option<Notice> {
    let notice = call
        .notice
        .as_mut()
        .filter(|notice| notice.due.is_some_and(|due| due <= now))?;
    (notice.due, notice.tries) = (Some(now + CLAIM_MS), notice.tries + 1);
    Some(*notice)
}

pub(crate) fn conclude(call: &mut Call, claimed: Notice, is_delivered: bool, now: Millis) {
    if let Some(notice) = call.notice.as_mut().filter(|notice| **notice == claimed) {
        let pause = LONGEST_PAUSE_MS.min(500 << notice.tries.min(20));
        notice.due = (!is_delivered && notice.tries < MOST_TRIES).then_some(now + pause);
    }
}
