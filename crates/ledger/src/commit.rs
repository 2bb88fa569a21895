//! What a store is asked to write, and on which conditions.

use std::ops::Range;

use interlock_contract::Digest;

use crate::budget::{Ceiling, Charge, Overrun};
use crate::call::Call;
use crate::event::{Event, EventKind};
use crate::feed::Announcement;
use crate::history::HistoryCheck;
use crate::rate::Spend;
use crate::run::{Member, Run, RunKey, RunState};
use crate::time::Millis;

/// Changes that are written together or not at all, and only if all that is expected holds.
#[derive(Clone, Debug, Default)]
pub struct Commit {
    /// Calls that are not written, each with the version that it must have.
    pub expected_calls: Vec<(String, i64)>,
    /// Each name may be bound to these calls, and to no other.
    pub expected_names: Vec<(Digest, Vec<String>)>,
    /// Each call must have the version before its own, or be absent if its own is 1.
    pub writes: Vec<Write>,
    /// Requests that became part of a call without changing it.
    pub joins: Vec<Join>,
    /// Names to take off calls.
    pub unbind: Vec<(Digest, String)>,
    /// Names to put on calls, after that.
    pub bind: Vec<(Digest, String)>,
    /// What happens to a run.
    pub run: Option<RunChange>,
    /// Each limit must have room for one more call, which is then counted.
    pub spends: Vec<Spend>,
    /// Each sum must be at or below its ceiling.
    pub ceilings: Vec<Ceiling>,
    /// Changes to sums, after that.
    pub charges: Vec<Charge>,
}

/// A call in its next version.
#[derive(Clone, Debug)]
pub struct Write {
    /// All of it.
    pub call: Call,
    /// To add to its story.
    pub events: Vec<Event>,
    /// To add to the feed.
    pub announcements: Vec<Announcement>,
    /// If not, the stored output stays as it is.
    pub has_new_output: bool,
    /// Rules would see it differently now, so each run that it is in gains a revision.
    pub is_news_to_runs: bool,
}

/// An event that sets a call's `joined_at` and `updated_at`, and leaves its version alone.
#[derive(Clone, Debug)]
pub struct Join {
    /// The call's id.
    pub call: String,
    /// To add to its story.
    pub event: Event,
}

/// A call that ended before the ledger heard of it: a read, or a refusal.
#[derive(Clone, Debug)]
pub struct Record {
    /// The call, at version 1.
    pub write: Write,
    /// What it adds to its run. Nothing is expected of that.
    pub run: Option<RunChange>,
}

/// What a commit does to a run. The run is made if it is not there.
#[derive(Clone, Debug)]
pub struct RunChange {
    /// The key by which the run was found.
    pub key: RunKey,
    /// The id of the run that is written.
    pub id: String,
    /// What the decision relied on.
    pub expected: Option<ExpectedRun>,
    /// Its next state, which makes its version grow.
    pub state: Option<RunState>,
    /// To add to its story.
    pub events: Vec<Event>,
    /// Adds one to `calls_made`.
    pub counts_call: bool,
    /// Sets `last_admitted_at`.
    pub admits_call: bool,
    /// A call that is part of the run from now on, if it was not before.
    pub member: Option<Member>,
}

/// What must be so of the run that a key means. One that is absent counts as new.
#[derive(Clone, Debug)]
pub struct ExpectedRun {
    /// In a series, this is the newest run, which need not be the one that is written.
    pub id: String,
    /// See [`Run::version`].
    pub version: i64,
    /// See [`Run::last_admitted_at`].
    pub last_admitted_in: Range<Millis>,
    /// It has made fewer calls than this.
    pub calls_below: Option<u32>,
    /// What rules have read of it.
    pub history: Option<HistoryCheck>,
}

/// A commit that is on disk.
#[derive(Clone, Copy, Debug)]
pub struct Committed {
    /// The store's time, read after it was asked to commit.
    pub now: Millis,
    /// The revision that the expected run had just before.
    pub run_revision: i64,
}

