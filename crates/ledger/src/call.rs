//! A call: an intent, and how far it has come.

use std::ops::Not;
use std::sync::Arc;

use interlock_contract::{Digest, Effect, EventType};
use interlock_json::RawJson;
use serde::{Deserialize, Serialize};

use crate::authority::Person;
use crate::budget::Reservation;
use crate::intent::{Intent, Terms};
use crate::output::Output;
use crate::problem::Problem;
use crate::state::{Notice, Stage, State, Status, Ticket};
use crate::time::Millis;

/// How long after it settles a call still waits for its caller to come back.
const OWED_FOR_MS: Millis = 5 * 60_000;

/// One operation in the ledger. Its events are kept beside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// A UUID that sorts by time.
    pub id: String,
    /// Grows with each change of `progress`. It is 0 until the call is stored.
    pub version: i64,
    /// The request that made the call. See [`Call::intent`] for the one that counts now.
    pub first_intent: Arc<Intent>,
    /// All that can change. It is boxed, since a call is moved dozens of times on its way.
    pub progress: Box<Progress>,
    /// What the tool gave back. Lists leave it out.
    pub output: Option<Output>,
    /// When a repeat last joined it, or 0. A join changes no version, so twins never collide.
    pub joined_at: Millis,
    /// When it was last changed or joined.
    pub updated_at: Millis,
}

/// The part of a call that is changed by compare-and-set. Stores keep it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Where it stands.
    pub state: State,
    /// What is known of its sends. It outlives each state, since an answer can come late.
    pub sends: Sends,
    /// Whether its caller has the final answer.
    #[serde(default, skip_serializing_if = "Delivery::is_done")]
    pub delivery: Delivery,
    /// The latest request that had it sent again after it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeat: Option<Arc<Intent>>,
    /// The request that counts, with the facts and the values of its latest judgement.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judged: Option<Arc<Intent>>,
    /// Who has approved it since it last began to wait.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<Person>,
    /// The resource that it has taken. See [`Call::resource`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resource: Option<Digest>,
    /// What it has taken from budgets. See [`Call::reserved`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reservations: Vec<Reservation>,
    /// The calls whose identity its success frees.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub frees: Vec<String>,
    /// The contract at the send, if it had changed while the call waited for approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_under: Option<Box<Terms>>,
    /// What its caller is told of its result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Of the tool's own success.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub http_status: Option<u16>,
    /// An object with those headers of that success which some expression reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub headers: Option<RawJson>,
    /// Its effect was found to be there, and may be another's.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub was_already_done: bool,
    /// The id of the call that this one undoes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compensates: Option<String>,
    /// Its caller has been left without a final answer, so the feed tells of its end.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub has_waited: bool,
    /// What the webhook is owed of decisions and ends, oldest first. They outlive each state.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<(EventType, Notice)>,
}

/// A call's sends, each known by its number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sends {
    /// All that were ever begun. It is the number of the latest.
    pub made: u32,
    /// Those of the present intent.
    pub attempts: u32,
    /// The attempts of which no byte left the gateway.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub never_left: u32,
    /// For a call that failed and was repeated: the request that began the first attempt. It may
    /// have to say that it never sent, after its lease is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repeated_by: Option<Ticket>,
    /// Which of its contract's fallbacks a read has come to, counted from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fallback: Option<usize>,
    /// When the first attempt began.
    pub first_at: Millis,
    /// Those that may have taken effect. While there is one, the call cannot fail.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unconfirmed: Vec<u32>,
    /// Those that a read or a person took not to have landed, and that were never answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ruled_out: Vec<u32>,
    /// The tool itself has answered one with success.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub confirmed: bool,
}

/// Whether a call's final answer has reached its caller. Without a key or an identity, that is all
/// that tells a retry from a new call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// The caller with this ticket waits for it.
    Awaited(Ticket),
    /// The caller has been without it since then.
    Owed(Millis),
    /// It has, or that makes no difference.
    #[default]
    Done,
}

/// What a call waits for a gateway to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// Send it, now that it is approved.
    Send,
    /// Apply its contract's `on_unknown`.
    Recover,
    /// Ask whether what its backend accepted has ended.
    Follow,
    /// Tell the webhook.
    Notify,
}

impl Call {
    /// A call of which nothing is decided or stored.
    pub fn received(id: String, intent: Arc<Intent>) -> Self {
        Call {
            id,
            version: 0,
            updated_at: intent.at,
            first_intent: intent,
            progress: Box::new(Progress::new(State::Received)),
            output: None,
            joined_at: 0,
        }
    }

