//! Connections that read, on the blocking pool. Each is opened when it is first needed.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use interlock_ledger::StoreError;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use super::error::Result;
use super::names::Names;
use super::open;

pub(super) struct Readers {
    path: Arc<Path>,
    idle: Arc<Mutex<Vec<(Connection, Names)>>>,
    capacity: Arc<Semaphore>,
}

impl Readers {
    pub fn new(path: &Path, connections: usize) -> Self {
        Readers {
            path: path.into(),
            idle: Arc::default(),
            capacity: Arc::new(Semaphore::new(connections)),
        }
    }

    /// `work` sees the file as it stood at one moment.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Connection, &mut Names) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, StoreError> {
        let permit = self.capacity.clone().acquire_owned().await;
        let path = self.path.clone();
        let idle = self.idle.clone();
        let reading = tokio::task::spawn_blocking(move || -> Result<T> {
            let _permit = permit;
            let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
            let spare = idle().pop();
            let (connection, mut names) = match spare {
                Some(reader) => reader,
                None => (open::for_reading(&path)?, Names::default()),
            };
            connection.prepare_cached("BEGIN")?.execute([])?;
            let found = work(&connection, &mut names)?;
            connection.prepare_cached("COMMIT")?.execute([])?;
            idle().push((connection, names));
            Ok(found)
        });
        match reading.await {
            Ok(found) => Ok(found?),
            Err(crash) => Err(StoreError(crash.to_string())),
        }
    }
}
