//! Finding calls by name. Names are hashes, so an index on them would cost each write a page of its own to sync, in the
//! log and again at the checkpoint. New names are appended to `fresh_names` instead, which each writer mirrors in
//! memory, and are moved to `name_index` many at a time.
//!
//! Only `names` says what is bound. The other two, and the mirror, say where to look: an entry too many is harmless,
//! and every binding has one in `name_index` or in `fresh_names`.

use std::collections::BTreeSet;

use interlock_contract::Digest;
use rusqlite::{Connection, OptionalExtension, Result, params};

/// Fewer make more merges, each of which may touch every page of the index. More make a longer pause.
const MERGE_AT: usize = 32_768;

type Prefix = [u8; 8];

/// It is true to the file only inside a write transaction, after [`Names::catch_up`]. Forget it after a rollback.
#[derive(Default)]
pub(super) struct Names {
    /// Each with its row in `fresh_names`.
    fresh: BTreeSet<(Prefix, i64)>,
    last_seen: i64,
}

fn prefix(name: &Digest) -> Prefix {
    name.0.first_chunk().copied().unwrap_or_default()
}

impl Names {
    /// Takes in what other processes have added.
    pub fn catch_up(&mut self, connection: &Connection) -> Result<()> {
        let mut select = connection
            .prepare_cached("SELECT prefix, seq FROM fresh_names WHERE seq > ?1 ORDER BY seq")?;
        for row in select.query_map([self.last_seen], |row| row.try_into())? {
            self.note(row?);
        }
        if self.fresh.len() >= MERGE_AT {
            self.merge(connection)
        } else {
            Ok(())
        }
    }

    pub fn merge(&mut self, connection: &Connection) -> Result<()> {
        self.fresh.clear();
        connection.execute_batch("INSERT OR IGNORE INTO name_index SELECT prefix, call FROM fresh_names ORDER BY prefix, call; DELETE FROM fresh_names")
    }

    /// The calls that may be bound to `name`, oldest first.
    pub fn candidates(&mut self, connection: &Connection, name: &Digest) -> Result<BTreeSet<i64>> {
        let mut select =
            connection.prepare_cached("SELECT call FROM name_index WHERE prefix = ?1")?;
        let mut calls: BTreeSet<i64> = select
            .query_map([prefix(name)], |row| row.get(0))?
            .collect::<Result<_>>()?;
        calls.extend(
            self.fresh_rows(connection, name)?
                .into_iter()
                .map(|(_, call)| call),
        );
        Ok(calls)
    }

    pub fn bind(&mut self, connection: &Connection, name: &Digest, call: i64) -> Result<()> {
        if connection
            .prepare_cached("INSERT OR IGNORE INTO names VALUES (?1, ?2)")?
            .execute(params![call, name.0])?
            > 0
        {
            let mut insert = connection
                .prepare_cached("INSERT INTO fresh_names (prefix, call) VALUES (?1, ?2)")?;
            self.note((prefix(name), insert.insert(params![prefix(name), call])?));
        }
        Ok(())
    }

    pub fn unbind(&mut self, connection: &Connection, name: &Digest, call: i64) -> Result<()> {
        connection
            .prepare_cached("DELETE FROM names WHERE call = ?1 AND name = ?2")?
            .execute(params![call, name.0])?;
        let key = params![call, prefix(name)];
        if connection
            .prepare_cached("SELECT 1 FROM names WHERE call = ?1 AND substr(name, 1, 8) = ?2")?
            .exists(key)?
        {
            return Ok(());
        }
        connection
            .prepare_cached("DELETE FROM name_index WHERE call = ?1 AND prefix = ?2")?
            .execute(key)?;
        for (row, _) in self
            .fresh_rows(connection, name)?
            .into_iter()
            .filter(|(_, bound)| *bound == call)
        {
            connection
                .prepare_cached("DELETE FROM fresh_names WHERE seq = ?1")?
                .execute([row])?;
        }
        Ok(())
    }

    fn note(&mut self, (prefix, row): (Prefix, i64)) {
        self.fresh.insert((prefix, row));
        self.last_seen = row;
    }

    /// Each row with its call. Rows that have been merged or deleted are forgotten.
    fn fresh_rows(&mut self, connection: &Connection, name: &Digest) -> Result<Vec<(i64, i64)>> {
        let (prefix, mut found) = (prefix(name), Vec::new());
        for (_, row) in Vec::from_iter(self.fresh.range((prefix, 0)..=(prefix, i64::MAX)).copied())
        {
            match connection
                .prepare_cached("SELECT call FROM fresh_names WHERE seq = ?1")?
                .query_row([row], |row| row.get(0))
                .optional()?
            {
                Some(call) => found.push((row, call)),
                None => drop(self.fresh.remove(&(prefix, row))),
            }
        }
        Ok(found)
    }
}
