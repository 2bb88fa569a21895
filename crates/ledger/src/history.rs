//! The calls of a run that its rules read, kept up to date by loading only what has changed.
//!
//! A run's `revision` grows whenever a call enters it or one of its calls changes status, and the
//! store marks each call with the revision of its last such change.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use interlock_contract::{CallFields, Effect, HistoryNeed, PastCall};

use crate::call::Call;
use crate::output::Output;
use crate::run::{Member, Run};
use crate::state::Status;
use crate::time::Millis;

/// Beyond this many, it is cheaper to load the changes again than to list them in a check.
const MOST_KNOWN: usize = 1000;

/// One process's copy of the part of a run that rules read: the calls of some tools, and those of
/// every orchestration tool.
#[derive(Clone, Debug)]
pub struct History {
    need: Arc<HistoryNeed>,
    /// It has every change up to this revision.
    revision: i64,
    /// It also has these calls, at these versions.
    known: BTreeMap<String, i64>,
    /// By tool, and then by id.
    entries: HashMap<String, HashMap<String, Arc<Entry>>>,
    orchestration_tools: BTreeSet<String>,
    /// The calls that time alone can change, and when.
    open: BTreeMap<String, Millis>,
    count: usize,
    bytes: usize,
}

#[derive(Debug)]
struct Entry {
    id: String,
    tool: String,
    version: i64,
    /// When it was asked for, and then its place among those that were seen.
    order: (Millis, usize),
    status: Status,
    sends: u32,
    orchestrates: bool,
    /// The run of the request that had it sent again, if one did.
    repeated_in: Option<Option<String>>,
    as_rules_see_it: PastCall,
    bytes: usize,
}

/// What one judgement reads of a run.
#[derive(Clone, Debug, Default)]
pub struct HistoryView {
    /// Oldest first.
    calls: Vec<Arc<Entry>>,
    /// Of each orchestration tool, the last call that has come to something.
    last_orchestrations: Vec<Arc<Entry>>,
    check: HistoryCheck,
}

/// Holds unless the run has a call of interest that changed after `since` and is not `known`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HistoryCheck {
    /// A revision of the run.
    pub since: i64,
    /// The tools of interest, beside every orchestration tool. `None` is all.
    pub tools: Option<Vec<String>>,
    /// Calls whose changes up to these versions are accounted for.
    pub known: Vec<(String, i64)>,
}

/// An orchestration call whose failure halts its run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Halt {
    /// The call's tool.
    pub tool: String,
    /// The call's id and its last send, as [`crate::RunState::forgiven`] has them.
    pub mark: (String, u32),
}

impl History {
    /// The history of a run that has no calls.
    pub fn new(need: Arc<HistoryNeed>) -> Self {
        History {
            need,
            revision: 0,
            known: BTreeMap::new(),
            entries: HashMap::new(),
            orchestration_tools: BTreeSet::new(),
            open: BTreeMap::new(),
            count: 0,
            bytes: 0,
        }
    }

    /// What it keeps.
    pub fn need(&self) -> &Arc<HistoryNeed> {
        &self.need
    }

