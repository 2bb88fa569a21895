//! Where a call stands. Stores keep a [`State`] as JSON, under the same rules as an intent.

use std::ops::Not;

use interlock_json::RawJson;
use serde::{Deserialize, Serialize};

use crate::problem::Problem;
use crate::time::Millis;

/// Where a call stands. Each variant has only the data that means something in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Nothing is decided. No store holds a call in this state.
    Received,
    /// It waits for a person's decision.
    Pending {
        /// The request that made it wait, which alone may take it back.
        asked_by: Option<Ticket>,
        /// What the webhook is owed.
        notice: Option<Notice>,
    },
    /// It waits for a gateway that has its tool.
    Approved {
        /// When it was approved, or is to be tried again.
        since: Millis,
        /// How often it has met an obstacle.
        #[serde(default)]
        tries: u32,
        /// The last of those.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        obstacle: Option<Problem>,
    },
    /// It waits for its resource or its facts, and is then judged.
    Preparing {
        /// Who will judge it.
        lease: Lease,
        /// How it came here.
        stage: Stage,
    },
    /// Its latest send may be on its way.
    Sending {
        /// Who sends it.
        lease: Lease,
    },
    /// It is between two sends.
    Retrying {
        /// Who will send it.
        lease: Lease,
        /// When.
        at: Millis,
        /// What it ends with if it is not sent again, and no send is unconfirmed.
        last_error: Option<Problem>,
    },
    /// Its backend has accepted it, and a read is asked until that shows its end.
    Following {
        /// The number of the send that was accepted.
        send: u32,
        /// The read's arguments.
        arguments: RawJson,
        /// The pause between two reads.
        every_ms: Millis,
        /// When the next is due.
        next_at: Millis,
        /// When it is given up.
        until: Millis,
    },
    /// A read is to be asked whether it happened.
    Reconciling {
        /// Who will ask.
        lease: Lease,
        /// When.
        at: Millis,
        /// How often it has been asked since the last send.
        readings: u32,
        /// What its caller is told meanwhile.
        problem: Problem,
    },
    /// Its gateway is gone, and it waits for one that has its tool.
    Orphaned {
        /// When that was noted.
        since: Millis,
        /// As in [`State::Reconciling`].
        readings: u32,
        /// What its caller is told meanwhile.
        problem: Problem,
    },
    /// It may have run, and waits for a late answer or a person.
    Held {
        /// What its caller is told.
        problem: Problem,
        /// A late answer has contradicted a decision, so only a person settles it.
        is_contested: bool,
        /// What the webhook is owed.
        notice: Option<Notice>,
    },
    /// It may have run, and its contract leaves that to its caller.
    Reported {
        /// When it settled.
        at: Millis,
        /// What its caller is told.
        problem: Problem,
    },
    /// It ran.
    Succeeded {
        /// When it settled.
        at: Millis,
        /// An operator has freed its identity.
        #[serde(default, skip_serializing_if = "Not::not")]
        is_released: bool,
    },
    /// It ran, and was undone.
    RolledBack {
        /// When it was undone.
        at: Millis,
        /// The id of its compensation.
        by: String,
    },
    /// It took no effect.
    Failed {
        /// When it settled.
        at: Millis,
        /// Why.
        problem: Problem,
    },
    /// It was never sent.
    Refused {
        /// When it settled.
        at: Millis,
        /// Why.
        problem: Problem,
    },
    /// A person refused it.
    Denied {
        /// When.
        at: Millis,
        /// What its caller is told.
        problem: Problem,
    },
    /// Its record cannot be read. It blocks its names, and nothing changes it.
    #[serde(skip)]
    Damaged {
        /// What its caller is told.
        problem: Problem,
    },
}

/// Why a call is being prepared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// It has just been asked for.
    New {
        /// A person has denied another call of its operation.
        follows_denial: bool,
    },
    /// It has an approval.
    Approved {
        /// See [`State::Approved`].
        tries: u32,
        /// The approval was given to an earlier request, which never left.
        is_repeat: bool,
    },
    /// Its sends so far have taken no effect.
    Retry {
        /// What it ends with if nobody judges it.
        last_error: Problem,
    },
}

/// A [`State`] as callers and operators know it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It ran.
    Succeeded,
    /// It was never sent.
    Refused,
    /// It took no effect.
    Failed,
    /// It waits for approval, or is approved and not yet sent.
    Pending,
    /// It has not ended.
    Running,
    /// It may have run.
    Unknown,
    /// It ran, and was undone.
    RolledBack,
}

/// Names one request, and the process that serves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    /// Drawn at random when the process starts.
    pub node: u64,
    /// Counts within the process.
    pub serial: u64,
}

/// A call that is being worked on belongs to one process, for as long as that keeps saying so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    /// Who has the call.
    pub holder: Ticket,
    /// By the store's clock.
    pub until: Millis,
}

