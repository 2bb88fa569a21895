//! Moving entries from `recent_names` to `staged_names`, and one slice of those on to the index.

use rusqlite::{Connection, Params, params};

use super::index::{Bucket, INDEXED_BYTES, bucket_of};
use super::prefix::{Prefix, is_bound};
use crate::sqlite::error::Result;

pub const SLICES: u8 = 32;
/// Names are sliced by their first byte, into runs of this many values.
const SLICE_WIDTH: u8 = 8;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    prefix: Prefix,
    call: i64,
    may_be_stale: bool,
}

/// Takes the rows of `recent_names` up to `last_row`.
pub(super) fn merge(file: &Connection, last_row: i64) -> Result<()> {
    stage_recent(file, last_row)?;
    let slice: u8 = file.query_row("SELECT next_slice FROM merges", [], |row| row.get(0))?;
    file.execute(
        "UPDATE merges SET merged_to = max(merged_to, ?1), next_slice = (next_slice + 1) % ?2",
        params![last_row, SLICES],
    )?;
    let staged = "staged_names WHERE prefix BETWEEN ?1 AND ?2";
    add_to_index(file, &sorted_entries(file, staged, bounds_of(slice))?)?;
    file.execute(&format!("DELETE FROM {staged}"), bounds_of(slice))?;
    Ok(())
}

/// The last row of `recent_names` that any process has merged.
pub(super) fn merged_to(file: &Connection) -> Result<i64> {
    let mut select = file.prepare_cached("SELECT merged_to FROM merges")?;
    Ok(select.query_row([], |row| row.get(0))?)
}

/// Fills a slice of the index from the table that earlier formats had for it.
pub fn pack_slice(file: &Connection, slice: u8) -> Result<()> {
    let indexed =
        "(SELECT *, FALSE AS may_be_stale FROM name_index) WHERE prefix BETWEEN ?1 AND ?2";
    add_to_index(file, &sorted_entries(file, indexed, bounds_of(slice))?)
}

/// In order and one by one. For one statement of many rows, SQLite would keep a copy in memory of each
/// page that it changes.
fn stage_recent(file: &Connection, last_row: i64) -> Result<()> {
    // Of an entry that comes twice, one may be the mark of its name's removal.
    let mut insert = file.prepare(
        "INSERT INTO staged_names VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET may_be_stale = TRUE",
    )?;
    let recent = "recent_names WHERE seq <= ?1";
    for entry in sorted_entries(file, recent, [last_row])? {
        insert.execute(params![entry.prefix, entry.call, entry.may_be_stale])?;
    }
    file.execute(&format!("DELETE FROM {recent}"), [last_row])?;
    Ok(())
}

fn add_to_index(file: &Connection, sorted: &[Entry]) -> Result<()> {
    for entries in sorted.chunk_by(|a, b| bucket_of(a.prefix) == bucket_of(b.prefix)) {
        let mut bucket = Bucket::read(file, bucket_of(entries[0].prefix))?;
        for entry in entries {
            if is_stale(file, entry)? {
                bucket.remove(entry.prefix, entry.call);
            } else {
                bucket.insert(entry.prefix, entry.call);
            }
        }
        bucket.write(file)?;
    }
    Ok(())
}

/// A marked entry stays if the call still needs it: for the same name, bound again, or for one that begins alike.
fn is_stale(file: &Connection, entry: &Entry) -> Result<bool> {
    Ok(entry.may_be_stale && !is_bound(file, &entry.prefix[..INDEXED_BYTES], entry.call)?)
}

/// `source` is what follows `FROM`.
fn sorted_entries(file: &Connection, source: &str, bounds: impl Params) -> Result<Vec<Entry>> {
    let mut select = file.prepare(&format!("SELECT prefix, call, may_be_stale FROM {source}"))?;
    let entries = select.query_map(bounds, |row| {
        Ok(Entry {
            prefix: row.get(0)?,
            call: row.get(1)?,
            may_be_stale: row.get(2)?,
        })
    })?;
    let mut entries: Vec<Entry> = entries.collect::<rusqlite::Result<_>>()?;
    entries.sort_unstable();
    Ok(entries)
}

/// Its lowest prefix and its highest.
fn bounds_of(slice: u8) -> [Prefix; 2] {
    let first_byte = slice % SLICES * SLICE_WIDTH;
    let mut lowest: Prefix = [u8::MIN; 8];
    let mut highest: Prefix = [u8::MAX; 8];
    lowest[0] = first_byte;
    highest[0] = first_byte + (SLICE_WIDTH - 1);
    [lowest, highest]
}
