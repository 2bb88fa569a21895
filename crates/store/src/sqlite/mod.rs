//! The ledger in one SQLite file, which any number of processes may share.

mod names;
mod open;
mod rows;
mod runs;
mod writer;

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use interlock_engine::{
    Call, Decide, Filter, Found, KeptContract, Lookup, Store, StoreError, World,
};
use rusqlite::Connection;
use tokio::sync::Semaphore;

pub use open::OpenError;
use writer::Writer;

/// Enough that one slow list does not hold up the twins that are waiting for their calls.
const READERS: usize = 3;

pub struct SqliteStore {
    writer: Writer,
    readers: Arc<Readers>,
    world: Arc<dyn World>,
}

/// Connections are opened when they are first needed.
struct Readers {
    path: std::path::PathBuf,
    idle: Mutex<Vec<Connection>>,
    room: Arc<Semaphore>,
}

impl SqliteStore {
    /// Creates the file and its folder if need be, and brings its tables up to date.
    pub fn open(path: &Path, world: Arc<dyn World>) -> Result<Self, OpenError> {
        let writer = Writer::start(open::for_writing(path)?, path, world.clone())
            .map_err(|error| OpenError::io(path, &error))?;
        let readers = Readers {
            path: path.into(),
            idle: Mutex::default(),
            room: Arc::new(Semaphore::new(READERS)),
        };
        Ok(SqliteStore {
            writer,
            readers: Arc::new(readers),
            world,
        })
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection) -> rows::Outcome<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let readers = self.readers.clone();
        let room = readers.room.clone().acquire_owned().await;
        let reading = tokio::task::spawn_blocking(move || {
            let idle = || readers.idle.lock().unwrap_or_else(PoisonError::into_inner);
            let spare = idle().pop();
            let connection = spare.map_or_else(|| open::for_reading(&readers.path), Ok)?;
            let found = work(&connection);
            idle().push(connection);
            drop(room);
            found
        });
        reading
            .await
            .map_err(|error| StoreError(error.to_string()))?
            .map_err(StoreError::from)
    }
}

#[async_trait]
impl Store for SqliteStore {
    fn transact(
        &self,
        lookup: Lookup,
        decide: Decide,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        self.writer.submit(move |connection, names, now| {
            let mut snapshot = rows::load(connection, names, &lookup, now)?;
            decide(&mut snapshot);
            rows::save(connection, names, &snapshot.into_changes())
        })
    }

    fn errors_undo(&self) -> bool {
        true
    }

    async fn append(&self, calls: Arc<[Call]>) -> Result<(), StoreError> {
        self.writer
            .submit(move |connection, _, _| rows::append(connection, &calls))
            .await
    }

    async fn query(&self, filter: Filter) -> Result<Found, StoreError> {
        // Taken before the rows are read: a lease that was renewed meanwhile must not look lapsed.
        let now = self.world.now();
        self.read(move |connection| {
            Ok(Found {
                now,
                calls: rows::query(connection, &filter, now)?,
            })
        })
        .await
    }

    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError> {
        self.writer
            .submit(move |connection, _, _| rows::keep_contracts(connection, &contracts))
            .await
    }

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError> {
        let digest = digest.to_owned();
        self.read(move |connection| rows::contract(connection, digest))
            .await
    }

    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError> {
        // Searched on a reader, so that writes do not wait for the search.
        let now = self.world.now();
        let cutoff = crate::time_before(now, age);
        let search = move |connection: &Connection| {
            Ok((
                rows::prunable(connection, cutoff, now, limit)?,
                runs::prunable(connection, cutoff, limit)?,
            ))
        };
        let (calls, runs) = self.read(search).await?;
        if calls.is_empty() && runs.is_empty() {
            return Ok(0);
        }
        self.writer
            .submit(move |connection, names, now| {
                // Pruning looks only at the index.
                names.merge(connection)?;
                Ok(rows::prune(connection, &calls, cutoff, now)?
                    + runs::prune(connection, &runs, cutoff, now)?)
            })
            .await
    }
}
