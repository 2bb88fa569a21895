//! Finding calls by name.
//!
//! Names are hashes, so an index on them would cost each write a page of its own to sync, in the
//! log and again at the checkpoint. So a name reaches its index in three steps:
//!
//! 1. It is appended to `recent_names`, which each connection mirrors in memory.
//! 2. When there are many, all but the newest move to `staged_names`, an index that stays small.
//! 3. Each time, one slice of that moves on to the [`index`] of all older names. A slice lies close
//!    together there, so it touches only a small part of that index, which grows with the ledger.
//!
//! A name that has been merged leaves by the same steps, as an entry marked `may_be_stale`.
//!
//! Only `names` says what is bound. Those three, and the mirror, say where to look: an entry too
//! many is harmless, and every binding has one in at least one of the three.

mod filter;
mod index;
mod merge;
mod prefix;

use std::collections::BTreeSet;

use interlock_contract::Digest;
use rusqlite::{Connection, OptionalExtension, params};

use self::filter::{Filter, Part};
pub(super) use self::merge::{SLICES, pack_slice};
use self::prefix::{Prefix, is_bound, prefix};
use super::error::Result;

/// Fewer make more merges, each of which may touch every page of `staged_names`. More make a longer pause.
const MERGE_AT: usize = 32_768;
/// A merge leaves the newest rows, so that another busy process has seen all that it takes, and keeps its filter.
const LEFT_BY_MERGE: i64 = 1024;

/// A mirror of `recent_names`. It is true to the file only inside a transaction, after
/// [`Names::catch_up`]. Forget it after a rollback.
#[derive(Default)]
pub(super) struct Names {
    /// Each with its row in `recent_names`.
    recent: BTreeSet<(Prefix, i64)>,
    last_seen: i64,
    /// Only a writer has one, and only once the ledger has had many names.
    filter: Option<Filter>,
}

impl Names {
    /// Takes in what other connections have added.
    pub fn catch_up(&mut self, file: &Connection) -> Result<()> {
        // A reader is not told of merges, so it starts again when it must have missed one.
        if self.recent.len() >= 2 * MERGE_AT {
            self.clear_mirror();
        }
        if let Some(filter) = &mut self.filter {
            filter.note_merges(merge::merged_to(file)?);
        }
        let mut select = file
            .prepare_cached("SELECT prefix, seq FROM recent_names WHERE seq > ?1 ORDER BY seq")?;
        for row in select.query_map([self.last_seen], |row| row.try_into())? {
            let (prefix, row) = row?;
            self.note(prefix, row);
        }
        Ok(())
    }

    /// As [`Names::catch_up`], for the writer. It also starts the filter, and merges, when they are due.
    pub fn prepare_to_write(&mut self, file: &Connection) -> Result<()> {
        self.catch_up(file)?;
        if self.filter.is_none() && self.last_seen >= MERGE_AT as i64 {
            self.filter = Some(Filter::new());
        }
        if self.recent.len() >= MERGE_AT {
            self.merge(file)?;
        }
        Ok(())
    }

    fn merge(&mut self, file: &Connection) -> Result<()> {
        // Another process may have merged or deleted most of them.
        let left: u32 =
            file.query_row("SELECT count(*) FROM recent_names", [], |row| row.get(0))?;
        if left as usize >= MERGE_AT / 2 {
            merge::merge(file, self.last_seen - LEFT_BY_MERGE)?;
        }
        if let Some(filter) = &mut self.filter {
            filter.renew_some();
        }
        self.clear_mirror();
        self.catch_up(file)
    }

