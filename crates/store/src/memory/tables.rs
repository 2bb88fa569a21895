//! The records of a ledger in memory.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;

use interlock_contract::{Amount, Digest};
use interlock_ledger::{
    Call, Commit, Due, DueKind, Entry, Event, EventKind, FeedItem, Filter, KeptContract,
    LONGEST_STORY, Member, Meter, Millis, Query, Record, Run, RunChange, RunKey, Snapshot, State,
    Status, Term, Write,
};

use crate::check::Lookups;
use crate::sums::Slice;

/// Orders calls, and runs, by their recording.
type Place = u64;

#[derive(Default)]
pub(super) struct Tables {
    last_place: Place,
    calls: BTreeMap<Place, KeptCall>,
    places: HashMap<String, Place>,
    /// The calls that have not settled, or still need work.
    open: BTreeSet<Place>,
    pub feed: Vec<FeedItem>,
    last_cursor: i64,
    bindings: BTreeSet<(Digest, Place)>,
    runs: HashMap<Digest, KeptRun>,
    /// The names of the runs that one key can mean, oldest first.
    families: HashMap<Digest, Vec<Digest>>,
    pub meters: HashMap<Digest, Meter>,
    /// By account, and the slice's start.
    sums: BTreeMap<(Digest, Millis), Slice>,
    pub contracts: HashMap<String, KeptContract>,
    pub entries: BTreeMap<String, Entry>,
}

pub(super) struct KeptCall {
    pub call: Call,
    events: Vec<Event>,
    repeated_in: Vec<String>,
    /// The names of its runs, each with the revision that it has there.
    runs: Vec<(Digest, i64)>,
}

struct KeptRun {
    run: Run,
    events: Vec<Event>,
    /// By the revision of their last change.
    members: BTreeMap<i64, (Place, Member)>,
}

impl Tables {
    pub fn call(&self, id: &str) -> Option<&KeptCall> {
        self.calls.get(self.places.get(id)?)
    }

    pub fn open_calls(&self) -> impl Iterator<Item = &Call> {
        let kept = self.open.iter().filter_map(|place| self.calls.get(place));
        kept.map(|kept| &kept.call)
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.values().map(|kept| &kept.run)
    }

    pub fn run_story(&self, name: Digest) -> &[Event] {
        self.runs.get(&name).map_or(&[], |kept| &kept.events)
    }

    pub fn load(&self, query: &Query, now: Millis) -> Snapshot {
        let mut snapshot = Snapshot::empty(now);
        let by_id = query.calls.iter().filter_map(|id| self.places.get(id));
        let mut places: BTreeSet<Place> = by_id.copied().collect();
        for name in &query.names {
            for (place, call) in self.bound_to(name) {
                places.insert(place);
                snapshot.bindings.push((*name, call.id.clone()));
            }
        }
        snapshot.calls = self.copies(places, true);

        let run = query.run.as_ref().and_then(|key| self.newest_run(key));
        snapshot.run = run.map(|kept| kept.run.clone());
        if let (Some(kept), Some(wanted)) = (run, &query.members) {
            let changed = kept
                .members
                .range(wanted.since + 1..)
                .map(|(_, entry)| entry);
            let of_interest =
                changed.filter(|(_, member)| member.is_among(wanted.tools.as_deref()));
            let places = of_interest.map(|(place, _)| *place).collect();
            snapshot.members = self.copies(places, wanted.with_outputs);
        }
        snapshot
    }

    pub fn list(&self, filter: &Filter) -> Vec<Call> {
        let place_of = |id: &Option<String>, otherwise| match id {
            Some(id) => self.places.get(id).copied(),
            None => Some(otherwise),
        };
        let after = place_of(&filter.after, 0).unwrap_or(Place::MAX);
        let before = place_of(&filter.before, Place::MAX).unwrap_or(0);
        let in_range = self
            .calls
            .range(..before)
            .filter(|(place, _)| **place > after);
        let matching = in_range
            .map(|(_, kept)| kept)
            .filter(|kept| kept.matches(filter));
        let copy = |kept: &KeptCall| kept.copy(filter.with_output);
        if filter.oldest_first {
            matching.take(filter.limit).map(copy).collect()
        } else {
            matching.rev().take(filter.limit).map(copy).collect()
        }
    }

    pub fn due(&self, kind: DueKind, now: Millis, limit: usize) -> Vec<Due> {
        let mut due = Vec::new();
        for call in self.open_calls() {
            let since = match (kind, call.work()) {
                (DueKind::Timeout, _) => call.times_out_at(),
                (DueKind::Work(wanted), Some((work, since))) if work == wanted => Some(since),
                (DueKind::Work(_), _) => None,
            };
            if let Some(since) = since
                && since <= now
            {
                due.push(Due {
                    kind,
                    id: call.id.clone(),
                    tenant: call.first_intent.tenant.clone(),
                    tool: call.first_intent.tool.clone(),
                    since,
                    is_set_aside: false,
                });
            }
        }
        due.sort_by_key(|due| due.since);
        let mut turns = HashMap::new();
        let mut with_turns = Vec::new();
        for due in due {
            let turn = turns
                .entry((due.tenant.clone(), due.tool.clone()))
                .or_insert(0);
            *turn += 1;
            with_turns.push((*turn, due));
        }
        with_turns.sort_by_key(|(turn, _)| *turn);
        with_turns
            .into_iter()
            .take(limit)
            .map(|(_, due)| due)
            .collect()
    }

