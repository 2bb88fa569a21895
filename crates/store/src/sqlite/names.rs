//! Finding calls by name.
//!
//! Names are hashes, so an index on them would cost each write a page of its own to sync, in the
//! log and again at the checkpoint. So a name reaches its index in three steps:
//!
//! 1. It is appended to `recent_names`, which each connection mirrors in memory.
//! 2. When there are many, all move to `staged_names`, an index that stays small.
//! 3. Each time, one slice of that moves on to `name_index`. A slice lies close together there, so
//!    it touches only a small part of that index, which grows with the ledger.
//!
//! Only `names` says what is bound. Those three, and the mirror, say where to look: an entry too
//! many is harmless, and every binding has one in at least one of the three.

use std::collections::BTreeSet;

use interlock_contract::Digest;
use rusqlite::{Connection, OptionalExtension, Params, Result, params};

/// Fewer make more merges, each of which may touch every page of `staged_names`. More make a longer pause.
const MERGE_AT: usize = 32_768;
/// Names are sliced by their first byte, into runs of this many values.
const SLICE_WIDTH: u8 = 8;

type Prefix = [u8; 8];

/// A mirror of `recent_names`. It is true to the file only inside a transaction, after
/// [`Names::catch_up`]. Forget it after a rollback.
#[derive(Default)]
pub(super) struct Names {
    /// Each with its row in `recent_names`.
    recent: BTreeSet<(Prefix, i64)>,
    last_seen: i64,
}

impl Names {
    /// Takes in what other connections have added.
    pub fn catch_up(&mut self, file: &Connection) -> Result<()> {
        // A reader is not told of merges, so it starts again when it must have missed one.
        if self.recent.len() >= 2 * MERGE_AT {
            *self = Names::default();
        }
        let mut select = file
            .prepare_cached("SELECT prefix, seq FROM recent_names WHERE seq > ?1 ORDER BY seq")?;
        for row in select.query_map([self.last_seen], |row| row.try_into())? {
            let (prefix, row) = row?;
            self.note(prefix, row);
        }
        Ok(())
    }

    pub fn merge_if_many(&mut self, file: &Connection) -> Result<()> {
        if self.recent.len() >= MERGE_AT {
            self.merge(file)?;
        }
        Ok(())
    }

    /// Must come before calls up to `newest` are deleted, since the triggers that forget their names
    /// do not look in `recent_names`.
    pub fn prepare_to_forget(&mut self, file: &Connection, newest: i64) -> Result<()> {
        let mut select = file.prepare_cached("SELECT 1 FROM recent_names WHERE call <= ?1")?;
        if select.exists([newest])? {
            self.merge(file)?;
        }
        Ok(())
    }

    /// Steps 2 and 3.
    fn merge(&mut self, file: &Connection) -> Result<()> {
        self.recent.clear();
        let select = "SELECT prefix, call FROM recent_names";
        copy(file, select, [], "staged_names")?;
        file.execute("DELETE FROM recent_names", [])?;
        index_slice(file, self.last_seen / MERGE_AT as i64)
    }

    /// The `seq` and the id of each call that is bound to `name`, oldest first.
    pub fn holders(&mut self, file: &Connection, name: &Digest) -> Result<Vec<(i64, String)>> {
        let mut select = file.prepare_cached(
            "SELECT call FROM name_index WHERE prefix = ?1
             UNION ALL SELECT call FROM staged_names WHERE prefix = ?1",
        )?;
        let indexed = select.query_map([prefix(name)], |row| row.get(0))?;
        let mut candidates: BTreeSet<i64> = indexed.collect::<Result<_>>()?;
        for (_, call) in self.recent_rows(file, name)? {
            candidates.insert(call);
        }

        let mut holders = Vec::new();
        for call in candidates {
            let mut select = file.prepare_cached(
                "SELECT seq, id FROM names JOIN calls ON seq = call WHERE call = ?1 AND name = ?2",
            )?;
            let holder =
                select.query_row(params![call, name.0], |row| Ok((row.get(0)?, row.get(1)?)));
            holders.extend(holder.optional()?);
        }
        Ok(holders)
    }

