//! The index for searches. Each block of consecutive calls has one row, with all their terms and the
//! span of their times. A search reads those rows, and then only the blocks that can have a match.
//!
//! An index entry for each value would cost every write a few pages. This costs it a few bytes.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use interlock_ledger::{Filter, Millis, Term};
use rusqlite::{Connection, params};

use super::error::Result;
use crate::record::direction;

/// Part of the file's format.
const CALLS_IN_BLOCK: i64 = 256;

pub(super) fn packed(terms: &[Term]) -> Vec<u8> {
    terms.iter().flat_map(|term| term.0).collect()
}

/// That `terms` has each of the filter's. A match across two of them is as rare as a shared hash.
pub(super) fn term_clauses(filter: &Filter) -> Vec<String> {
    let clause = |term: &Term| format!("instr(terms, x'{:08x}')", u32::from_be_bytes(term.0));
    filter.terms().iter().map(clause).collect()
}

/// The last call of a block completes it.
pub(super) fn note_call(file: &Connection, seq: i64) -> Result<()> {
    let block = seq / CALLS_IN_BLOCK;
    if seq == *seqs_of(block).end() {
        summarise(file, block)?;
    }
    Ok(())
}

pub(super) fn summarise_all(file: &Connection) -> Result<()> {
    let mut select = file.prepare("SELECT DISTINCT seq / ?1 FROM calls")?;
    for block in select.query_map([CALLS_IN_BLOCK], |row| row.get(0))? {
        summarise(file, block?)?;
    }
    Ok(())
}

/// `deleted` has the `seq`s of calls that may be gone.
pub(super) fn forget_empty(file: &Connection, deleted: &[i64]) -> Result<()> {
    let mut delete = file.prepare_cached(
        "DELETE FROM blocks WHERE block = ?1
         AND NOT EXISTS (SELECT 1 FROM calls WHERE seq BETWEEN ?2 AND ?3)",
    )?;
    for block in BTreeSet::from_iter(deleted.iter().map(|seq| seq / CALLS_IN_BLOCK)) {
        let seqs = seqs_of(block);
        delete.execute([block, *seqs.start(), *seqs.end()])?;
    }
    Ok(())
}

/// Gives `visit` the `seq`s of each block that can have a match, in the filter's order, until it
/// says that it has enough. The block that is being filled always can.
pub(super) fn search(
    file: &Connection,
    filter: &Filter,
    mut visit: impl FnMut(RangeInclusive<i64>) -> Result<bool>,
) -> Result<()> {
    let mut clauses = term_clauses(filter);
    clauses.push("latest >= :since AND earliest < :until".into());
    let mut select = file.prepare(&format!(
        "WITH bounds AS (SELECT
             (SELECT max(seq) FROM calls) / {CALLS_IN_BLOCK} AS open,
             coalesce((SELECT seq FROM calls WHERE id = :after) / {CALLS_IN_BLOCK}, 0) AS first,
             coalesce((SELECT seq FROM calls WHERE id = :before) / {CALLS_IN_BLOCK}, 1 << 62) AS last)
         SELECT block FROM blocks
         WHERE block >= (SELECT first FROM bounds) AND block <= (SELECT min(last, open - 1) FROM bounds) AND {}
         UNION ALL SELECT open FROM bounds WHERE open IS NOT NULL
         ORDER BY 1 {}",
        clauses.join(" AND "),
        direction(filter),
    ))?;
    let mut blocks = select.query(rusqlite::named_params! {
        ":after": filter.after,
        ":before": filter.before,
        ":since": filter.since.unwrap_or(Millis::MIN),
        ":until": filter.until.unwrap_or(Millis::MAX),
    })?;
    while let Some(row) = blocks.next()? {
        if visit(seqs_of(row.get(0)?))? {
            break;
        }
    }
    Ok(())
}

fn summarise(file: &Connection, block: i64) -> Result<()> {
    let mut select =
        file.prepare_cached("SELECT created_at, terms FROM calls WHERE seq BETWEEN ?1 AND ?2")?;
    let seqs = seqs_of(block);
    let mut calls = select.query([seqs.start(), seqs.end()])?;
    let mut earliest = Millis::MAX;
    let mut latest = Millis::MIN;
    let mut terms = Vec::new();
    while let Some(call) = calls.next()? {
        let created_at = call.get(0)?;
        earliest = earliest.min(created_at);
        latest = latest.max(created_at);
        let (own, _) = call.get_ref(1)?.as_blob().unwrap_or_default().as_chunks();
        terms.extend(own.iter().copied().map(Term));
    }
    terms.sort_unstable();
    terms.dedup();
    let mut put = file.prepare_cached("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?)")?;
    put.execute(params![block, earliest, latest, packed(&terms)])?;
    Ok(())
}

fn seqs_of(block: i64) -> RangeInclusive<i64> {
    block * CALLS_IN_BLOCK..=(block + 1) * CALLS_IN_BLOCK - 1
}
