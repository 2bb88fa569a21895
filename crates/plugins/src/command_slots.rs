//! How many programs one command plugin runs at once. Beyond that, a call waits within its timeout.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use crate::sync::lock;

const MAX_FOR_ONE_TENANT: usize = 64;
/// More than one tenant can take, so that its hanging programs leave slots for the others.
const MAX_FOR_ALL_TENANTS: usize = 96;

pub(crate) struct Slots {
    all: Semaphore,
    /// Only the tenants that run a program or wait to.
    tenants: Mutex<HashMap<String, Tenant>>,
}

struct Tenant {
    slots: Arc<Semaphore>,
    calls: usize,
}

/// Held while a program runs.
pub(crate) struct Slot<'a> {
    _of_all: Option<SemaphorePermit<'a>>,
    _of_tenant: Option<OwnedSemaphorePermit>,
    _entry: Entry<'a>,
}

/// Keeps a tenant in the table.
struct Entry<'a> {
    slots: &'a Slots,
    tenant: &'a str,
}

impl Slots {
    pub fn new() -> Self {
        Slots {
            all: Semaphore::new(MAX_FOR_ALL_TENANTS),
            tenants: Mutex::default(),
        }
    }

    pub async fn acquire<'a>(&'a self, tenant: &'a str) -> Slot<'a> {
        let (entry, own) = self.enter(tenant);
        // The tenant's own first, so that its backlog never stands in the common queue.
        let of_tenant = own.acquire_owned().await.ok();
        let of_all = self.all.acquire().await.ok();
        Slot {
            _of_all: of_all,
            _of_tenant: of_tenant,
            _entry: entry,
        }
    }

    fn enter<'a>(&'a self, tenant: &'a str) -> (Entry<'a>, Arc<Semaphore>) {
        let mut tenants = lock(&self.tenants);
        let known = tenants.entry(tenant.into()).or_insert_with(|| Tenant {
            slots: Arc::new(Semaphore::new(MAX_FOR_ONE_TENANT)),
            calls: 0,
        });
        known.calls += 1;
        (
            Entry {
                slots: self,
                tenant,
            },
            known.slots.clone(),
        )
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        let mut tenants = lock(&self.slots.tenants);
        let Some(known) = tenants.get_mut(self.tenant) else {
            return;
        };
        known.calls -= 1;
        if known.calls == 0 {
            tenants.remove(self.tenant);
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    fn take_all<'a>(slots: &'a Slots, tenant: &'a str) -> Vec<Slot<'a>> {
        std::iter::from_fn(|| slots.acquire(tenant).now_or_never()).collect()
    }

    #[test]
    fn one_tenant_cannot_take_every_slot_and_idle_tenants_are_forgotten() {
        let slots = Slots::new();
        let first = take_all(&slots, "first");
        let mut backlog = Box::pin(slots.acquire("first"));
        assert!((&mut backlog).now_or_never().is_none());
        let second = take_all(&slots, "second");
        assert_eq!([first.len(), second.len()], [64, 32]);
        assert!(take_all(&slots, "third").is_empty());
        assert_eq!(lock(&slots.tenants).len(), 2);

        drop(first);
        assert!(backlog.now_or_never().is_some());
        drop(second);
        assert!(lock(&slots.tenants).is_empty());
    }
}