/// Why a commit is not known to be on disk.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CommitError {
    /// Something that was expected does not hold. Nothing was written.
    #[error("the ledger changed meanwhile")]
    Conflict,
    /// All that was expected holds, and a limit is reached. Nothing was written.
    #[error("a rate limit is reached")]
    Limited {
        /// The place in [`Commit::spends`] of the limit with the longest wait.
        index: usize,
        /// How long until it has room.
        wait_ms: Millis,
    },
    /// All else holds, and these sums are above their ceilings. Nothing was written.
    #[error("a budget is spent")]
    OverBudget(Vec<Overrun>),
    /// The store failed. Nothing was written, or ever will be.
    #[error("{0}")]
    NotCommitted(String),
    /// No answer came. It may have been written, or may yet be.
    #[error("{0}")]
    Unknown(String),
}

impl Commit {
    /// Each call that it relies on or writes, with the version that it must have. 0 is absent.
    pub fn expected_versions(&self) -> impl Iterator<Item = (&str, i64)> {
        let relied_on = self
            .expected_calls
            .iter()
            .map(|(id, version)| (id.as_str(), *version));
        let written = self.writes.iter().map(|write| &write.call);
        relied_on.chain(written.map(|call| (call.id.as_str(), call.version - 1)))
    }

    /// Whether it would write nothing.
    pub fn is_empty(&self) -> bool {
        self.writes.is_empty()
            && self.joins.is_empty()
            && self.unbind.is_empty()
            && self.bind.is_empty()
            && self.spends.is_empty()
            && self.charges.is_empty()
            && self.run.as_ref().is_none_or(RunChange::is_empty)
    }
}

impl Write {
    /// The run of the request that has the call sent again by this write, if one does.
    pub fn repeated_in(&self) -> Option<&str> {
        let repeat = self
            .events
            .iter()
            .find(|event| event.kind == EventKind::Repeated)?;
        repeat.request.as_ref()?.run.as_deref()
    }
}

impl Record {
    /// As a commit, which expects only that the call is not there.
    pub fn to_commit(&self) -> Commit {
        Commit {
            writes: vec![self.write.clone()],
            run: self.run.clone(),
            ..Commit::default()
        }
    }

    /// The record of a call that has ended, outside any run's count.
    pub fn new(mut call: Call, events: Vec<Event>) -> Self {
        call.version = 1;
        let write = Write {
            has_new_output: call.output.is_some(),
            is_news_to_runs: false,
            announcements: Vec::new(),
            call,
            events,
        };
        Record { write, run: None }
    }
}

impl RunChange {
    /// No change, to the run `id`.
    pub fn new(key: RunKey, id: String) -> Self {
        RunChange {
            key,
            id,
            expected: None,
            state: None,
            events: Vec::new(),
            counts_call: false,
            admits_call: false,
            member: None,
        }
    }

    /// The [`Run::name`] of the run that is written.
    pub fn name(&self) -> Digest {
        self.key.name_of(&self.id)
    }

    /// Changes `run`, but for its revision, which grows only if the member is new to it.
    pub fn apply_to(&self, run: &mut Run, now: Millis) {
        if let Some(state) = &self.state {
            run.state = state.clone();
            run.version += 1;
        }
        if self.counts_call {
            run.calls_made = run.calls_made.saturating_add(1);
        }
        if self.admits_call {
            run.last_admitted_at = now;
        }
        run.updated_at = now;
    }

    /// Whether it would write nothing.
    pub fn is_empty(&self) -> bool {
        self.state.is_none() && self.events.is_empty() && !self.counts_call && self.member.is_none()
    }
}

impl ExpectedRun {
    /// Whether it holds of the run that was `found`. The store checks the calls of `history`.
    pub fn holds_of(&self, found: Option<&Run>) -> bool {
        let since = self.history.as_ref().map_or(0, |check| check.since);
        let Some(run) = found else {
            return self.version == 0 && since == 0;
        };
        run.id == self.id
            && run.version == self.version
            && run.revision >= since
            && self.last_admitted_in.contains(&run.last_admitted_at)
            && self.calls_below.is_none_or(|most| run.calls_made < most)
    }
}
