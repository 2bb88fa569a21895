//! Tells an operator how far a migration has come.

use std::time::{Duration, Instant};

const REPORT_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct MigrationProgress {
    total: i64,
    done: usize,
    reported_at: Instant,
}

impl MigrationProgress {
    /// A ledger with no calls is migrated in silence.
    pub fn start(total: i64) -> Self {
        if total > 0 {
            tracing::warn!(
                "upgrading the ledger's format: {total} calls. If this is stopped, nothing has changed"
            );
        }
        MigrationProgress {
            total,
            done: 0,
            reported_at: Instant::now(),
        }
    }

    pub fn advance(&mut self, calls: usize) {
        self.done += calls;
        if self.reported_at.elapsed() >= REPORT_EVERY {
            self.reported_at = Instant::now();
            tracing::warn!(
                "upgrading the ledger's format: {} of {} calls",
                self.done,
                self.total
            );
        }
    }
}
