//! Reading calls as they stand now, even if no gateway has been alive to note a lapse or an expiry.

use interlock_ledger::{Call, Due, DueKind, Filter, Query, StoreError};

use super::handle::{Ledger, patiently};
use super::scope::Scope;

/// Few, so that one call's renewal makes little else try again.
const REFRESHED_AT_ONCE: usize = 32;
const TIMEOUTS_AT_ONCE: usize = 256;

impl Ledger {
    /// With its output.
    pub async fn find(&self, id: &str) -> Result<Option<Call>, StoreError> {
        let found = self.transact(Scope::call(id), |transaction| transaction.call(id).cloned());
        match found.await {
            Ok(done) => Ok(done.value),
            // It can be read while it cannot be written.
            Err(_) => Ok(self.load(Query::calls([id.into()])).await?.calls.pop()),
        }
    }

    pub async fn find_without_output(&self, id: &str) -> Result<Option<Call>, StoreError> {
        let filter = Filter {
            id: Some(id.into()),
            limit: 1,
            ..Filter::default()
        };
        Ok(self.list(filter).await?.pop())
    }

    pub async fn list(&self, filter: Filter) -> Result<Vec<Call>, StoreError> {
        if filter.status.is_some()
            && let Err(error) = self.note_all_timeouts().await
        {
            tracing::debug!("a list may show calls as they were before a timeout: {error}");
        }
        let mut found = patiently(self.store.list(filter)).await?;
        self.set_damaged_aside(&found.calls).await;
        self.bring_up_to_date(&mut found.calls).await;
        Ok(found.calls)
    }

    /// A timeout is written down before it is told, since the holder may be renewing its lease.
    pub async fn bring_up_to_date(&self, calls: &mut [Call]) {
        let now = self.now();
        let overdue = calls.iter().filter(|call| call.is_overdue(now));
        let overdue: Vec<_> = overdue.map(|call| call.id.clone()).collect();
        match self.refresh(&overdue).await {
            Ok(refreshed) => {
                for newer in refreshed {
                    if let Some(call) = calls.iter_mut().find(|call| call.id == newer.id) {
                        *call = newer;
                    }
                }
            }
            Err(error) => tracing::debug!("a timeout could not be noted: {error}"),
        }
    }

    /// Loads these calls, and notes each lapsed lease and expired approval.
    pub async fn refresh(&self, ids: &[String]) -> Result<Vec<Call>, StoreError> {
        let mut calls = Vec::new();
        for ids in ids.chunks(REFRESHED_AT_ONCE) {
            let scope = Scope {
                query: Query::calls(ids.iter().cloned()),
                ..Scope::default()
            };
            let done = self.transact(scope, |transaction| {
                Vec::from_iter(transaction.calls().cloned())
            });
            calls.extend(done.await?.value);
        }
        Ok(calls)
    }

    /// Deals with calls that are due for a [`DueKind::Timeout`].
    pub async fn note_timeouts(&self, due: &[Due]) -> Result<(), StoreError> {
        let mut ids = Vec::new();
        for due in due {
            // If it is damaged, it must be set aside again.
            self.forget_damage(&due.id);
            if due.is_set_aside {
                self.transact(Scope::call(&due.id), |transaction| {
                    transaction.rewrite(&due.id)
                })
                .await?;
            } else {
                ids.push(due.id.clone());
            }
        }
        self.refresh(&ids).await?;
        Ok(())
    }

    pub async fn note_all_timeouts(&self) -> Result<(), StoreError> {
        let due = patiently(self.store.due(vec![DueKind::Timeout], TIMEOUTS_AT_ONCE)).await?;
        self.note_timeouts(&due).await
    }
}