    pub fn save(&mut self, commit: &Commit, now: Millis) {
        for write in &commit.writes {
            self.write(write);
        }
        for charge in &commit.charges {
            let key = (charge.account, charge.slice);
            let slice = Slice::charged(self.sums.get(&key).copied(), charge, now);
            self.sums.extend(slice.map(|slice| (key, slice)));
        }
        for join in &commit.joins {
            let place = self.places.get(&join.call);
            if let Some(kept) = place.and_then(|place| self.calls.get_mut(place)) {
                kept.call.joined_at = kept.call.joined_at.max(join.event.at);
                kept.call.updated_at = kept.call.updated_at.max(join.event.at);
                kept.events.push(join.event.clone());
            }
        }
        for (name, id) in &commit.unbind {
            if let Some(place) = self.places.get(id) {
                self.bindings.remove(&(*name, *place));
            }
        }
        for (name, id) in &commit.bind {
            if let Some(place) = self.places.get(id) {
                self.bindings.insert((*name, *place));
            }
        }
        if let Some(change) = &commit.run {
            self.change_run(change, now);
        }
    }

    pub fn append(&mut self, record: &Record, now: Millis) {
        if self.call(&record.write.call.id).is_some() {
            return;
        }
        self.write(&record.write);
        if let Some(change) = &record.run {
            self.change_run(change, now);
        }
    }

    pub fn forget_calls(&mut self) {
        let Tables { meters, sums, .. } = std::mem::take(self);
        (self.meters, self.sums) = (meters, sums);
    }

    pub fn prune(&mut self, cutoff: Millis, now: Millis, limit: usize) -> usize {
        self.meters.retain(|_, meter| meter.expires_at > now);
        self.sums.retain(|_, slice| slice.expires_at > now);

        let is_spent = |_: &Digest, kept: &mut KeptRun| {
            kept.run.updated_at <= cutoff && kept.members.is_empty()
        };
        let runs = self.runs.extract_if(is_spent).take(limit).count();
        self.families.retain(|_, names| {
            names.retain(|name| self.runs.contains_key(name));
            !names.is_empty()
        });

        let is_old = |_: &Place, kept: &mut KeptCall| {
            kept.call.updated_at <= cutoff && kept.call.kept_until() <= now
        };
        let pruned: BTreeMap<_, _> = self.calls.extract_if(.., is_old).take(limit).collect();
        self.bindings
            .retain(|(_, place)| !pruned.contains_key(place));
        for kept in pruned.values() {
            self.places.remove(&kept.call.id);
            for (name, revision) in &kept.runs {
                if let Some(run) = self.runs.get_mut(name) {
                    run.members.remove(revision);
                }
            }
        }
        self.feed
            .retain(|item| self.places.contains_key(&item.call));
        pruned.len() + runs
    }

    fn write(&mut self, write: &Write) {
        self.last_place += 1;
        let place = *self
            .places
            .entry(write.call.id.clone())
            .or_insert(self.last_place);
        let kept = self.calls.entry(place).or_insert_with(|| KeptCall {
            call: write.call.clone(),
            events: Vec::new(),
            repeated_in: Vec::new(),
            runs: Vec::new(),
        });
        kept.call.version = write.call.version;
        kept.call.progress.clone_from(&write.call.progress);
        kept.call.updated_at = kept.call.updated_at.max(write.call.updated_at);
        if write.has_new_output {
            kept.call.output.clone_from(&write.call.output);
        }
        kept.events.extend_from_slice(&write.events);
        kept.repeated_in
            .extend(write.repeated_in().map(String::from));
        if write.call.is_settled() && write.call.work().is_none() {
            self.open.remove(&place);
        } else {
            self.open.insert(place);
        }
        for announcement in &write.announcements {
            self.last_cursor += 1;
            self.feed.push(FeedItem {
                cursor: self.last_cursor,
                call: write.call.id.clone(),
                announcement: Some(announcement.clone()),
            });
        }

        if !write.is_news_to_runs {
            return;
        }
        for (name, revision) in &mut kept.runs {
            if let Some(run) = self.runs.get_mut(name)
                && let Some((place, mut member)) = run.members.remove(revision)
            {
                member.version = write.call.version;
                *revision = run.put_member(place, member);
            }
        }
    }