/// Word to the team that a call needs a person. It is part of the state, so no crash loses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// When the need arose. It tells this notice from the call's others.
    pub since: Millis,
    /// When to try next. `None` once it is delivered or given up.
    pub due: Option<Millis>,
    /// How often it has been tried.
    pub tries: u32,
}

/// What the holder of a call's lease does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Take its resource, read its facts, and judge it.
    Prepare,
    /// Send it, given a permit.
    Send,
    /// Wait until then, and ask to send it again.
    Resend(Millis),
    /// Wait until then, and ask the reconciling read.
    Reconcile(Millis),
}

impl Stage {
    /// Whether its request has yet to be counted under its rate limits.
    pub(crate) fn is_first_judgement(&self) -> bool {
        matches!(
            self,
            Stage::New { .. }
                | Stage::Approved {
                    is_repeat: true,
                    ..
                }
        )
    }
}

impl State {
    /// The state as callers and operators know it.
    pub fn status(&self) -> Status {
        match self {
            State::Pending { .. }
            | State::Approved { .. }
            | State::Preparing {
                stage: Stage::Approved { .. },
                ..
            } => Status::Pending,
            State::Received
            | State::Preparing { .. }
            | State::Sending { .. }
            | State::Retrying { .. }
            | State::Following { .. } => Status::Running,
            State::Reconciling { .. }
            | State::Orphaned { .. }
            | State::Held { .. }
            | State::Reported { .. }
            | State::Damaged { .. } => Status::Unknown,
            State::Succeeded { .. } => Status::Succeeded,
            State::RolledBack { .. } => Status::RolledBack,
            State::Failed { .. } => Status::Failed,
            State::Refused { .. } | State::Denied { .. } => Status::Refused,
        }
    }

    /// `None` while the call can still change by itself, or waits for a person.
    pub fn settled_at(&self) -> Option<Millis> {
        match self {
            State::Reported { at, .. }
            | State::Succeeded { at, .. }
            | State::RolledBack { at, .. }
            | State::Failed { at, .. }
            | State::Refused { at, .. }
            | State::Denied { at, .. } => Some(*at),
            _ => None,
        }
    }

    /// The lease, if a process is working on the call.
    pub fn lease(&self) -> Option<Lease> {
        match self {
            State::Preparing { lease, .. }
            | State::Sending { lease }
            | State::Retrying { lease, .. }
            | State::Reconciling { lease, .. } => Some(*lease),
            _ => None,
        }
    }

    /// What `holder` does next. `None` if the call is not in its hands.
    pub fn next_step(&self, holder: Ticket) -> Option<Step> {
        match self {
            State::Preparing { lease, .. } if lease.holder == holder => Some(Step::Prepare),
            State::Sending { lease } if lease.holder == holder => Some(Step::Send),
            State::Retrying { lease, at, .. } if lease.holder == holder => Some(Step::Resend(*at)),
            State::Reconciling { lease, at, .. } if lease.holder == holder => {
                Some(Step::Reconcile(*at))
            }
            _ => None,
        }
    }

    /// Whether `holder` has the lease.
    pub fn is_held_by(&self, holder: Ticket) -> bool {
        self.next_step(holder).is_some()
    }

    /// Whether a caller is still kept waiting: through the sends, and the first reconciling read.
    pub fn is_underway(&self) -> bool {
        match self {
            State::Preparing { .. } | State::Sending { .. } | State::Retrying { .. } => true,
            State::Reconciling { readings, .. } | State::Orphaned { readings, .. } => {
                *readings == 0
            }
            _ => false,
        }
    }

    /// Whether its backend has accepted it, and has yet to end it.
    pub fn is_followed(&self) -> bool {
        matches!(self, State::Following { .. })
    }

    /// Whether nothing more will happen to the call until an operator decides.
    pub fn needs_person(&self) -> bool {
        matches!(self, State::Pending { .. } | State::Held { .. })
    }

    /// The notice of a call that needs a person, if its catalog has a webhook.
    pub fn notice(&self) -> Option<Notice> {
        match self {
            State::Pending { notice, .. } | State::Held { notice, .. } => *notice,
            _ => None,
        }
    }
}

impl Status {
    /// In the order of declaration.
    pub const ALL: [Status; 7] = [
        Status::Succeeded,
        Status::Refused,
        Status::Failed,
        Status::Pending,
        Status::Running,
        Status::Unknown,
        Status::RolledBack,
    ];

    /// As answers spell it.
    pub fn name(self) -> &'static str {
        match self {
            Status::Succeeded => "succeeded",
            Status::Refused => "refused",
            Status::Failed => "failed",
            Status::Pending => "pending",
            Status::Running => "running",
            Status::Unknown => "unknown",
            Status::RolledBack => "rolled_back",
        }
    }

    /// The reverse of [`Status::name`].
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|status| status.name() == name)
    }
}
