//! What an entry knows of a name.

use interlock_contract::Digest;
use rusqlite::{Connection, params};

use crate::sqlite::error::Result;

/// A name's first bytes.
pub(super) type Prefix = [u8; 8];

/// Whether the call has a name that starts with these bytes.
pub(super) fn is_bound(file: &Connection, start: &[u8], call: i64) -> Result<bool> {
    let mut select = file.prepare_cached(
        "SELECT 1 FROM names WHERE call = ?1 AND substr(name, 1, length(?2)) = ?2",
    )?;
    Ok(select.exists(params![call, start])?)
}

pub(super) fn prefix(name: &Digest) -> Prefix {
    name.0.first_chunk().copied().unwrap_or_default()
}
