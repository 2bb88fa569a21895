//! Opening the file, and migrating it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};

/// A file's `user_version` is the number of these that it has had. One that is released never changes.
const MIGRATIONS: [&str; 3] = [
    include_str!("migrations/0001_calls.sql"),
    include_str!("migrations/0002_runs.sql"),
    include_str!("migrations/0003_names.sql"),
];

/// "ILCK", which marks a file as ours.
const APPLICATION_ID: i32 = 0x494C_434B;

/// A locked file is tried each millisecond, this many times. SQLite's own backoff would let a busy
/// process starve the others.
const LOCK_TRIES: i32 = 1500;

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
}

pub(super) fn for_writing(path: &Path) -> Result<Connection, OpenError> {
    create_privately(path).map_err(|error| OpenError::io(path, &error))?;
    let explain = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => OpenError::foreign(path),
        Some(ErrorCode::DatabaseBusy) => OpenError {
            cure: "Another program holds its lock. End that program, or try again.",
            ..OpenError::io(path, &error)
        },
        Some(ErrorCode::DatabaseCorrupt) => OpenError {
            cure: "Restore it from a backup.",
            ..OpenError::io(path, &error)
        },
        _ => OpenError::io(path, &error),
    };
    let mut connection = connect(path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(explain)?;
    match version(&connection).map_err(explain)? {
        None => return Err(OpenError::foreign(path)),
        Some(version) if version > MIGRATIONS.len() => {
            let cause = format!(
                "its format is version {version}, and this Interlock reads up to {}",
                MIGRATIONS.len()
            );
            return Err(OpenError {
                path: path.into(),
                cause,
                cure: "Upgrade Interlock.",
            });
        }
        Some(version) => {
            enable_wal(&connection).map_err(explain)?;
            connection
                .execute_batch(
                    "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 67108864;
                    PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -16000; PRAGMA temp_store = MEMORY",
                )
                .map_err(explain)?;
            if version < MIGRATIONS.len() {
                migrate(&mut connection).map_err(explain)?;
            }
        }
    }
    Ok(connection)
}

pub(super) fn for_reading(path: &Path) -> rusqlite::Result<Connection> {
    connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn connect(path: &Path, access: OpenFlags) -> rusqlite::Result<Connection> {
    let mut connection =
        Connection::open_with_flags(path, access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.busy_handler(Some(|tries| {
        std::thread::sleep(Duration::from_millis(1));
        tries < LOCK_TRIES
    }))?;
    Ok(connection)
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
fn version(connection: &Connection) -> rusqlite::Result<Option<usize>> {
    let facts = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    let (application, version, tables): (i32, u32, i64) =
        connection.query_row(facts, [], |row| row.try_into())?;
    Ok(
        (application == APPLICATION_ID || (application, version, tables) == (0, 0, 0))
            .then_some(version as usize),
    )
}

/// Changing the journal ignores the busy handler when two processes start together.
fn enable_wal(connection: &Connection) -> rusqlite::Result<()> {
    let mut tries = 0;
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && tries < 8 =>
            {
                tries += 1
            }
            result => return result,
        }
        std::thread::sleep(Duration::from_millis(2 << tries));
    }
}

/// All in one transaction, which reads the version again: another process may have got there first.
fn migrate(connection: &mut Connection) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for (migration, number) in MIGRATIONS
        .iter()
        .zip(1_u32..)
        .skip(version(&transaction)?.unwrap_or_default())
    {
        transaction.execute_batch(migration)?;
        transaction.pragma_update(None, "user_version", number)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.commit()
}
