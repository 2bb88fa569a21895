//! A ledger that lasts as long as the process, for trials and tests. It needs no thread, so it works
//! on a paused clock.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::{BoxFuture, FutureExt, ready};
use interlock_engine::{
    Call, Decide, Filter, Found, KeptContract, Lookup, Run, Status, Store, StoreError, World,
};

use crate::tables::Tables;

pub struct MemoryStore {
    tables: Mutex<Tables>,
    contracts: Mutex<HashMap<String, KeptContract>>,
    world: Arc<dyn World>,
}

impl MemoryStore {
    pub fn new(world: Arc<dyn World>) -> Self {
        MemoryStore {
            tables: Mutex::default(),
            contracts: Mutex::default(),
            world,
        }
    }

    fn tables(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Store for MemoryStore {
    fn transact(
        &self,
        lookup: Lookup,
        decide: Decide,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        let tables = &mut *self.tables();
        let mut snapshot = tables.load(lookup, self.world.now());
        decide(&mut snapshot);
        tables.save(snapshot.into_changes());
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
            equal
                .iter()
                .all(|(wanted, found)| wanted.as_ref().is_none_or(|wanted| wanted == *found))
                && (filter.run.is_none() || filter.run == call.run)
                && filter.status.is_none_or(|status| status == call.status)
                && (!filter.admitted_writes || (call.is_write() && call.status != Status::Refused))
                && !(filter.unsettled && call.is_settled())
                && (!filter.due || call.due_at().is_some_and(|due| due <= now))
                && filter
                    .after
                    .as_ref()
                    .is_none_or(|id| place(id).is_some_and(|after| *at > after))
                && filter
                    .before
                    .as_ref()
                    .is_none_or(|id| place(id).is_some_and(|before| *at < before))
        };
        let copy = |(_, call): (_, &Call)| {
            let mut call = call.clone();
            call.output.take_if(|_| !filter.with_output);
            call
        };
        Ok(Found {
            now,
            calls: tables
                .calls
                .iter()
                .rev()
                .filter(fits)
                .take(filter.limit)
                .map(copy)
                .collect(),
        })
    }

    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError> {
        self.contracts
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(
                contracts
                    .into_iter()
                    .map(|contract| (contract.digest.clone(), contract)),
            );
        Ok(())
    }

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError> {
        Ok(self
            .contracts
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(digest)
            .cloned())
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
