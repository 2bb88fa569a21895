//! A ledger that lasts as long as the process, for trials and tests. It needs no thread, so it works
//! on a paused clock.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::{BoxFuture, FutureExt, ready};
use interlock_contract::Digest;
use interlock_engine::{
    Call, Decide, Filter, Found, KeptContract, Lookup, Meter, Run, Snapshot, Status, Store, StoreError, World,
};

pub struct MemoryStore {
    tables: Mutex<Tables>,
    world: Arc<dyn World>,
}

#[derive(Default)]
struct Tables {
    /// In the order of recording.
    calls: BTreeMap<usize, Call>,
    places: HashMap<String, usize>,
    bindings: BTreeSet<(Digest, usize)>,
    contracts: HashMap<String, KeptContract>,
    /// In the order of their starts.
    runs: Vec<Run>,
    meters: HashMap<Digest, Meter>,
}

impl MemoryStore {
    pub fn new(world: Arc<dyn World>) -> Self {
        MemoryStore { tables: Mutex::default(), world }
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Tables {
    fn call(&self, id: &str) -> Option<&Call> {
        self.calls.get(self.places.get(id)?)
    }

    fn put(&mut self, call: Call) {
        let next = self.calls.last_key_value().map_or(0, |(place, _)| place + 1);
        self.calls.insert(*self.places.entry(call.id.clone()).or_insert(next), call);
    }
}

#[async_trait]
impl Store for MemoryStore {
    fn transact(&self, lookup: Lookup, decide: Decide) -> BoxFuture<'static, Result<(), StoreError>> {
        let tables = &mut *self.tables();
        let mut snapshot = Snapshot::new(self.world.now());
        lookup
            .calls
            .iter()
            .filter_map(|id| tables.call(id))
            .for_each(|call| snapshot.load(None, call.clone()));
        lookup
            .meters
            .iter()
            .filter_map(|name| tables.meters.get_key_value(name))
            .for_each(|(name, meter)| snapshot.load_meter(*name, meter.clone()));
        let mut names = lookup.names;
        if let Some(wanted) = lookup.run {
            let is_meant = |run: &&Run| {
                (&run.tenant, &run.subject) == (&wanted.tenant, &wanted.subject)
                    && (run.id == wanted.id || (wanted.is_series && run.id.starts_with(&wanted.id)))
            };
            if let Some(run) = tables.runs.iter().rfind(is_meant) {
                names.extend(wanted.with_calls.then(|| run.name()));
                snapshot.load_run(run.clone());
            }
        }
        for (name, place) in
            names.iter().flat_map(|name| tables.bindings.range((*name, 0)..=(*name, usize::MAX)))
        {
            tables.calls.get(place).into_iter().for_each(|call| snapshot.load(Some(*name), call.clone()));
        }
        decide(&mut snapshot);

        let changes = snapshot.into_changes();
        changes.calls.into_iter().for_each(|call| tables.put(call));
        tables.meters.extend(changes.meters);
        if let Some(run) = changes.run {
            match tables
                .runs
                .iter_mut()
                .find(|kept| (&kept.tenant, &kept.subject, &kept.id) == (&run.tenant, &run.subject, &run.id))
            {
                Some(kept) => *kept = run,
                None => tables.runs.push(run),
            }
        }
        let placed = |(name, id): &(Digest, String)| Some((*name, *tables.places.get(id)?));
        for binding in changes.unbound.iter().filter_map(placed) {
            tables.bindings.remove(&binding);
        }
        tables.bindings.extend(changes.bound.iter().filter_map(placed));
        ready(Ok(())).boxed()
    }

    async fn append(&self, calls: Arc<[Call]>) -> Result<(), StoreError> {
        let mut tables = self.tables();
        for call in calls.iter() {
            if tables.call(&call.id).is_none() {
                tables.put(call.clone());
            }
        }
        Ok(())
    }

    async fn query(&self, filter: Filter) -> Result<Found, StoreError> {
        let (tables, now) = (self.tables(), self.world.now());
        let place = |id: &String| tables.places.get(id);
        let fits = |(at, call): &(&usize, &Call)| {
            let equal = [
                (&filter.id, &call.id),
                (&filter.tenant, &call.tenant),
                (&filter.subject, &call.subject),
                (&filter.tool, &call.tool),
            ];
            equal.iter().all(|(wanted, found)| wanted.as_ref().is_none_or(|wanted| wanted == *found))
                && (filter.run.is_none() || filter.run == call.run)
                && filter.status.is_none_or(|status| status == call.status)
                && (!filter.admitted_writes || (call.is_write() && call.status != Status::Refused))
                && (!filter.due || call.due_at().is_some_and(|due| due <= now))
                && filter.after.as_ref().is_none_or(|id| place(id).is_some_and(|after| *at > after))
                && filter.before.as_ref().is_none_or(|id| place(id).is_some_and(|before| *at < before))
        };
        let copy = |(_, call): (_, &Call)| {
            let mut call = call.clone();
            call.output.take_if(|_| !filter.with_output);
            call
        };
        Ok(Found {
            now,
            calls: tables.calls.iter().rev().filter(fits).take(filter.limit).map(copy).collect(),
        })
    }

    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError> {
        self.tables()
            .contracts
            .extend(contracts.into_iter().map(|contract| (contract.digest.clone(), contract)));
        Ok(())
    }

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError> {
        Ok(self.tables().contracts.get(digest).cloned())
    }

    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError> {
        let (tables, now) = (&mut *self.tables(), self.world.now());
        let is_old = |_: &usize, call: &mut Call| {
            call.updated_at <= crate::time_before(now, age) && call.kept_until() <= now
        };
        let is_spent = |run: &mut Run| {
            run.updated_at <= crate::time_before(now, age)
                && tables.bindings.iter().all(|(name, _)| *name != run.name())
        };
        let runs = tables.runs.extract_if(.., is_spent).take(limit).count();
        tables.meters.retain(|_, meter| meter.expires_at > now);
        let pruned: Vec<_> = tables.calls.extract_if(.., is_old).take(limit).collect();
        for (place, call) in &pruned {
            tables.places.remove(&call.id);
            tables.bindings.retain(|(_, bound)| bound != place);
        }
        Ok(pruned.len() + runs)
    }
}
