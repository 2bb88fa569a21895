//! A bound on how much of a server's own output reaches the log.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::sleep;

const LINES_A_PERIOD: u64 = 100;
const PERIOD: Duration = Duration::from_secs(2);

/// Lets some lines be logged in each period, and then logs how many more there were.
pub struct LogBudget(Arc<Period>);

struct Period {
    /// Who writes the lines.
    label: String,
    lines: AtomicU64,
}

impl LogBudget {
    /// `label` names the server.
    pub fn new(label: &str) -> Self {
        LogBudget(Arc::new(Period {
            label: label.into(),
            lines: AtomicU64::new(0),
        }))
    }

    /// Counts a line, and says whether it may be logged.
    pub fn allows_line(&self) -> bool {
        let earlier = self.0.lines.fetch_add(1, Ordering::Relaxed);
        if earlier == 0 {
            // Also if the process ends first.
            let period = scopeguard::guard(self.0.clone(), |period| period.end());
            tokio::spawn(async move {
                sleep(PERIOD).await;
                drop(period);
            });
        }
        earlier < LINES_A_PERIOD
    }
}

impl Period {
    fn end(&self) {
        let lines = self.lines.swap(0, Ordering::Relaxed);
        if lines > LINES_A_PERIOD {
            let rest = lines - LINES_A_PERIOD;
            tracing::warn!(
                "{} wrote {rest} more lines, which are not logged",
                self.label
            );
        }
    }
}
