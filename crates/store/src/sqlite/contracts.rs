//! The SQL for the contracts that calls ran under.

use interlock_ledger::KeptContract;
use rusqlite::{Connection, OptionalExtension};

use super::error::Result;
use crate::record::decode_contract;

pub(super) fn keep(file: &Connection, contracts: &[KeptContract]) -> Result<()> {
    let mut insert = file.prepare_cached("INSERT OR IGNORE INTO contracts VALUES (?, ?, ?)")?;
    for contract in contracts {
        insert.execute([&contract.digest, &contract.tool, contract.text.as_str()])?;
    }
    Ok(())
}

pub(super) fn find(file: &Connection, digest: &str) -> Result<Option<KeptContract>> {
    let mut select = file.prepare_cached("SELECT tool, text FROM contracts WHERE digest = ?1")?;
    let found: Option<(String, String)> = select
        .query_row([digest], |row| row.try_into())
        .optional()?;
    let decoded = found.map(|(tool, text)| decode_contract(digest, tool, &text));
    Ok(decoded.transpose()?)
}
