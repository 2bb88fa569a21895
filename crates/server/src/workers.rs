//! A worker thread for each core, each with a runtime of its own. A connection stays on one, with all that its calls start.
//! Threads that share a runtime wake each other and pass a call back and forth, which costs more than the call's own work.

use std::num::NonZero;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

/// Expressions and schemas are evaluated by recursion.
pub const STACK_BYTES: usize = 8 << 20;

/// They outlive any listener, since a write goes on after its connection has ended.
static WORKERS: Mutex<Vec<Worker>> = Mutex::new(Vec::new());
static MAX_WORKERS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZero::get));

struct Worker {
    runtime: Runtime,
    /// Each of its connections holds a clone.
    load: Arc<()>,
}

impl Worker {
    fn start() -> std::io::Result<Self> {
        // Not `new_current_thread`, which does not allow `block_in_place` for a large call.
        let mut builder = Builder::new_multi_thread();
        builder
            .worker_threads(1)
            .enable_all()
            .thread_name("worker")
            .thread_stack_size(STACK_BYTES);
        let runtime = builder.build()?;
        runtime.spawn(keep_a_timer_near());
        Ok(Worker {
            runtime,
            load: Arc::default(),
        })
    }

    fn connections(&self) -> usize {
        Arc::strong_count(&self.load) - 1
    }
}

/// Setting a timer that is due before all others costs a system call. Beside this one, none of a second or more is.
async fn keep_a_timer_near() {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// Runs on the first worker of those with the fewest connections. A worker is started only when all others have one.
pub fn spawn(connection: impl Future<Output = ()> + Send + 'static) {
    let mut workers = WORKERS.lock().unwrap_or_else(PoisonError::into_inner);
    if workers.len() < *MAX_WORKERS && workers.iter().all(|worker| worker.connections() > 0) {
        match Worker::start() {
            Ok(worker) => workers.push(worker),
            Err(error) => tracing::warn!("a thread was not started: {error}"),
        }
    }
    let Some(worker) = workers.iter().min_by_key(|worker| worker.connections()) else {
        tokio::spawn(connection);
        return;
    };
    let load = worker.load.clone();
    worker.runtime.spawn(async move {
        connection.await;
        drop(load);
    });
}

/// Drops their tasks, and so ends the processes that those own. It blocks.
pub fn stop(timeout: Duration) {
    let workers = std::mem::take(&mut *WORKERS.lock().unwrap_or_else(PoisonError::into_inner));
    for worker in workers {
        worker.runtime.shutdown_timeout(timeout);
    }
}
