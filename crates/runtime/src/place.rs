//! Where a ledger is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_contract::{Catalog, Fault, Faults};
use interlock_engine::{Store, SystemClock};
use interlock_plugins::Environment;
use interlock_store::SqliteStore;

use crate::error::StartError;

/// Text with one of these is meant for a database. Taken for a file, it would give each gateway a
/// ledger of its own.
const SIGNS_OF_A_DATABASE: [&str; 5] =
    ["host=", "dbname=", "password=", "postgres:", "postgresql:"];

/// Where a ledger is. It is shown without a URL's user, password or options.
#[derive(Clone, PartialEq, Eq)]
pub enum StorePlace {
    /// In an SQLite file.
    File(PathBuf),
    /// In PostgreSQL.
    Postgres {
        /// How to connect.
        url: String,
        /// Where a file that belongs to the store would be.
        folder: PathBuf,
    },
}

impl StorePlace {
    /// A relative path starts at `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self, &'static str> {
        let lowercase = text.to_ascii_lowercase();
        match text.trim().split_once("://") {
            None if SIGNS_OF_A_DATABASE
                .iter()
                .any(|sign| lowercase.contains(sign)) =>
            {
                Err(
                    "The store looks like a database, and is no URL such as postgres://USER:PASSWORD@HOST/NAME.",
                )
            }
            None if !text.is_empty() => Ok(StorePlace::File(folder.join(text))),
            Some(("postgres" | "postgresql", _)) => Ok(StorePlace::Postgres {
                url: text.trim().into(),
                folder: folder.into(),
            }),
            _ => Err("The store is neither the path of an SQLite file nor a postgres:// URL."),
        }
    }

    /// The catalog's `store`.
    pub fn of(catalog: &Catalog, environment: Environment) -> Result<Self, Faults> {
        let Some(store) = &catalog.store else {
            return Err(Faults(Vec::new()));
        };
        let cure = "Correct it, or the environment variable that it reads.";
        StorePlace::parse(&store.resolve(environment)?, &store.folder())
            .map_err(|why| Fault::new(&store.at, why, cure).into())
    }

    /// Where the operator's token is kept, if the gateway has to make one.
    pub fn token_file(&self) -> PathBuf {
        match self {
            StorePlace::File(path) => path.with_added_extension("token"),
            StorePlace::Postgres { folder, .. } => folder.join(".interlock/operator.token"),
        }
    }

    /// Creates and migrates it if need be.
    pub async fn open(&self) -> Result<Arc<dyn Store>, StartError> {
        match self {
            StorePlace::File(path) => {
                let path = path.clone();
                // A migration can take long.
                let opening = tokio::task::spawn_blocking(move || {
                    SqliteStore::open(&path, Arc::new(SystemClock))
                });
                Ok(Arc::new(
                    opening
                        .await
                        .map_err(|crash| StartError::Other(crash.to_string()))??,
                ))
            }
            StorePlace::Postgres { url, .. } => self.open_postgres(url).await,
        }
    }

    #[cfg(feature = "postgres")]
    async fn open_postgres(&self, url: &str) -> Result<Arc<dyn Store>, StartError> {
        match interlock_store::PostgresStore::open(url).await {
            Ok(store) => Ok(Arc::new(store)),
            Err(error) => Err(StartError::Other(format!(
                "The store {self} cannot be opened: {error}."
            ))),
        }
    }

    #[cfg(not(feature = "postgres"))]
    async fn open_postgres(&self, _: &str) -> Result<Arc<dyn Store>, StartError> {
        let why = "This build has no PostgreSQL. Turn on the feature `postgres`.";
        Err(StartError::Other(why.into()))
    }
}

impl fmt::Display for StorePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            StorePlace::File(path) => path.display().fmt(f),
            StorePlace::Postgres { url, .. } if url.contains("password=") => {
                f.write_str("postgres://…")
            }
            StorePlace::Postgres { url, .. } => {
                let (_, server) = url
                    .rsplit_once('@')
                    .or(url.split_once("://"))
                    .unwrap_or_default();
                write!(
                    f,
                    "postgres://{}",
                    server.split('?').next().unwrap_or_default()
                )
            }
        }
    }
}