    /// The `seq` and the id of each call that is bound to `name`, oldest first.
    pub fn holders(&mut self, file: &Connection, name: &Digest) -> Result<Vec<(i64, String)>> {
        let mut holders = Vec::new();
        if !self.may_have_entry(file, prefix(name))? {
            return Ok(holders);
        }
        for call in self.candidates(file, prefix(name))? {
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
        let was_bound = delete.execute(params![call, name.0])? > 0;
        // Entries do not tell apart two names of a call that have the same prefix.
        if was_bound && !is_bound(file, &prefix(name), call)? {
            self.remove_entry(file, prefix(name), call)?;
        }
        Ok(())
    }

    /// For a call that is about to be deleted.
    pub fn unbind_all(&mut self, file: &Connection, call: i64) -> Result<()> {
        let mut select =
            file.prepare_cached("SELECT substr(name, 1, 8) FROM names WHERE call = ?1")?;
        let prefixes = select.query_map([call], |row| row.get(0))?;
        let prefixes: BTreeSet<Prefix> = prefixes.collect::<rusqlite::Result<_>>()?;
        file.prepare_cached("DELETE FROM names WHERE call = ?1")?
            .execute([call])?;
        for prefix in prefixes {
            self.remove_entry(file, prefix, call)?;
        }
        Ok(())
    }

    fn may_have_entry(&mut self, file: &Connection, prefix: Prefix) -> Result<bool> {
        let Some(filter) = &mut self.filter else {
            return Ok(true);
        };
        if filter.may_have(prefix).is_none() {
            filter.keep(prefix, read_part(file, &self.recent, prefix)?);
        }
        Ok(filter.may_have(prefix) != Some(false))
    }

    /// The calls that have an entry with this prefix, in any of the three.
    fn candidates(&mut self, file: &Connection, prefix: Prefix) -> Result<BTreeSet<i64>> {
        let mut select = file.prepare_cached("SELECT call FROM staged_names WHERE prefix = ?1")?;
        let staged = select.query_map([prefix], |row| row.get(0))?;
        let mut candidates: BTreeSet<i64> = staged.collect::<rusqlite::Result<_>>()?;
        candidates.extend(index::find(file, prefix)?);
        for (_, call) in self.recent_rows(file, prefix)? {
            candidates.insert(call);
        }
        Ok(candidates)
    }

    /// Removes it at once, unless it has been merged. Then a later merge does.
    fn remove_entry(&mut self, file: &Connection, prefix: Prefix, call: i64) -> Result<()> {
        let mut removed = 0;
        for (row, bound) in self.recent_rows(file, prefix)? {
            if bound == call {
                let mut delete = file.prepare_cached(
                    "DELETE FROM recent_names WHERE seq = ?1 AND NOT may_be_stale",
                )?;
                removed += delete.execute([row])?;
            }
        }
        if removed > 0 {
            return Ok(());
        }
        let mut insert = file.prepare_cached(
            "INSERT INTO recent_names (prefix, call, may_be_stale) VALUES (?1, ?2, TRUE)",
        )?;
        let row = insert.insert(params![prefix, call])?;
        self.note(prefix, row);
        Ok(())
    }

    fn note(&mut self, prefix: Prefix, row: i64) {
        self.recent.insert((prefix, row));
        self.last_seen = row;
        if let Some(filter) = &mut self.filter {
            filter.note(prefix, row);
        }
    }

    fn clear_mirror(&mut self) {
        self.recent.clear();
        self.last_seen = 0;
    }

    /// Each row with its call. Rows that have been merged or deleted are forgotten.
    fn recent_rows(&mut self, file: &Connection, prefix: Prefix) -> Result<Vec<(i64, i64)>> {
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

/// The part of the filter that `prefix` falls in.
fn read_part(file: &Connection, recent: &BTreeSet<(Prefix, i64)>, prefix: Prefix) -> Result<Part> {
    let neighbours = filter::neighbours(prefix);
    let lowest = *neighbours.start();
    let highest = *neighbours.end();
    let mut part = Part::empty();
    for (prefix, _) in recent.range((lowest, 0)..=(highest, i64::MAX)) {
        part.add(*prefix);
    }
    let mut select =
        file.prepare_cached("SELECT prefix FROM staged_names WHERE prefix BETWEEN ?1 AND ?2")?;
    for prefix in select.query_map([lowest, highest], |row| row.get(0))? {
        part.add(prefix?);
    }
    index::for_each_prefix(file, &neighbours, |prefix| part.add(prefix))?;
    Ok(part)
}
