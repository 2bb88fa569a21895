//! The SQL for pauses and sessions.

use interlock_ledger::{Entry, EntryKind, MOST_ENTRIES};
use tokio_postgres::Row;
use tokio_postgres::types::Type;

use super::connections::{Connections, Failure};
use super::text::column;

pub(super) async fn put(connections: &Connections, entry: &Entry) -> Result<(), Failure> {
    const PUT: &str = "WITH expired AS (DELETE FROM interlock_entries WHERE key IN (
            SELECT key FROM interlock_entries WHERE expires_at <= interlock_clock() AND key != $1
            FOR UPDATE SKIP LOCKED))
        INSERT INTO interlock_entries VALUES ($1, $2, $3, $4)
        ON CONFLICT (key) DO UPDATE SET kind = $2, expires_at = $3, record = $4
        RETURNING CASE current_setting('synchronous_commit')
            WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END";
    connections
        .query(
            PUT,
            &[
                (&entry.key, Type::TEXT),
                (&entry.kind.name(), Type::TEXT),
                (&entry.expires_at, Type::INT8),
                (&entry.record, Type::TEXT),
            ],
        )
        .await?;
    Ok(())
}

pub(super) async fn find(
    connections: &Connections,
    kind: EntryKind,
    key: Option<&str>,
) -> Result<Vec<Entry>, Failure> {
    let select = format!(
        "SELECT key, expires_at, record FROM interlock_entries
         WHERE kind = $1 AND ($2 IS NULL OR key = $2) AND expires_at > (SELECT interlock_clock())
         ORDER BY key DESC LIMIT {MOST_ENTRIES}"
    );
    let rows = connections
        .query(
            &select,
            &[(&kind.name(), Type::TEXT), (&key.map(column), Type::TEXT)],
        )
        .await?;
    let entry = |row: &Row| {
        Ok(Entry {
            kind,
            key: row.try_get(0)?,
            expires_at: row.try_get(1)?,
            record: row.try_get(2).unwrap_or_default(),
        })
    };
    rows.iter().map(entry).collect()
}
