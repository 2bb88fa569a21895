//! The one thread that writes. It commits all the work that is waiting with one sync.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, TrySendError, sync_channel};

use interlock_ledger::{Clock, CommitError, Millis};
use rusqlite::{Connection, ErrorCode, ffi};
use tokio::sync::oneshot;

use super::error::{Error, Result};
use super::migrate;
use super::names::Names;

const QUEUE: usize = 16_384;
const BATCH: usize = 256;

type Ended = std::result::Result<(), CommitError>;

type Work = dyn FnOnce(&Connection, &mut Names, Millis) -> Result<()> + Send;

struct Job {
    work: Box<Work>,
    done: oneshot::Sender<Ended>,
}

pub(super) struct Writer(SyncSender<Job>);

struct WriterThread {
    connection: Connection,
    names: Names,
    clock: Arc<dyn Clock>,
    path: PathBuf,
    /// Of the file that was opened.
    identity: Option<u64>,
}

impl Writer {
    /// The thread ends when the writer is dropped and the queue is empty.
    pub fn start(
        connection: Connection,
        path: &Path,
        clock: Arc<dyn Clock>,
    ) -> std::io::Result<Self> {
        let (queue, jobs) = sync_channel(QUEUE);
        let writer = WriterThread {
            connection,
            names: Names::default(),
            clock,
            path: path.into(),
            identity: file_identity(path),
        };
        let thread = std::thread::Builder::new().name("ledger".into());
        thread.spawn(move || writer.serve(&jobs))?;
        Ok(Writer(queue))
    }

    /// Gives the result of `work` once that is on disk. An error of its own undoes its whole batch.
    pub async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection, &mut Names, Millis) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, CommitError> {
        const STOPPED: &str = "the ledger's writer has stopped";
        let (computed, mut value) = oneshot::channel();
        let (done, ended) = oneshot::channel();
        let work = Box::new(move |file: &Connection, names: &mut Names, now| {
            // Its caller may have left.
            computed.send(work(file, names, now)?).ok();
            Ok(())
        });
        self.0
            .try_send(Job { work, done })
            .map_err(|error| match error {
                TrySendError::Full(_) => {
                    CommitError::NotCommitted("too many writes are waiting".into())
                }
                TrySendError::Disconnected(_) => CommitError::NotCommitted(STOPPED.into()),
            })?;
        let stopped = || CommitError::Unknown(STOPPED.into());
        ended.await.map_err(|_| stopped())??;
        value.try_recv().map_err(|_| stopped())
    }
}

impl WriterThread {
    fn serve(mut self, jobs: &Receiver<Job>) {
        while let Ok(first) = jobs.recv() {
            // Taken as it is run, so that a job which arrives meanwhile shares the sync.
            let batch = std::iter::once(first).chain(jobs.try_iter().take(BATCH));
            let mut callers = Vec::new();
            let run_all = || self.run(batch, &mut callers);
            let ended = match catch_unwind(AssertUnwindSafe(run_all)) {
                Ok(Ok(())) => self
                    .execute("COMMIT")
                    .map_err(|error| failed_commit(&error)),
                Ok(Err(error)) => Err(CommitError::NotCommitted(error.to_string())),
                Err(_) => Err(CommitError::NotCommitted("a transaction crashed".into())),
            };
            if ended.is_err() {
                self.roll_back();
            }
            for caller in callers {
                caller.send(ended.clone()).ok();
            }
        }
    }

    /// Begins a transaction and does the jobs in it. `callers` gets those who share its fate.
    fn run(
        &mut self,
        batch: impl Iterator<Item = Job>,
        callers: &mut Vec<oneshot::Sender<Ended>>,
    ) -> Result<()> {
        if let Err(error) = self.begin() {
            // All who waited for the lock, so that none waits for it again.
            callers.extend(batch.map(|job| job.done));
            return Err(error);
        }
        for job in batch {
            callers.push(job.done);
            (job.work)(&self.connection, &mut self.names, self.clock.now())?;
        }
        Ok(())
    }

    fn begin(&mut self) -> Result<()> {
        let refuse = |why: &str| Err(Error::Record(interlock_ledger::StoreError(why.into())));
        // Other processes would keep their keys in a new file, and neither would see the other's.
        if file_identity(&self.path) != self.identity {
            return refuse(
                "its file has been moved or deleted; put it back, or restart the gateway",
            );
        }
        self.execute("BEGIN IMMEDIATE")?;
        if migrate::version(&self.connection)? != migrate::VERSION {
            return refuse("a newer Interlock has upgraded this ledger; upgrade this gateway");
        }
        self.names.prepare_to_write(&self.connection)
    }

    fn roll_back(&mut self) {
        self.names = Names::default();
        if !self.connection.is_autocommit()
            && let Err(error) = self.execute("ROLLBACK")
        {
            tracing::warn!("the ledger could not roll back: {error}");
        }
    }

    fn execute(&self, statement: &str) -> rusqlite::Result<()> {
        self.connection.prepare_cached(statement)?.execute([])?;
        Ok(())
    }
}

/// A log that was written whole may be recovered later, even if its sync failed.
fn failed_commit(error: &rusqlite::Error) -> CommitError {
    let was_not_written = error.sqlite_error().is_some_and(|error| {
        matches!(error.code, ErrorCode::DiskFull | ErrorCode::DatabaseBusy)
            || error.extended_code.get() == ffi::SQLITE_IOERR_WRITE
    });
    if was_not_written {
        CommitError::NotCommitted(error.to_string())
    } else {
        CommitError::Unknown(error.to_string())
    }
}

#[cfg(unix)]
fn file_identity(path: &Path) -> Option<u64> {
    use std::os::unix::fs::MetadataExt;
    Some(path.metadata().ok()?.ino())
}

/// Here an open file cannot be moved.
#[cfg(not(unix))]
fn file_identity(path: &Path) -> Option<u64> {
    path.exists().then_some(0)
}
