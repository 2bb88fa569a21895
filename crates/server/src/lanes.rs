//! A runtime of one worker for each core, on which a connection stays with all that its calls start. Workers that share
//! a runtime wake each other and pass a call back and forth, which costs more than the call's own work.

use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

/// Expressions and schemas are evaluated by recursion.
pub const STACK_BYTES: usize = 8 << 20;

/// They outlive any listener, since a write goes on after its connection has ended.
static LANES: Mutex<Vec<Lane>> = Mutex::new(Vec::new());
static MOST: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

struct Lane {
    runtime: Runtime,
    /// Each of its connections holds a clone.
    load: Arc<()>,
}

impl Lane {
    fn start() -> std::io::Result<Self> {
        // Not `new_current_thread`, which cannot step aside for a large call.
        let mut builder = Builder::new_multi_thread();
        builder
            .worker_threads(1)
            .enable_all()
            .thread_name("lane")
            .thread_stack_size(STACK_BYTES);
        Ok(Lane {
            runtime: builder.build()?,
            load: Arc::default(),
        })
    }

    fn connections(&self) -> usize {
        Arc::strong_count(&self.load) - 1
    }
}

/// Runs on the first lane of those with the fewest connections. A lane is started only when all others have one.
pub(crate) fn spawn(connection: impl Future<Output = ()> + Send + 'static) {
    let mut lanes = LANES.lock().unwrap_or_else(PoisonError::into_inner);
    if lanes.len() < *MOST && lanes.iter().all(|lane| lane.connections() > 0) {
        lanes.extend(
            Lane::start().inspect_err(|error| tracing::warn!("a thread was not started: {error}")),
        );
    }
    let Some(lane) = lanes.iter().min_by_key(|lane| lane.connections()) else {
        return drop(tokio::spawn(connection));
    };
    let load = lane.load.clone();
    lane.runtime.spawn(async move {
        connection.await;
        drop(load);
    });
}

/// Drops their tasks, and so ends the processes that those own. It blocks.
pub fn stop(patience: Duration) {
    let lanes = std::mem::take(&mut *LANES.lock().unwrap_or_else(PoisonError::into_inner));
    lanes
        .into_iter()
        .for_each(|lane| lane.runtime.shutdown_timeout(patience));
}
