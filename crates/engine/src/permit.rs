//! Leave to send a call. Only a commit that is on disk gives it, and it ends before the lease does.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use interlock_ledger::{Clock, Lease, Millis};
use tokio::time::Instant;

use crate::ledger::Receipt;

/// What is left of the lease when its permit ends: time for the bytes to arrive.
const MARGIN_MS: Millis = 1500;

/// Clones share one deadline, so a renewal reaches a send that still waits for its connection.
#[derive(Clone)]
pub(crate) struct Permit {
    deadline: Arc<Mutex<Option<Deadline>>>,
    clock: Arc<dyn Clock>,
}

/// By two clocks, since the monotonic one stands still while a machine is suspended.
#[derive(Clone, Copy)]
struct Deadline {
    instant: Instant,
    time_of_day: Millis,
}

impl Permit {
    /// `receipt` is of the commit that wrote `lease`.
    pub fn new(receipt: &Receipt, lease: Option<Lease>, clock: Arc<dyn Clock>) -> Self {
        let permit = Permit {
            deadline: Arc::default(),
            clock,
        };
        permit.renew(receipt, lease);
        permit
    }

    /// Counts from before the commit was asked for, so no clock need agree with the store's.
    pub fn renew(&self, receipt: &Receipt, lease: Option<Lease>) {
        *self.deadline() = lease.map(|lease| {
            let left = (lease.until - receipt.committed_at - MARGIN_MS).max(0);
            Deadline {
                instant: receipt.asked + Duration::from_millis(left.unsigned_abs()),
                time_of_day: receipt.asked_at + left,
            }
        });
    }

    pub fn revoke(&self) {
        *self.deadline() = None;
    }

    pub fn is_valid(&self) -> bool {
        self.deadline().is_some_and(|deadline| {
            Instant::now() < deadline.instant && self.clock.now() < deadline.time_of_day
        })
    }

    fn deadline(&self) -> MutexGuard<'_, Option<Deadline>> {
        self.deadline.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
