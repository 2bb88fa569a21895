//! What the ledger holds, and how it may change. Nothing here waits, or reads a clock.
//!
//! A [`Call`] is an [`Intent`] that never changes, a [`State`], and [`Event`]s that are only added
//! to. [`decide`] is the one way from a state to the next. A [`Transaction`] gathers what was
//! decided into a [`Commit`], which a [`Store`] writes only if what it relied on still holds.

#![warn(missing_docs)]

mod admission;
mod authority;
mod budget;
mod call;
mod caller;
mod candidate;
mod clearance;
mod commit;
mod decide;
mod entry;
mod event;
mod feed;
mod history;
mod intent;
mod matching;
mod observed;
mod observed_sums;
mod operation;
mod output;
mod pause;
mod preparation;
mod problem;
mod rate;
mod run;
mod run_rules;
mod search;
mod state;
mod store;
mod time;
mod transaction;
mod via;

pub use admission::{Admission, admit};
pub use authority::{Decision, Forbidden, Person, still_needed};
pub use budget::{Ceiling, Charge, Overrun, Reservation};
pub use call::{Call, Delivery, Progress, Sends, Work};
pub use caller::Caller;
pub use candidate::{Candidate, Undoing};
pub use clearance::Clearance;
pub use commit::{Commit, CommitError, Committed, ExpectedRun, Join, Record, RunChange, Write};
pub use decide::{
    Acceptance, Action, Finding, Input, LATE_REPLY_WAIT, LEASE, RESEND_WITHIN, RetryPolicy, Ruling,
    Sighting, Success, Transition, Verdict, WrongState, decide,
};
pub use entry::{Entry, EntryKind};
pub use event::{Event, EventKind, Request};
pub use feed::{Announcement, FeedItem, FeedQuery};
pub use history::{Halt, History, HistoryCheck, HistoryView};
pub use intent::{FactRecord, Gate, Intent, Terms, WhenUnknown};
pub use matching::is_spent;
pub use observed::Observed;
pub use operation::{Operation, RequestKey, RequestNames, caller_name};
pub use output::Output;
pub use pause::{Pause, PauseScope};
pub use preparation::{Preparation, conclude, resource_name, take_resource};
pub use problem::{Problem, code};
pub use rate::{Meter, Spend};
pub use run::{Ending, Member, Run, RunKey, RunState};
pub use run_rules::{
    AfterFinish, Finish, closed_or_spent, count_in_run, current_run, finish, halt_obstacle, resume,
    run_obstacle,
};
pub use search::{LONGEST_VALUE, Term, search_form, searchable_values};
pub use state::{Lease, Notice, Stage, State, Status, Step, Ticket};
pub use store::{
    Counts, Due, DueKind, Filter, Hint, KeptContract, LONGEST_STORY, MOST_ENTRIES, MemberQuery,
    Query, Snapshot, Store, StoreError,
};
pub use time::{Clock, Millis, format_time, millis};
pub use transaction::Transaction;
pub use via::Via;
