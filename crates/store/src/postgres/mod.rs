//! The ledger in PostgreSQL, which any number of gateways may share.

mod batch;
mod open;
mod pipeline;
mod rows;
mod writer;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use deadpool_postgres::{Object, Pool};
use futures_util::future::BoxFuture;
use interlock_engine::{Call, Decide, Filter, Found, KeptContract, Lookup, Store, StoreError};
use scopeguard::{ScopeGuard, guard};
use tokio::time::timeout;

use self::writer::Writer;

/// With three seconds to connect, a silent server is left for a new connection within ten.
const PATIENCE: Duration = Duration::from_secs(6);
const MIGRATION_PATIENCE: Duration = Duration::from_secs(600);

pub struct PostgresStore {
    pool: Pool,
    writer: Writer,
}

struct Failure(StoreError);

type Outcome<T> = Result<T, Failure>;

impl PostgresStore {
    /// Connects, and brings the tables up to date.
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        let pool = open::pool(url)?;
        on_connection(&pool, MIGRATION_PATIENCE, async |client| {
            open::migrate(client).await
        })
        .await?;
        Ok(PostgresStore {
            writer: Writer::start(pool.clone()),
            pool,
        })
    }
}

/// A connection whose work fails or is given up is closed, since it may be inside a transaction.
async fn on_connection<T>(
    pool: &Pool,
    patience: Duration,
    work: impl AsyncFnOnce(&Object) -> Outcome<T>,
) -> Result<T, StoreError> {
    let silent = |_| StoreError("the database does not answer".into());
    let client = timeout(PATIENCE, pool.get())
        .await
        .map_err(silent)?
        .map_err(|error| match error {
            deadpool_postgres::PoolError::Backend(error) => Failure::from(error).0,
            other => StoreError(other.to_string()),
        })?;
    let client = guard(client, |client| {
        drop(Object::take(client));
        // The idle ones went the same way, if it is the server that has gone.
        pool.retain(|_, _| false);
    });
    let done = timeout(patience, work(&client))
        .await
        .map_err(silent)?
        .map_err(|failure| failure.0)?;
    drop(ScopeGuard::into_inner(client));
    Ok(done)
}

#[async_trait]
impl Store for PostgresStore {
    fn transact(
        &self,
        lookup: Lookup,
        decide: Decide,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        self.writer.submit(lookup, decide)
    }

    async fn append(&self, calls: Arc<[Call]>) -> Result<(), StoreError> {
        on_connection(&self.pool, PATIENCE, async |client| {
            rows::append(client, &calls).await
        })
        .await
    }

    async fn query(&self, filter: Filter) -> Result<Found, StoreError> {
        on_connection(&self.pool, PATIENCE, async |client| {
            rows::query(client, &filter).await
        })
        .await
    }

    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError> {
        on_connection(&self.pool, PATIENCE, async |client| {
            rows::keep_contracts(client, &contracts).await
        })
        .await
    }

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError> {
        on_connection(&self.pool, PATIENCE, async |client| {
            rows::contract(client, digest).await
        })
        .await
    }

    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError> {
        on_connection(&self.pool, PATIENCE, async |client| {
            rows::prune(client, age, limit).await
        })
        .await
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        // The server's detail may quote a row.
        let said = error.as_db_error().map(|error| error.message().into());
        let cause = || {
            std::error::Error::source(&error)
                .map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
        };
        Failure(StoreError(said.unwrap_or_else(cause)))
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Failure(error)
    }
}

/// PostgreSQL's text has no NUL, and one in a tool's name must not fail a whole batch.
fn column(text: &str) -> Cow<'_, str> {
    if text.contains('\0') {
        text.replace('\0', "\u{fffd}").into()
    } else {
        text.into()
    }
}
