//! The SQL for the events feed. There is one writer, so rows come in the order of their commits.

use interlock_ledger::{FeedItem, FeedQuery};
use rusqlite::{Connection, params};

use super::error::Result;
use crate::record::{decode_feed_item, feed_clauses};

pub(super) fn add(file: &Connection, call: i64, records: &[String]) -> Result<()> {
    for record in records {
        let mut insert = file.prepare_cached("INSERT INTO feed (call, record) VALUES (?, ?)")?;
        insert.execute(params![call, record])?;
    }
    Ok(())
}

pub(super) fn read(file: &Connection, query: FeedQuery) -> Result<Vec<FeedItem>> {
    let mut select = file.prepare(&format!(
        "SELECT seq, (SELECT id FROM calls WHERE calls.seq = call), record FROM feed {}",
        feed_clauses(query)
    ))?;
    let items = select.query_map([], |row| {
        let record = row.get_ref(2)?.as_str().unwrap_or_default();
        Ok(decode_feed_item(row.get(0)?, row.get(1)?, record))
    })?;
    Ok(items.collect::<rusqlite::Result<_>>()?)
}
