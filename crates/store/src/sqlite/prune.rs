//! Deleting old records. A reader searches for them, so that writes do not wait for the search.

use interlock_ledger::Millis;
use rusqlite::{Connection, params};

use super::blocks;
use super::error::Result;
use super::names::Names;
use crate::record::row_limit;
use crate::retention::first_id_after;

const CALL_IS_OLD: &str = "updated_at <= ?1 AND kept_until <= ?2";
const RUN_IS_OLD: &str =
    "updated_at <= ?1 AND NOT EXISTS (SELECT 1 FROM members WHERE run = runs.seq)";

/// Each list has `seq`s.
pub(super) struct OldRecords {
    cutoff: Millis,
    calls: Vec<i64>,
    runs: Vec<i64>,
}

pub(super) fn search(
    file: &Connection,
    cutoff: Millis,
    now: Millis,
    limit: usize,
) -> Result<OldRecords> {
    let limit = row_limit(limit);
    let mut calls = file.prepare_cached(&format!(
        "SELECT seq FROM calls WHERE {CALL_IS_OLD} AND id < ?3 LIMIT ?4"
    ))?;
    let calls = calls.query_map(params![cutoff, now, first_id_after(cutoff), limit], |row| {
        row.get(0)
    })?;
    let calls: Vec<i64> = calls.collect::<rusqlite::Result<_>>()?;

    // This may read every run, so it waits until the calls leave room in a batch.
    let room = limit - row_limit(calls.len());
    let mut runs =
        file.prepare_cached(&format!("SELECT seq FROM runs WHERE {RUN_IS_OLD} LIMIT ?2"))?;
    let runs = runs.query_map([cutoff, room], |row| row.get(0))?;
    Ok(OldRecords {
        cutoff,
        calls,
        runs: runs.collect::<rusqlite::Result<_>>()?,
    })
}

impl OldRecords {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.runs.is_empty()
    }

    /// Checks each record again, since a repeat may have joined it after the search.
    pub fn delete(&self, file: &Connection, names: &mut Names, now: Millis) -> Result<usize> {
        file.prepare_cached("DELETE FROM meters WHERE expires_at <= ?1")?
            .execute([now])?;
        file.prepare_cached("DELETE FROM sums WHERE expires_at <= ?1")?
            .execute([now])?;
        let mut deleted = 0;
        let mut still_old = file.prepare_cached(&format!(
            "SELECT 1 FROM calls WHERE {CALL_IS_OLD} AND seq = ?3"
        ))?;
        let mut delete = file.prepare_cached("DELETE FROM calls WHERE seq = ?1")?;
        for &seq in &self.calls {
            if still_old.exists([self.cutoff, now, seq])? {
                names.unbind_all(file, seq)?;
                deleted += delete.execute([seq])?;
            }
        }
        blocks::forget_empty(file, &self.calls)?;
        let mut delete =
            file.prepare_cached(&format!("DELETE FROM runs WHERE {RUN_IS_OLD} AND seq = ?2"))?;
        for seq in &self.runs {
            deleted += delete.execute([self.cutoff, *seq])?;
        }
        Ok(deleted)
    }
}
