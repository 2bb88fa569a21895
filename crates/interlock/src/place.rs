//! Where a ledger is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use interlock_contract::{Catalog, Fault, Faults};
use interlock_engine::{RealWorld, Store};
use interlock_plugins::Environment;
use interlock_store::SqliteStore;

use crate::internal::StartError;

/// It is shown without a URL's user, password or options.
#[derive(Clone, PartialEq, Eq)]
pub enum StorePlace {
    File(PathBuf),
    /// `folder` is where a file that belongs to the store would be.
    Postgres {
        url: String,
        folder: PathBuf,
    },
}

impl StorePlace {
    /// A relative path starts at `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self, &'static str> {
        match text.trim().split_once("://") {
            // Taken for a file, it would give each gateway a ledger of its own.
            None if ["host=", "dbname=", "password=", "postgres:", "postgresql:"]
                .iter()
                .any(|mark| text.to_ascii_lowercase().contains(mark)) =>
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

    pub fn of(catalog: &Catalog, environment: Environment) -> Result<Self, Faults> {
        let Some(store) = &catalog.store else {
            return Err(Faults(Vec::new()));
        };
        let unusable = |why| {
            Fault::new(
                &store.at,
                why,
                "Correct it, or the environment variable that it reads.",
            )
            .into()
        };
        StorePlace::parse(&store.resolve(environment)?, &store.folder()).map_err(unusable)
    }

    pub fn token_file(&self) -> PathBuf {
        match self {
            StorePlace::File(path) => path.with_added_extension("token"),
            StorePlace::Postgres { folder, .. } => folder.join(".interlock/operator.token"),
        }
    }

    pub(crate) async fn open(&self) -> Result<Arc<dyn Store>, StartError> {
        match self {
            StorePlace::File(path) => Ok(Arc::new(SqliteStore::open(path, Arc::new(RealWorld))?)),
            #[cfg(feature = "postgres")]
            StorePlace::Postgres { url, .. } => {
                match interlock_store::PostgresStore::open(url).await {
                    Ok(store) => Ok(Arc::new(store)),
                    Err(error) => Err(StartError::Other(format!(
                        "The store {self} cannot be opened: {error}. Check its URL and that the server runs. TLS is verified: name a private authority with sslrootcert=FILE, or do without by sslmode=disable."
                    ))),
                }
            }
            #[cfg(not(feature = "postgres"))]
            StorePlace::Postgres { .. } => Err(StartError::Other(
                "This build has no PostgreSQL. Turn on the feature `postgres`.".into(),
            )),
        }
    }
}

impl fmt::Display for StorePlace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            StorePlace::File(path) => path.display().fmt(f),
            StorePlace::Postgres { url, .. } => {
                let server = url
                    .rsplit_once('@')
                    .or(url.split_once("://"))
                    .unwrap_or_default()
                    .1;
                let has_password_option = url.contains("password=");
                write!(
                    f,
                    "postgres://{}",
                    if has_password_option {
                        "…"
                    } else {
                        server.split('?').next().unwrap_or_default()
                    }
                )
            }
        }
    }
}
