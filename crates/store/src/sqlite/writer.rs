//! The one thread that writes. It commits all the work that is waiting with one sync.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_engine::{Millis, StoreError, World};
use rusqlite::Connection;
use tokio::sync::oneshot;

use super::names::Names;
use super::rows::{Failure, Outcome};

const QUEUE: usize = 16_384;
const BATCH: usize = 256;

type Work = Box<dyn FnOnce(&Connection, &mut Names, Millis) -> Outcome<()> + Send>;
type Done = oneshot::Sender<Result<(), StoreError>>;

pub(super) struct Writer(SyncSender<(Work, Done)>);

impl Writer {
    /// The thread ends when the writer is dropped and the queue is empty.
    pub fn start(
        connection: Connection,
        path: &Path,
        world: Arc<dyn World>,
    ) -> std::io::Result<Self> {
        let (queue, jobs) = sync_channel(QUEUE);
        let (path, opened) = (path.to_owned(), file_identity(path));
        // Once the file is gone, other processes keep their keys in a new one, and neither would see the other's.
        let is_in_place = move || file_identity(&path) == opened;
        let thread = std::thread::Builder::new()
            .name("ledger".into())
            .stack_size(8 << 20);
        thread.spawn(move || serve(&connection, &jobs, &*world, is_in_place))?;
        Ok(Writer(queue))
    }

    /// Queues `work` at once. The future gives its result once that is on disk.
    pub fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection, &mut Names, Millis) -> Outcome<T> + Send + 'static,
    ) -> BoxFuture<'static, Result<T, StoreError>> {
        let ((computed, mut value), (done, committed)) = (oneshot::channel(), oneshot::channel());
        let work: Work = Box::new(move |connection, names, now| {
            work(connection, names, now).map(|result| drop(computed.send(result)))
        });
        let queued = self
            .0
            .try_send((work, done))
            .map_err(|error| matches!(error, TrySendError::Full(_)));
        let stopped = || StoreError("the ledger's writer has stopped".into());
        async move {
            queued.map_err(|full| {
                if full {
                    StoreError("too many writes are waiting".into())
                } else {
                    stopped()
                }
            })?;
            committed.await.map_err(|_| stopped())??;
            value.try_recv().map_err(|_| stopped())
        }
        .boxed()
    }
}

fn serve(
    connection: &Connection,
    jobs: &Receiver<(Work, Done)>,
    world: &dyn World,
    is_in_place: impl Fn() -> bool,
) {
    let mut names = Names::default();
    while let Ok(first) = jobs.recv() {
        let moved = || {
            Err(StoreError(
                "its file has been moved or deleted; put it back, or restart the gateway".into(),
            ))
        };
        let locked = if is_in_place() {
            run(connection, "BEGIN IMMEDIATE")
        } else {
            moved()
        };
        // Gathered after the lock is had, so that all who waited for it share its fate.
        let (work, waiting): (Vec<_>, Vec<_>) = std::iter::once(first)
            .chain(jobs.try_iter().take(BATCH))
            .unzip();
        let committed = locked.and_then(|()| commit(connection, &mut names, work, world));
        if !connection.is_autocommit() {
            run(connection, "ROLLBACK").ok();
        }
        match committed {
            Ok(results) => waiting
                .into_iter()
                .zip(results)
                .for_each(|(done, result)| drop(done.send(result))),
            Err(error) => {
                names = Names::default();
                waiting
                    .into_iter()
                    .for_each(|done| drop(done.send(Err(error.clone()))));
            }
        }
    }
}

/// Each job's own result, or the error that undid them all.
fn commit(
    connection: &Connection,
    names: &mut Names,
    batch: Vec<Work>,
    world: &dyn World,
) -> Result<Vec<Result<(), StoreError>>, StoreError> {
    names.catch_up(connection).map_err(Failure::from)?;
    let mut results = Vec::with_capacity(batch.len());
    for work in batch {
        match catch_unwind(AssertUnwindSafe(|| work(connection, names, world.now()))) {
            Ok(Ok(())) => results.push(Ok(())),
            Ok(Err(Failure::Unreadable(error))) => results.push(Err(error)),
            Ok(Err(Failure::Database(error))) => return Err(error),
            Err(_) => return Err(StoreError("a transaction crashed".into())),
        }
    }
    run(connection, "COMMIT")?;
    Ok(results)
}

fn run(connection: &Connection, statement: &str) -> Result<(), StoreError> {
    connection
        .prepare_cached(statement)
        .and_then(|mut statement| statement.execute([]))
        .map(drop)
        .map_err(|error| StoreError(error.to_string()))
}

fn file_identity(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    return path
        .metadata()
        .ok()
        .map(|file| std::os::unix::fs::MetadataExt::ino(&file));
    // Elsewhere an open file cannot be moved.
    #[cfg(not(unix))]
    path.exists().then_some(0)
}