    pub fn bind(&mut self, file: &Connection, name: &Digest, call: i64) -> Result<()> {
        let mut insert = file.prepare_cached("INSERT OR IGNORE INTO names VALUES (?1, ?2)")?;
        if insert.execute(params![call, name.0])? > 0 {
            let mut insert =
                file.prepare_cached("INSERT INTO recent_names (prefix, call) VALUES (?1, ?2)")?;
            let row = insert.insert(params![prefix(name), call])?;
            self.note(prefix(name), row);
        }
        Ok(())
    }

    pub fn unbind(&mut self, file: &Connection, name: &Digest, call: i64) -> Result<()> {
        let mut delete = file.prepare_cached("DELETE FROM names WHERE call = ?1 AND name = ?2")?;
        delete.execute(params![call, name.0])?;

        let key = params![call, prefix(name)];
        let mut alike =
            file.prepare_cached("SELECT 1 FROM names WHERE call = ?1 AND substr(name, 1, 8) = ?2")?;
        if alike.exists(key)? {
            return Ok(());
        }
        for index in ["name_index", "staged_names"] {
            let delete = format!("DELETE FROM {index} WHERE call = ?1 AND prefix = ?2");
            file.prepare_cached(&delete)?.execute(key)?;
        }
        for (row, bound) in self.recent_rows(file, name)? {
            if bound == call {
                file.prepare_cached("DELETE FROM recent_names WHERE seq = ?1")?
                    .execute([row])?;
            }
        }
        Ok(())
    }

    fn note(&mut self, prefix: Prefix, row: i64) {
        self.recent.insert((prefix, row));
        self.last_seen = row;
    }

    /// Each row with its call. Rows that have been merged or deleted are forgotten.
    fn recent_rows(&mut self, file: &Connection, name: &Digest) -> Result<Vec<(i64, i64)>> {
        let prefix = prefix(name);
        let mirrored = Vec::from_iter(self.recent.range((prefix, 0)..=(prefix, i64::MAX)).copied());
        let mut found = Vec::new();
        for (_, row) in mirrored {
            let mut select = file.prepare_cached("SELECT call FROM recent_names WHERE seq = ?1")?;
            if let Some(call) = select.query_row([row], |row| row.get(0)).optional()? {
                found.push((row, call));
            } else {
                self.recent.remove(&(prefix, row));
            }
        }
        Ok(found)
    }
}

/// Moves the slice whose `turn` it is from `staged_names` to `name_index`.
fn index_slice(file: &Connection, turn: i64) -> Result<()> {
    // Wraps, so that the slices take turns.
    let first_byte = (turn as u8).wrapping_mul(SLICE_WIDTH);
    let mut lowest: Prefix = [u8::MIN; 8];
    let mut highest: Prefix = [u8::MAX; 8];
    lowest[0] = first_byte;
    highest[0] = first_byte + (SLICE_WIDTH - 1);
    let slice = "FROM staged_names WHERE prefix BETWEEN ?1 AND ?2";
    let select = format!("SELECT prefix, call {slice}");
    copy(file, &select, [lowest, highest], "name_index")?;
    file.execute(&format!("DELETE {slice}"), [lowest, highest])?;
    Ok(())
}

/// Adds the rows that `select` gives to `index`, in order and one by one. For one statement of many rows,
/// SQLite would keep a copy in memory of each page that it changes, and those grow with the ledger.
fn copy(file: &Connection, select: &str, bounds: impl Params, index: &str) -> Result<()> {
    let mut select = file.prepare(select)?;
    let rows = select.query_map(bounds, |row| row.try_into())?;
    let mut rows: Vec<(Prefix, i64)> = rows.collect::<Result<_>>()?;
    rows.sort_unstable();
    let mut insert = file.prepare(&format!("INSERT OR IGNORE INTO {index} VALUES (?1, ?2)"))?;
    for row in rows {
        insert.execute(row)?;
    }
    Ok(())
}

fn prefix(name: &Digest) -> Prefix {
    name.0.first_chunk().copied().unwrap_or_default()
}