    /// Stands in for a record that cannot be read. `known` has what the store can tell without it.
    pub fn damaged(id: String, version: i64, known: Intent, why: &str) -> Self {
        let mut call = Call::received(id, Arc::new(known));
        call.version = version;
        call.progress.state = State::Damaged {
            problem: Problem::record_damaged(why),
        };
        call
    }

    /// The request that counts now: the first, unless the call failed and was repeated.
    pub fn intent(&self) -> &Intent {
        let Progress { judged, repeat, .. } = &*self.progress;
        judged
            .as_ref()
            .or(repeat.as_ref())
            .unwrap_or(&self.first_intent)
    }

    /// The contract that it runs under.
    pub fn terms(&self) -> &Terms {
        let sent_under = self.progress.sent_under.as_deref();
        sent_under.unwrap_or(&self.intent().terms)
    }

    /// Where it stands.
    pub fn state(&self) -> &State {
        &self.progress.state
    }

    /// See [`State::status`].
    pub fn status(&self) -> Status {
        self.state().status()
    }

    /// See [`State::settled_at`].
    pub fn is_settled(&self) -> bool {
        self.state().settled_at().is_some()
    }

    /// Whether its tool can change anything.
    pub fn is_write(&self) -> bool {
        self.terms().effect == Some(Effect::Write)
    }

    /// Whether its record cannot be read.
    pub fn is_damaged(&self) -> bool {
        matches!(self.state(), State::Damaged { .. })
    }

    /// What its caller is told. `None` if it has succeeded.
    pub fn problem(&self) -> Option<Problem> {
        let approved =
            |obstacle| Problem::approved(&self.id, self.terms().application.is_some(), obstacle);
        match self.state() {
            State::Succeeded { .. } => None,
            State::Pending { .. } => Some(Problem::approval_required(
                &self.id,
                self.intent().gate.as_ref(),
            )),
            State::Approved { obstacle, .. } => Some(approved(obstacle.as_ref())),
            State::Preparing {
                stage: Stage::Approved { .. },
                ..
            } => Some(approved(None)),
            State::Received
            | State::Preparing { .. }
            | State::Sending { .. }
            | State::Retrying { .. } => Some(Problem::still_running(&self.id)),
            State::Following { .. } => Some(Problem::accepted(&self.id)),
            State::RolledBack { .. } => Some(Problem::rolled_back()),
            State::Reconciling { problem, .. }
            | State::Orphaned { problem, .. }
            | State::Held { problem, .. }
            | State::Reported { problem, .. }
            | State::Failed { problem, .. }
            | State::Refused { problem, .. }
            | State::Denied { problem, .. }
            | State::Damaged { problem } => Some(problem.clone()),
        }
    }

    /// The resource that it has to itself. One that is unknown keeps it, since it may still land.
    pub fn resource(&self) -> Option<Digest> {
        self.progress.resource.filter(|_| !self.is_settled())
    }

    /// What counts against budgets: all that it has reserved, unless it is known to have no effect.
    pub fn reserved(&self) -> &[Reservation] {
        match self.status() {
            Status::Running | Status::Unknown | Status::Succeeded => &self.progress.reservations,
            Status::Pending | Status::Refused | Status::Failed | Status::RolledBack => &[],
        }
    }

    /// The other calls that a change to it can change.
    pub fn tied_calls(&self) -> impl Iterator<Item = &String> {
        self.progress.compensates.iter().chain(&self.progress.frees)
    }

    /// Whether it took no effect, and an equal request has it sent under the same id. A repeat
    /// that was refused leaves it so.
    pub fn has_failed(&self) -> bool {
        match self.state() {
            State::Failed { .. } => true,
            State::Refused { .. } => self.progress.repeat.is_some() && self.progress.sends.made > 0,
            _ => false,
        }
    }

    /// How it stands in `calls`. A request that has yet to pass its rules is not there.
    pub fn status_for_rules(&self) -> Status {
        match self.state() {
            State::Preparing {
                stage: Stage::New { .. },
                ..
            } if self.progress.sends.made == 0 => Status::Refused,
            State::Preparing {
                stage: Stage::New { .. },
                ..
            } => Status::Failed,
            _ if self.has_failed() => Status::Failed,
            other => other.status(),
        }
    }

