//! The SQL for pauses and sessions.

use interlock_ledger::{Entry, EntryKind, MOST_ENTRIES, Millis};
use rusqlite::{Connection, params};

use super::error::Result;

pub(super) fn put(file: &Connection, entry: &Entry, now: Millis) -> Result<()> {
    file.execute(
        "INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)",
        params![entry.key, entry.kind.name(), entry.expires_at, entry.record],
    )?;
    file.execute("DELETE FROM entries WHERE expires_at <= ?1", [now])?;
    Ok(())
}

pub(super) fn find(
    file: &Connection,
    kind: EntryKind,
    key: Option<String>,
    now: Millis,
) -> Result<Vec<Entry>> {
    let with_key = if key.is_some() {
        "key = ?2"
    } else {
        "?2 IS NULL"
    };
    let mut select = file.prepare_cached(&format!(
        "SELECT key, expires_at, record FROM entries
         WHERE kind = ?1 AND {with_key} AND expires_at > ?3 ORDER BY key DESC LIMIT {MOST_ENTRIES}"
    ))?;
    let entries = select.query_map(params![kind.name(), key, now], |row| {
        Ok(Entry {
            kind,
            key: row.get(0)?,
            expires_at: row.get(1)?,
            record: row.get(2).unwrap_or_default(),
        })
    })?;
    Ok(entries.collect::<rusqlite::Result<_>>()?)
}