    fn change_run(&mut self, change: &RunChange, now: Millis) {
        if change.is_empty() {
            return;
        }
        let name = change.name();
        let run = self.runs.entry(name).or_insert_with(|| {
            self.families
                .entry(change.key.family())
                .or_default()
                .push(name);
            KeptRun {
                run: change.key.new_run(change.id.clone(), now),
                events: Vec::new(),
                members: BTreeMap::new(),
            }
        });
        change.apply_to(&mut run.run, now);
        run.events.extend_from_slice(&change.events);
        if let Some(member) = &change.member
            && let Some(place) = self.places.get(&member.id)
            && let Some(kept) = self.calls.get_mut(place)
            && kept.runs.iter().all(|(other, _)| *other != name)
        {
            kept.runs
                .push((name, run.put_member(*place, member.clone())));
        }
    }

    fn bound_to(&self, name: &Digest) -> impl Iterator<Item = (Place, &Call)> {
        let bindings = self.bindings.range((*name, 0)..=(*name, Place::MAX));
        bindings.filter_map(|(_, place)| Some((*place, &self.calls.get(place)?.call)))
    }

    fn copies(&self, places: BTreeSet<Place>, with_outputs: bool) -> Vec<Call> {
        let kept = places.iter().filter_map(|place| self.calls.get(place));
        kept.map(|kept| kept.copy(with_outputs)).collect()
    }

    fn newest_run(&self, key: &RunKey) -> Option<&KeptRun> {
        let ids = key.ids();
        let newest_first = self.families.get(&key.family())?.iter().rev();
        let mut runs = newest_first.filter_map(|name| self.runs.get(name));
        runs.find(|kept| ids.contains(&kept.run.id))
    }
}

impl Lookups for Tables {
    type Error = Infallible;

    fn version(&mut self, id: &str) -> Result<i64, Infallible> {
        Ok(self.call(id).map_or(0, |kept| kept.call.version))
    }

    fn holders(&mut self, name: &Digest) -> Result<Vec<String>, Infallible> {
        Ok(self
            .bound_to(name)
            .map(|(_, call)| call.id.clone())
            .collect())
    }

    fn run(&mut self, key: &RunKey) -> Result<Option<Run>, Infallible> {
        Ok(self.newest_run(key).map(|kept| kept.run.clone()))
    }

    fn members_since(&mut self, run: &Run, revision: i64) -> Result<Vec<Member>, Infallible> {
        let kept = self.runs.get(&run.name()).into_iter();
        let changed = kept.flat_map(|kept| kept.members.range(revision + 1..));
        Ok(changed.map(|(_, (_, member))| member.clone()).collect())
    }

    fn meter(&mut self, name: &Digest) -> Result<Meter, Infallible> {
        Ok(self.meters.get(name).cloned().unwrap_or_default())
    }

    fn used(&mut self, account: &Digest, after: Millis) -> Result<Amount, Infallible> {
        let slices = self
            .sums
            .range((*account, Millis::MIN)..=(*account, Millis::MAX));
        let recent = slices.filter(|(_, slice)| slice.dated > after);
        Ok(recent.fold(Amount::ZERO, |sum, (_, slice)| sum.plus(slice.amount)))
    }
}

impl KeptCall {
    /// See [`interlock_ledger::Store::stories`].
    pub fn story(&self) -> Vec<Event> {
        let mut story = Vec::new();
        let mut joins = 0;
        let mut others = 0;
        for event in self.events.iter().rev() {
            let count = match event.kind {
                EventKind::Replayed => &mut joins,
                _ => &mut others,
            };
            *count += 1;
            if *count <= LONGEST_STORY {
                story.push(event.clone());
            }
        }
        story.reverse();
        story
    }

    fn copy(&self, with_output: bool) -> Call {
        let mut call = self.call.clone();
        if !with_output {
            call.output = None;
        }
        call
    }

    fn matches(&self, filter: &Filter) -> bool {
        let call = &self.call;
        let first = &call.first_intent;
        let is = |wanted: &Option<String>, found: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted == found)
        };
        let is_in =
            |run: &String| first.run.as_ref() == Some(run) || self.repeated_in.contains(run);
        let is_admitted_write = call.is_write() && call.status() != Status::Refused;
        let is_undecided = match call.status() {
            Status::Pending => !matches!(call.state(), State::Approved { .. }),
            status => status == Status::Unknown && !call.is_settled(),
        };
        let has_term = |term: &Term| Term::all_of(first).contains(term);
        is(&filter.id, &call.id)
            && filter
                .tenants
                .as_ref()
                .is_none_or(|all| all.contains(&first.tenant))
            && filter.since.is_none_or(|since| first.at >= since)
            && filter.until.is_none_or(|until| first.at < until)
            && (is_undecided || !filter.undecided)
            && is(&filter.tenant, &first.tenant)
            && is(&filter.subject, &first.subject)
            && is(&filter.tool, &first.tool)
            && filter.run.as_ref().is_none_or(is_in)
            && filter.status.is_none_or(|status| status == call.status())
            && (is_admitted_write || !filter.admitted_writes)
            && !(filter.unsettled && call.is_settled())
            && filter.terms().iter().all(has_term)
    }
}

impl KeptRun {
    /// Gives the revision that this makes.
    fn put_member(&mut self, place: Place, member: Member) -> i64 {
        self.run.revision += 1;
        self.members.insert(self.run.revision, (place, member));
        self.run.revision
    }
}