    /// The revision up to which it is whole.
    pub fn revision(&self) -> i64 {
        self.revision
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether it would keep `call`.
    pub fn wants(&self, call: &Call) -> bool {
        call.terms().orchestrates || self.need.includes(&call.intent().tool)
    }

    /// Takes in the calls that a store says have changed, up to `revision`.
    pub fn catch_up(&mut self, changed: &[Call], revision: i64) {
        for call in changed {
            self.put(call);
        }
        self.revision = self.revision.max(revision);
    }

    /// Takes in a call that this process has made a part of the run.
    pub fn add(&mut self, call: &Call) {
        if !self.wants(call) {
            return;
        }
        self.put(call);
        if self.known.len() >= MOST_KNOWN {
            self.known.clear();
        }
        let version = self.known.entry(call.id.clone()).or_default();
        *version = call.version.max(*version);
    }

    /// Takes in a newer version of a call, if it has the call.
    pub fn update(&mut self, call: &Call) {
        if self.entry(call).is_some() {
            self.add(call);
        }
    }

    /// Notes that `check`, which it gave, held at `revision`.
    pub fn confirm(&mut self, check: &HistoryCheck, revision: i64) {
        if check.since > self.revision {
            return;
        }
        self.revision = self.revision.max(revision);
        for (id, version) in &check.known {
            if self.known.get(id) == Some(version) {
                self.known.remove(id);
            }
        }
    }

    /// The calls whose lease may have lapsed, or whose approval has expired.
    pub fn overdue(&self, now: Millis) -> Vec<String> {
        let overdue = self.open.iter().filter(|(_, at)| **at <= now);
        overdue.map(|(id, _)| id.clone()).collect()
    }

    /// Drops the deadline of a call that the store no longer has.
    pub fn stop_waiting_for(&mut self, id: &str) {
        self.open.remove(id);
    }

    /// What a judgement needs whose rules read `read`, or no calls at all.
    pub fn view(&self, read: Option<&HistoryNeed>) -> HistoryView {
        let mut calls = Vec::new();
        for (tool, entries) in &self.entries {
            if read.is_some_and(|read| read.includes(tool)) {
                let admitted = entries.values().filter(|entry| !entry.is_refused());
                calls.extend(admitted.cloned());
            }
        }
        calls.sort_unstable_by_key(|entry| entry.order);

        let last_of = |tool: &String| {
            let entries = self.entries.get(tool)?.values();
            let ended = entries.filter(|entry| entry.orchestrates && entry.has_come_to_something());
            ended.max_by_key(|entry| entry.order).cloned()
        };
        HistoryView {
            calls,
            last_orchestrations: self
                .orchestration_tools
                .iter()
                .filter_map(last_of)
                .collect(),
            check: HistoryCheck {
                since: self.revision,
                tools: self.need.tools.clone().map(Vec::from_iter),
                known: Vec::from_iter(self.known.clone()),
            },
        }
    }

    fn entry(&self, call: &Call) -> Option<&Arc<Entry>> {
        self.entries.get(&call.first_intent.tool)?.get(&call.id)
    }

    fn put(&mut self, call: &Call) {
        let place = match self.entry(call) {
            Some(kept) if kept.version > call.version => return,
            Some(kept) => {
                let place = kept.order.1;
                self.bytes -= kept.bytes;
                place
            }
            None => {
                self.count += 1;
                self.count
            }
        };
        let entry = Entry::of(call, place, &self.need);
        self.bytes += entry.bytes;
        match call.times_out_at() {
            Some(at) => self.open.insert(call.id.clone(), at),
            None => self.open.remove(&call.id),
        };
        let tool = &call.first_intent.tool;
        if entry.orchestrates {
            self.orchestration_tools.insert(tool.clone());
        }
        let of_tool = self.entries.entry(tool.clone()).or_default();
        of_tool.insert(call.id.clone(), Arc::new(entry));
    }
}

impl Entry {
    fn of(call: &Call, place: usize, need: &HistoryNeed) -> Self {
        /// A parsed value takes about so many times its text.
        const GROWTH: usize = 6;
        const OVERHEAD: usize = 1024;

        let intent = call.intent();
        let status = call.status_for_rules();
        let has_result = matches!(status, Status::Succeeded | Status::RolledBack);
        let output = if has_result && need.results {
            call.output.as_ref()
        } else {
            None
        };
        let result = output.and_then(Output::parsed).unwrap_or_default();
        let text_bytes = intent.arguments.as_str().len() + output.map_or(0, Output::bytes);
        Entry {
            id: call.id.clone(),
            tool: intent.tool.clone(),
            version: call.version,
            order: (intent.at, place),
            status,
            sends: call.progress.sends.made,
            orchestrates: call.terms().orchestrates,
            repeated_in: call.progress.repeat.as_ref().map(|again| again.run.clone()),
            as_rules_see_it: PastCall::new(&CallFields {
                tool: &intent.tool,
                effect: call.terms().effect.map_or("", Effect::name),
                tags: &call.terms().tags,
                at: intent.at,
                args: &intent.all_arguments(),
                status: status.name(),
                result: &result,
            }),
            bytes: OVERHEAD + GROWTH * text_bytes,
        }
    }

    fn is_refused(&self) -> bool {
        self.status == Status::Refused
    }

    /// A failed call that is repeated has still failed, until the repeat succeeds.
    fn has_come_to_something(&self) -> bool {
        let is_undecided = matches!(self.status, Status::Running | Status::Pending);
        self.repeated_in.is_some() || !(is_undecided || self.is_refused())
    }

    fn has_succeeded_in(&self, run: &Run) -> bool {
        let is_here = match &self.repeated_in {
            Some(other) => other.as_ref() == Some(&run.id),
            None => true,
        };
        is_here && matches!(self.status, Status::Succeeded | Status::RolledBack)
    }
}

impl HistoryView {
    /// `calls` as expressions see it, without the call `except`.
    pub fn calls_but(&self, except: &str) -> Vec<PastCall> {
        let others = self.calls.iter().filter(|entry| entry.id != except);
        others.map(|entry| entry.as_rules_see_it.clone()).collect()
    }

    /// How many calls a rule would have to look at.
    pub fn call_count(&self) -> usize {
        self.calls.len()
    }

    /// The failed or unknown orchestration calls that have not succeeded in `run` since.
    pub fn halts(&self, run: &Run) -> Vec<Halt> {
        let mut halts = Vec::new();
        for entry in &self.last_orchestrations {
            let mark = (entry.id.clone(), entry.sends);
            if !entry.has_succeeded_in(run) && !run.state.forgiven.contains(&mark) {
                halts.push(Halt {
                    tool: entry.tool.clone(),
                    mark,
                });
            }
        }
        halts
    }

    /// What a commit must check, for a judgement on this view to stand.
    pub fn check(&self) -> &HistoryCheck {
        &self.check
    }
}

impl HistoryCheck {
    /// Whether a member that changed after `since` breaks the check.
    pub fn is_broken_by(&self, member: &Member) -> bool {
        let covers = |(id, up_to): &(String, i64)| *id == member.id && member.version <= *up_to;
        member.is_among(self.tools.as_deref()) && !self.known.iter().any(covers)
    }
}
