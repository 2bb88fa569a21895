//! Opening the file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::error::{Error, Result};
use super::migrate::{APPLICATION_ID, VERSION, migrate};

/// A locked file is tried each millisecond, this many times. SQLite's own backoff would let a busy
/// process starve the others.
const LOCK_TRIES: i32 = 1500;

/// How long a process waits for another one to migrate the file.
const MIGRATION_WAIT: Duration = Duration::from_secs(600);

/// Why a file cannot be used as a ledger, and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("The store {} cannot be opened: {cause}. {cure}", path.display())]
pub struct OpenError {
    path: PathBuf,
    cause: String,
    cure: &'static str,
}

impl OpenError {
    pub(super) fn io(path: &Path, error: &dyn std::error::Error) -> Self {
        OpenError {
            path: path.into(),
            cause: error.to_string(),
            cure: "Make its folder writable, or keep the store somewhere else.",
        }
    }

    fn foreign(path: &Path) -> Self {
        OpenError {
            path: path.into(),
            cause: "the file is not an Interlock ledger".into(),
            cure: "It was left as it is. Keep the store somewhere else.",
        }
    }

    fn newer(path: &Path, version: u32) -> Self {
        OpenError {
            path: path.into(),
            cause: format!(
                "its format is version {version}, and this Interlock reads up to {VERSION}"
            ),
            cure: "Upgrade Interlock.",
        }
    }

    fn explain(path: &Path, error: impl Into<Error>) -> Self {
        let error = error.into();
        let code = match &error {
            Error::Database(error) => error.sqlite_error_code(),
            Error::Record(_) => None,
        };
        let cure = match code {
            Some(ErrorCode::NotADatabase) => return OpenError::foreign(path),
            Some(ErrorCode::DatabaseBusy) => {
                "Another program holds its lock. End that program, or try again."
            }
            Some(ErrorCode::DatabaseCorrupt) => "Restore it from a backup.",
            Some(ErrorCode::DiskFull) => "It was left as it is. Free some space, and try again.",
            _ => return OpenError::io(path, &error),
        };
        OpenError {
            cure,
            ..OpenError::io(path, &error)
        }
    }
}

pub(super) fn for_writing(path: &Path) -> std::result::Result<Connection, OpenError> {
    let explain = |error| OpenError::explain(path, error);
    create_privately(path).map_err(|error| OpenError::io(path, &error))?;
    let mut connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(explain)?;
    match format_version(&connection).map_err(explain)? {
        None => Err(OpenError::foreign(path)),
        Some(version) if version > VERSION => Err(OpenError::newer(path, version)),
        Some(version) => match prepare(&mut connection, version) {
            Ok(()) => Ok(connection),
            Err(error) => Err(OpenError::explain(path, error)),
        },
    }
}

pub(super) fn for_reading(path: &Path) -> rusqlite::Result<Connection> {
    connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn connect(path: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    let mut connection =
        Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.set_prepared_statement_cache_capacity(96);
    wait_briefly_for_locks(&mut connection)?;
    Ok(connection)
}

fn wait_briefly_for_locks(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.busy_handler(Some(|tries| {
        std::thread::sleep(Duration::from_millis(1));
        tries < LOCK_TRIES
    }))
}

fn prepare(connection: &mut Connection, version: u32) -> Result<()> {
    enable_wal(connection)?;
    connection.execute_batch(
        "PRAGMA synchronous = FULL;
         PRAGMA fullfsync = ON;
         PRAGMA journal_size_limit = 67108864;
         PRAGMA wal_autocheckpoint = 4000;
         PRAGMA cache_size = -16000",
    )?;
    if version < VERSION {
        if version > 0 {
            connection.busy_timeout(MIGRATION_WAIT)?;
        }
        migrate(connection)?;
        wait_briefly_for_locks(connection)?;
    }
    // Only now: what a migration sorts may not fit in memory.
    Ok(connection.execute_batch("PRAGMA temp_store = MEMORY")?)
}

/// The ledger holds arguments and results, so only its owner may read it.
fn create_privately(path: &Path) -> std::io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    let mut options = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Never an existing file: closing one would drop the locks that this process holds on it.
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ if path.is_dir() => Err(std::io::ErrorKind::IsADirectory.into()),
        _ => Ok(()),
    }
}

/// `None` for another program's database.
fn format_version(connection: &Connection) -> rusqlite::Result<Option<u32>> {
    let facts = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    let (application, version, tables): (i32, u32, i64) =
        connection.query_row(facts, [], |row| row.try_into())?;
    let is_empty = application == 0 && version == 0 && tables == 0;
    Ok((application == APPLICATION_ID || is_empty).then_some(version))
}

/// Changing the journal ignores the busy handler when two processes start together.
fn enable_wal(connection: &Connection) -> rusqlite::Result<()> {
    let mut tries = 0;
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && tries < 8 =>
            {
                tries += 1;
            }
            result => return result,
        }
        std::thread::sleep(Duration::from_millis(2 << tries));
    }
}
