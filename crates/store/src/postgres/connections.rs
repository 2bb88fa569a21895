//! Statements on a pool of connections.
//!
//! Each is one round trip and one transaction, and none is prepared. So a pooler such as PgBouncer
//! may give each to any server connection.

use std::time::Duration;

use deadpool_postgres::{Manager, Object, Pool, PoolError};
use interlock_ledger::StoreError;
use scopeguard::{ScopeGuard, guard};
use tokio::time::timeout;
use tokio_postgres::Row;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{ToSql, Type};

use super::connect::Address;

/// With three seconds to connect, a silent server is left for a new connection within ten.
const PATIENCE: Duration = Duration::from_secs(6);

pub(super) type Values<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

#[derive(Clone)]
pub(super) struct Connections(Pool);

/// Why a statement gave no rows.
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// It never left.
    #[error("{0}")]
    NotSent(String),
    /// The server rolled it back.
    #[error("{0}")]
    Refused(String, SqlState),
    /// It may have been committed.
    #[error("{0}")]
    NoAnswer(String),
}

impl Connections {
    pub fn new(address: &Address, most: usize) -> Result<Self, StoreError> {
        let manager = Manager::new(address.config.clone(), address.tls.clone());
        match Pool::builder(manager).max_size(most).build() {
            Ok(pool) => Ok(Connections(pool)),
            Err(error) => Err(StoreError(error.to_string())),
        }
    }

    pub async fn query(&self, statement: &str, values: Values<'_>) -> Result<Vec<Row>, Failure> {
        // One that is given up is closed, since it may never answer.
        let client = guard(self.get().await?, |client| drop(Object::take(client)));
        let rows = match timeout(PATIENCE, client.query_typed(statement, values)).await {
            Ok(rows) => rows.map_err(Failure::from),
            Err(_) => Err(Failure::NoAnswer(SILENT.into())),
        };
        if matches!(rows, Err(Failure::NoAnswer(_))) {
            // The idle ones went the same way, if it is the server that has gone.
            self.0.retain(|_, _| false);
        } else {
            drop(ScopeGuard::into_inner(client));
        }
        rows
    }

    /// For a statement that always gives one row.
    pub async fn query_one(&self, statement: &str, values: Values<'_>) -> Result<Row, Failure> {
        let row = self.query(statement, values).await?.pop();
        row.ok_or_else(|| Failure::NoAnswer("the database gave no row".into()))
    }

    /// A connection that does not go back to the pool.
    pub async fn take(&self) -> Result<deadpool_postgres::ClientWrapper, Failure> {
        Ok(Object::take(self.get().await?))
    }

    async fn get(&self) -> Result<Object, Failure> {
        match timeout(PATIENCE, self.0.get()).await {
            Ok(Ok(client)) => Ok(client),
            Ok(Err(PoolError::Backend(error))) => Err(Failure::NotSent(describe(&error))),
            Ok(Err(other)) => Err(Failure::NotSent(other.to_string())),
            Err(_) => Err(Failure::NotSent(SILENT.into())),
        }
    }
}

const SILENT: &str = "the database does not answer";

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        /// The connection, a shutdown, the system, and the server itself: each can fail a commit
        /// after its record is written.
        const UNSURE_CLASSES: [&str; 4] = ["08", "57", "58", "XX"];
        let is_unsure = |code: &str| UNSURE_CLASSES.iter().any(|class| code.starts_with(class));
        match error.as_db_error() {
            Some(said)
                if said.parsed_severity() == Some(Severity::Error)
                    && !is_unsure(said.code().code()) =>
            {
                Failure::Refused(describe(&error), said.code().clone())
            }
            _ => Failure::NoAnswer(describe(&error)),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Failure::NotSent(error.0)
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        StoreError(failure.to_string())
    }
}

/// Without the server's detail, which may quote a row.
fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(said), _) => said.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
