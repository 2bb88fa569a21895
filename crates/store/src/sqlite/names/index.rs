//! The index of all older names. It grows with the ledger, so it is packed small.
//!
//! A name's first two bytes are its bucket, and the next two its fingerprint. A bucket has one row with
//! its fingerprints in order, and one with their calls in the same order. They are in two tables, since
//! a new name nearly always needs only the fingerprints, which are small enough to stay cached.
//!
//! A call is its `seq`, big-endian, in as many bytes as the bucket's highest needs.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use rusqlite::{Connection, OptionalExtension, params};

use super::prefix::Prefix;
use crate::sqlite::error::Result;

/// All that the index has of a name: its bucket and its fingerprint.
pub(super) const INDEXED_BYTES: usize = 4;

type Fingerprint = [u8; 2];

/// The entries of one bucket, read in order to be changed.
pub(super) struct Bucket {
    number: u16,
    entries: BTreeSet<(Fingerprint, i64)>,
}

/// The calls that have an entry which this prefix could have made.
pub(super) fn find(file: &Connection, prefix: Prefix) -> Result<Vec<i64>> {
    let wanted = fingerprint(prefix);
    let mut select = file.prepare_cached(SELECT_FINGERPRINTS)?;
    let is_there = select.query_row([bucket_of(prefix)], |row| {
        let (fingerprints, _) = row.get_ref(0)?.as_blob()?.as_chunks();
        Ok(fingerprints.binary_search(&wanted).is_ok())
    });
    if is_there.optional()? != Some(true) {
        return Ok(Vec::new());
    }
    let entries = read_entries(file, bucket_of(prefix))?;
    let matching = entries.iter().filter(|(found, _)| *found == wanted);
    Ok(matching.map(|(_, call)| *call).collect())
}

/// Visits each entry in the buckets of these prefixes. It gets the [`INDEXED_BYTES`], and then zeros.
pub(super) fn for_each_prefix(
    file: &Connection,
    prefixes: &RangeInclusive<Prefix>,
    mut visit: impl FnMut(Prefix),
) -> Result<()> {
    let mut select = file.prepare_cached(
        "SELECT bucket, packed FROM index_fingerprints WHERE bucket BETWEEN ?1 AND ?2",
    )?;
    let mut rows = select.query([bucket_of(*prefixes.start()), bucket_of(*prefixes.end())])?;
    while let Some(row) = rows.next()? {
        let [a, b] = row.get::<_, u16>(0)?.to_be_bytes();
        let packed: Vec<u8> = row.get(1)?;
        let (fingerprints, _) = packed.as_chunks();
        for &[c, d] in fingerprints {
            visit([a, b, c, d, 0, 0, 0, 0]);
        }
    }
    Ok(())
}

impl Bucket {
    pub fn read(file: &Connection, number: u16) -> Result<Bucket> {
        let entries = BTreeSet::from_iter(read_entries(file, number)?);
        Ok(Bucket { number, entries })
    }

    pub fn insert(&mut self, prefix: Prefix, call: i64) {
        self.entries.insert((fingerprint(prefix), call));
    }

    pub fn remove(&mut self, prefix: Prefix, call: i64) {
        self.entries.remove(&(fingerprint(prefix), call));
    }

    pub fn write(self, file: &Connection) -> Result<()> {
        let (fingerprints, calls): (Vec<_>, Vec<_>) = self.entries.into_iter().unzip();
        file.prepare_cached("INSERT OR REPLACE INTO index_fingerprints VALUES (?1, ?2)")?
            .execute(params![self.number, fingerprints.as_flattened()])?;
        file.prepare_cached("INSERT OR REPLACE INTO index_calls VALUES (?1, ?2)")?
            .execute(params![self.number, pack(&calls)])?;
        Ok(())
    }
}

const SELECT_FINGERPRINTS: &str = "SELECT packed FROM index_fingerprints WHERE bucket = ?1";
const SELECT_CALLS: &str = "SELECT packed FROM index_calls WHERE bucket = ?1";

fn read_entries(file: &Connection, bucket: u16) -> Result<Vec<(Fingerprint, i64)>> {
    let read = |query| -> Result<Vec<u8>> {
        let mut select = file.prepare_cached(query)?;
        let packed = select.query_row([bucket], |row| row.get(0)).optional()?;
        Ok(packed.unwrap_or_default())
    };
    let fingerprints = read(SELECT_FINGERPRINTS)?;
    let calls = read(SELECT_CALLS)?;
    let (fingerprints, _) = fingerprints.as_chunks();
    match unpack(&calls, fingerprints.len()) {
        Some(calls) => Ok(fingerprints.iter().copied().zip(calls).collect()),
        None => entries_from_names(file, bucket),
    }
}

/// For a bucket whose two rows disagree. It reads every name, and the bucket's next merge keeps the result.
fn entries_from_names(file: &Connection, bucket: u16) -> Result<Vec<(Fingerprint, i64)>> {
    tracing::warn!("a part of the ledger's index of keys is damaged, and is read from its calls");
    let mut select =
        file.prepare("SELECT substr(name, 3, 2), call FROM names WHERE substr(name, 1, 2) = ?1")?;
    let entries = select.query_map([bucket.to_be_bytes()], |row| row.try_into())?;
    Ok(entries.collect::<rusqlite::Result<_>>()?)
}

pub(super) fn bucket_of([high, low, ..]: Prefix) -> u16 {
    u16::from_be_bytes([high, low])
}

fn fingerprint([_, _, high, low, ..]: Prefix) -> Fingerprint {
    [high, low]
}

fn pack(calls: &[i64]) -> Vec<u8> {
    let unused_bits = calls.iter().map(|call| call.leading_zeros()).min();
    let unused_bytes = (unused_bits.unwrap_or(0) as usize / 8).min(7);
    let mut packed = Vec::new();
    for call in calls {
        packed.extend(&call.to_be_bytes()[unused_bytes..]);
    }
    packed
}

/// `None` if `packed` cannot be that many calls.
fn unpack(packed: &[u8], count: usize) -> Option<Vec<i64>> {
    let width = packed.len().checked_div(count).unwrap_or(1);
    if !(1..=8).contains(&width) || packed.len() != width * count {
        return None;
    }
    let number = |bytes: &[u8]| {
        bytes
            .iter()
            .fold(0, |high, &byte| high << 8 | i64::from(byte))
    };
    Some(packed.chunks(width).map(number).collect())
}

#[cfg(test)]
mod tests {
    use super::{pack, unpack};

    #[test]
    fn calls_of_any_size_come_back() {
        for (calls, bytes) in [
            (vec![], 0),
            (vec![0], 1),
            (vec![255, 1], 2),
            (vec![1, 256, 2], 6),
            (vec![1 << 32, 7], 10),
            (vec![i64::MAX, 1], 16),
        ] {
            let packed = pack(&calls);
            assert_eq!(packed.len(), bytes);
            assert_eq!(unpack(&packed, calls.len()), Some(calls));
        }
    }
}
