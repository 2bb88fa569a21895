//! A small shop with a commerce API, to try Interlock on.
//!
//! It trusts its callers as an internal service does: it refunds as often as it is asked, whatever
//! the order's age. So what keeps its books right is the gateway.

mod api;
mod failure;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rusqlite::Connection;
use tokio::net::TcpListener;

/// The contracts for the shop's tools.
pub const CATALOG: &str = include_str!("../interlock.yaml");

/// [`CATALOG`], for the shop at `url`.
pub fn catalog_for(url: &str) -> String {
    CATALOG.replace("${SHOP_URL:-http://127.0.0.1:7701}", url)
}

#[derive(Clone)]
pub struct Shop {
    database: Arc<Mutex<Connection>>,
    loses_reply: Arc<AtomicBool>,
}

/// A refund that stands.
#[derive(Debug, PartialEq, Eq)]
pub struct Refund {
    pub tenant: String,
    pub order: String,
    pub cents: i64,
}

impl Shop {
    /// Fills a new file with the sample data, whose dates count back from today.
    pub fn open(database: &Path) -> rusqlite::Result<Self> {
        let connection = Connection::open(database)?;
        if !connection.table_exists(None, "orders")? {
            connection.execute_batch(concat!("BEGIN;", include_str!("data.sql"), "COMMIT;"))?;
        }
        Ok(Shop {
            database: Arc::new(Mutex::new(connection)),
            loses_reply: Arc::default(),
        })
    }

    /// The next refund is paid, and then answered with a proxy's timeout.
    pub fn lose_next_reply(&self) {
        self.loses_reply.store(true, Ordering::SeqCst);
    }

    /// Serves in the background, and gives the shop's URL.
    pub async fn listen(&self, address: &str) -> std::io::Result<String> {
        let listener = TcpListener::bind(address).await?;
        let url = format!("http://{}", listener.local_addr()?);
        tokio::spawn(axum::serve(listener, api::router(self.clone())).into_future());
        Ok(url)
    }

    /// What the shop has really paid out, oldest first.
    pub fn refunds(&self) -> rusqlite::Result<Vec<Refund>> {
        let database = self.database();
        let mut select = database.prepare(
            "SELECT tenant_id, order_id, amount_cents FROM refunds WHERE status = 'issued' ORDER BY id",
        )?;
        select
            .query_map([], |row| {
                Ok(Refund {
                    tenant: row.get(0)?,
                    order: row.get(1)?,
                    cents: row.get(2)?,
                })
            })?
            .collect()
    }

    fn database(&self) -> MutexGuard<'_, Connection> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
