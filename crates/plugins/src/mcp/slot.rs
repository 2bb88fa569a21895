//! One connection to a server, made again when it is lost, and more slowly each time.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::task::AbortHandle;
use tokio::time::Instant;

use super::connection::{Connection, Downstream};
use super::settings::{Place, Settings};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Trying a URL again costs little.
const LONGEST_PAUSE_FOR_A_URL: Duration = Duration::from_secs(1);
/// A server that has lived this long is forgiven its earlier failures.
const STEADY_AFTER: Duration = Duration::from_secs(10);
/// So many early ends are followed by a new start at once.
const FREE_RESTARTS: u32 = 3;

/// A failure comes with the time from which another start may be tried.
pub(super) type Start = Shared<BoxFuture<'static, Result<Arc<Connection>, (String, Instant)>>>;

pub(super) struct Slot {
    pub downstream: Downstream,
    pub used: Instant,
    start: Start,
    /// A start is a task of its own: a caller that times out must not end a slow one.
    task: AbortHandle,
    since: Instant,
    failures: u32,
}

impl Slot {
    pub fn new(settings: &Settings, downstream: Downstream) -> Self {
        Slot::after(settings, downstream, 0, None)
    }

    /// The start that stands, which may be a new one.
    pub fn current(&mut self, settings: &Settings) -> Start {
        self.used = Instant::now();
        match self.start.peek().cloned() {
            Some(Ok(lost)) if !lost.client.is_open() => {
                let failures = if self.since.elapsed() < STEADY_AFTER {
                    self.failures + 1
                } else {
                    0
                };
                let keeps_ending = (failures > FREE_RESTARTS).then_some(lost);
                *self = Slot::after(settings, self.downstream.clone(), failures, keeps_ending);
            }
            Some(Err((_, again_at))) if again_at <= self.used => {
                *self = Slot::after(settings, self.downstream.clone(), self.failures + 1, None)
            }
            _ => {}
        }
        self.start.clone()
    }

    pub fn connection(&self) -> Option<&Arc<Connection>> {
        self.start.peek()?.as_ref().ok()
    }

    /// Whether it is starting, or a client has a request or a stream open on it.
    pub fn is_in_use(&self) -> bool {
        let is_held = |connection: &Arc<Connection>| {
            Arc::strong_count(connection) > 1
                || Arc::strong_count(&connection.client) > 1
                || connection.client.is_followed()
        };
        !self.task.is_finished() || self.connection().is_some_and(is_held)
    }

    pub async fn close(self) {
        self.task.abort();
        if let Ok(connection) = self.start.clone().await {
            connection.close().await;
        }
    }

    fn after(
        settings: &Settings,
        downstream: Downstream,
        failures: u32,
        keeps_ending: Option<Arc<Connection>>,
    ) -> Self {
        let longest = if matches!(settings.place, Place::Url(_)) {
            LONGEST_PAUSE_FOR_A_URL
        } else {
            LONGEST_PAUSE
        };
        let pause = longest.min(FIRST_PAUSE * (1 << failures.min(8)));
        let settings = settings.clone();
        let for_downstream = downstream.clone();
        let task = tokio::spawn(async move {
            let opened = match keeps_ending {
                Some(lost) => Err(format!(
                    "{} keeps ending, and will be started again shortly.{}",
                    settings.label,
                    lost.exit_report().await
                )),
                None => Connection::open(settings, for_downstream).await,
            };
            opened
                .map(Arc::new)
                .map_err(|reason| (reason, Instant::now() + pause))
        });
        let abort = task.abort_handle();
        let interrupted = |_| Err(("Its start was interrupted.".into(), Instant::now()));
        let start = task
            .map(move |joined| joined.unwrap_or_else(interrupted))
            .boxed()
            .shared();
        Slot {
            downstream,
            used: Instant::now(),
            start,
            task: abort,
            since: Instant::now(),
            failures,
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.task.abort();
    }
}
