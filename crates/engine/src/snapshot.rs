//! What a transaction sees and changes.

use indexmap::IndexMap;
use interlock_contract::Digest;

use crate::{Call, Meter, Millis, Run};

/// The part of the ledger that one transaction sees. It remembers what was changed.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// By the store's clock, which all processes share.
    pub now: Millis,
    /// By id, each with whether it was changed.
    calls: IndexMap<String, (Call, bool)>,
    bindings: Vec<(Digest, String)>,
    run: Option<(Run, bool)>,
    meters: Vec<(Digest, Meter)>,
    changes: Changes,
}

#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// To insert or replace.
    pub calls: Vec<Call>,
    pub bound: Vec<(Digest, String)>,
    pub unbound: Vec<(Digest, String)>,
    pub run: Option<Run>,
    pub meters: Vec<(Digest, Meter)>,
}

impl Snapshot {
    pub fn new(now: Millis) -> Self {
        Snapshot {
            now,
            ..Snapshot::default()
        }
    }

    /// For stores: adds a call that was looked up, and the name that led to it. A name's calls come in
    /// the order of their recording.
    pub fn load(&mut self, name: Option<Digest>, call: Call) {
        self.bindings
            .extend(name.map(|name| (name, call.id.clone())));
        self.calls.entry(call.id.clone()).or_insert((call, false));
    }

    pub fn load_run(&mut self, run: Run) {
        self.run = Some((run, false));
    }

    pub fn load_meter(&mut self, name: Digest, meter: Meter) {
        self.meters.push((name, meter));
    }

    /// For stores: what is to be written.
    pub fn into_changes(self) -> Changes {
        let calls = self
            .calls
            .into_values()
            .filter_map(|(call, changed)| changed.then_some(call))
            .collect();
        Changes {
            calls,
            run: self.run.and_then(|(run, changed)| changed.then_some(run)),
            ..self.changes
        }
    }

    pub fn call(&self, id: &str) -> Option<&Call> {
        self.calls.get(id).map(|(call, _)| call)
    }

    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.values().map(|(call, _)| call)
    }

    /// The call will be written back.
    pub fn edit(&mut self, id: &str) -> Option<&mut Call> {
        let (call, changed) = self.calls.get_mut(id)?;
        (call.updated_at, *changed) = (self.now, true);
        Some(call)
    }

    pub fn edit_each(&mut self, wanted: impl Fn(&Call) -> bool, change: impl Fn(&mut Call)) {
        for (call, changed) in self.calls.values_mut().filter(|(call, _)| wanted(call)) {
            (call.updated_at, *changed) = (self.now, true);
            change(call);
        }
    }

    pub fn put(&mut self, mut call: Call) {
        call.updated_at = self.now;
        self.calls.insert(call.id.clone(), (call, true));
    }

    pub fn run(&self) -> Option<&Run> {
        self.run.as_ref().map(|(run, _)| run)
    }

    pub fn edit_run(&mut self) -> Option<&mut Run> {
        let (run, changed) = self.run.as_mut()?;
        (run.updated_at, *changed) = (self.now, true);
        Some(run)
    }

    pub fn put_run(&mut self, mut run: Run) {
        run.updated_at = self.now;
        self.run = Some((run, true));
    }

    pub fn meter(&self, name: Digest) -> Option<&Meter> {
        self.meters
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, meter)| meter)
    }

    pub fn put_meter(&mut self, name: Digest, meter: Meter) {
        self.changes.meters.push((name, meter));
    }

    /// The calls that were bound to a name that was looked up, newest first.
    pub fn bound(&self, name: Option<Digest>) -> Vec<&Call> {
        let bound = self
            .bindings
            .iter()
            .rev()
            .filter(|(bound, _)| Some(*bound) == name);
        let mut calls: Vec<_> = bound.filter_map(|(_, id)| self.call(id)).collect();
        calls.sort_by_key(|call| std::cmp::Reverse(call.admitted_at));
        calls
    }

    /// Lets the calls that are bound to `former` be found under `present`, in this transaction.
    pub(crate) fn read_as(&mut self, former: Digest, present: Digest) {
        let moved: Vec<_> = self
            .bindings
            .iter()
            .filter(|(name, _)| *name == former)
            .map(|(_, id)| (present, id.clone()))
            .collect();
        self.bindings.splice(..0, moved);
    }

    pub fn bind(&mut self, name: Digest, id: &str) {
        if !self
            .bindings
            .iter()
            .any(|(bound, call)| *bound == name && call == id)
        {
            self.changes.bound.push((name, id.into()));
        }
    }

    pub fn unbind(&mut self, name: Digest, id: &str) {
        self.changes.unbound.push((name, id.into()));
    }
}