    /// Those of its request, then those of its result.
    pub fn warnings(&self) -> Vec<String> {
        [&self.intent().warnings[..], &self.progress.warnings].concat()
    }

    /// Whether a person denied it, and that still counts.
    pub fn is_denied(&self, now: Millis) -> bool {
        matches!(self.state(), State::Denied { .. }) && self.is_gate_open(now)
    }

    /// Whether it was approved and failed without ever leaving, and the approval still counts.
    pub fn has_unused_approval(&self, now: Millis) -> bool {
        let sends = &self.progress.sends;
        let never_left = sends.attempts > 0 && sends.attempts == sends.never_left;
        self.status() == Status::Failed && never_left && self.is_gate_open(now)
    }

    /// Whether its final answer may yet have to be handed over.
    pub fn is_undelivered(&self, now: Millis) -> bool {
        let settled_at = self.state().settled_at();
        let is_recent = settled_at.is_none_or(|settled| now < settled + OWED_FOR_MS);
        !self.progress.delivery.is_done() && is_recent
    }

    /// Since when its caller has missed its answer. Only a later write shows that it has moved on.
    pub fn missed_since(&self) -> Millis {
        let left_at = match self.progress.delivery {
            Delivery::Owed(since) => since,
            _ => self.state().settled_at().unwrap_or_default(),
        };
        left_at.max(self.joined_at).max(self.intent().at)
    }

    /// When time alone changes it: its lease lapses, its approval expires, or it is followed no more.
    pub fn times_out_at(&self) -> Option<Millis> {
        match self.state() {
            State::Pending { .. } | State::Approved { .. } => self.gate_expires_at(),
            State::Following { until, .. } => Some(*until),
            other => other.lease().map(|lease| lease.until),
        }
    }

    /// Whether [`Call::times_out_at`] has come.
    pub fn is_overdue(&self, now: Millis) -> bool {
        self.times_out_at().is_some_and(|at| at <= now)
    }

    /// What it waits for a gateway to do, and from when.
    pub fn work(&self) -> Option<(Work, Millis)> {
        match self.state() {
            State::Approved { since, .. } => Some((Work::Send, *since)),
            State::Following { next_at, .. } => Some((Work::Follow, *next_at)),
            State::Orphaned { since, .. } => Some((Work::Recover, *since)),
            // A post would spoil the holder's next commit.
            other if other.lease().is_some() => None,
            _ => Some((Work::Notify, self.notice()?.1.due?)),
        }
    }

    /// What the webhook is to be told next.
    pub fn notice(&self) -> Option<(EventType, Notice)> {
        let need = match self.status() {
            Status::Pending => EventType::Pending,
            _ => EventType::Unknown,
        };
        let owed = self.progress.notices.first().copied();
        owed.or_else(|| Some((need, self.state().notice()?)))
    }

    /// Before this, it is never pruned.
    pub fn kept_until(&self) -> Millis {
        let Some(settled_at) = self.state().settled_at() else {
            return Millis::MAX;
        };
        let window_ends = settled_at.saturating_add(self.terms().window_ms);
        window_ends.max(self.gate_expires_at().unwrap_or_default())
    }

    fn gate_expires_at(&self) -> Option<Millis> {
        self.intent().gate.as_ref().map(|gate| gate.expires_at)
    }

    pub(crate) fn is_gate_open(&self, now: Millis) -> bool {
        self.gate_expires_at().is_some_and(|expiry| now < expiry)
    }
}

impl Progress {
    /// A call in `state` that has never been sent.
    pub fn new(state: State) -> Self {
        Progress {
            state,
            sends: Sends::default(),
            delivery: Delivery::Done,
            repeat: None,
            judged: None,
            approvers: Vec::new(),
            resource: None,
            reservations: Vec::new(),
            frees: Vec::new(),
            headers: None,
            was_already_done: false,
            sent_under: None,
            warnings: Vec::new(),
            http_status: None,
            compensates: None,
            has_waited: false,
            notices: Vec::new(),
        }
    }
}

impl Delivery {
    /// Whether nobody is owed the answer.
    pub fn is_done(&self) -> bool {
        *self == Delivery::Done
    }
}

impl Work {
    /// As stores spell it.
    pub fn name(self) -> &'static str {
        match self {
            Work::Send => "send",
            Work::Recover => "recover",
            Work::Follow => "follow",
            Work::Notify => "notify",
        }
    }
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}
