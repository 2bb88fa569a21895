//! Records in memory, and a transaction on them: a whole ledger, or the part of one that a batch has locked.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use interlock_contract::Digest;
use interlock_engine::{Call, Changes, Lookup, Meter, Millis, Run, Snapshot};

#[derive(Default)]
pub(crate) struct Tables {
    /// In the order of recording.
    pub calls: BTreeMap<usize, Call>,
    pub places: HashMap<String, usize>,
    pub bindings: BTreeSet<(Digest, usize)>,
    /// In the order of their starts.
    pub runs: Vec<Run>,
    pub meters: HashMap<Digest, Meter>,
}

impl Tables {
    pub fn call(&self, id: &str) -> Option<&Call> {
        self.calls.get(self.places.get(id)?)
    }

    pub fn put(&mut self, call: Call) {
        let next = self
            .calls
            .last_key_value()
            .map_or(0, |(place, _)| place + 1);
        self.calls
            .insert(*self.places.entry(call.id.clone()).or_insert(next), call);
    }

    pub fn binding(&self, (name, id): &(Digest, String)) -> Option<(Digest, usize)> {
        Some((*name, *self.places.get(id)?))
    }

    pub fn load(&self, lookup: Lookup, now: Millis) -> Snapshot {
        let (mut snapshot, mut names) = (Snapshot::new(now), lookup.names);
        lookup
            .calls
            .iter()
            .filter_map(|id| self.call(id))
            .for_each(|call| snapshot.load(None, call.clone()));
        for (name, meter) in lookup
            .meters
            .iter()
            .filter_map(|name| self.meters.get_key_value(name))
        {
            snapshot.load_meter(*name, meter.clone());
        }
        if let Some(wanted) = lookup.run {
            let is_meant = |run: &&Run| {
                (&run.tenant, &run.subject) == (&wanted.tenant, &wanted.subject)
                    && (run.id == wanted.id || (wanted.is_series && run.id.starts_with(&wanted.id)))
            };
            if let Some(run) = self.runs.iter().rfind(is_meant) {
                names.extend(wanted.with_calls.then(|| run.name()));
                snapshot.load_run(run.clone());
            }
        }
        for (name, place) in names
            .iter()
            .flat_map(|name| self.bindings.range((*name, 0)..=(*name, usize::MAX)))
        {
            self.calls
                .get(place)
                .into_iter()
                .for_each(|call| snapshot.load(Some(*name), call.clone()));
        }
        snapshot
    }

    pub fn save(&mut self, changes: Changes) {
        changes.calls.into_iter().for_each(|call| self.put(call));
        self.meters.extend(changes.meters);
        if let Some(run) = changes.run {
            let is_same = |kept: &&mut Run| {
                (&kept.tenant, &kept.subject, &kept.id) == (&run.tenant, &run.subject, &run.id)
            };
            match self.runs.iter_mut().find(is_same) {
                Some(kept) => *kept = run,
                None => self.runs.push(run),
            }
        }
        for unbound in &changes.unbound {
            self.binding(unbound)
                .map(|binding| self.bindings.remove(&binding));
        }
        for bound in &changes.bound {
            self.bindings.extend(self.binding(bound));
        }
    }
}
