//! The SQL for budgets.

use interlock_contract::{Amount, Digest};
use interlock_ledger::{Charge, Millis, StoreError};
use rusqlite::{Connection, OptionalExtension, params};

use super::error::Result;
use crate::sums::Slice;

pub(super) fn used(file: &Connection, account: &Digest, after: Millis) -> Result<Amount> {
    let mut select =
        file.prepare_cached("SELECT amount FROM sums WHERE account = ?1 AND dated > ?2")?;
    let mut used = Amount::ZERO;
    for text in select.query_map(params![account.0, after], |row| row.get::<_, String>(0))? {
        used = used.plus(decode(&text?)?);
    }
    Ok(used)
}

pub(super) fn charge(file: &Connection, charge: &Charge, now: Millis) -> Result<()> {
    let mut select = file.prepare_cached(
        "SELECT dated, expires_at, amount FROM sums WHERE account = ?1 AND slice = ?2",
    )?;
    let row: Option<(Millis, Millis, String)> = select
        .query_row(params![charge.account.0, charge.slice], |row| {
            row.try_into()
        })
        .optional()?;
    let kept = match row {
        Some((dated, expires_at, text)) => Some(Slice {
            dated,
            expires_at,
            amount: decode(&text)?,
        }),
        None => None,
    };
    if let Some(slice) = Slice::charged(kept, charge, now) {
        let mut put = file.prepare_cached("INSERT OR REPLACE INTO sums VALUES (?, ?, ?, ?, ?)")?;
        let amount = slice.amount.to_string();
        put.execute(params![
            charge.account.0,
            charge.slice,
            slice.dated,
            slice.expires_at,
            amount
        ])?;
    }
    Ok(())
}

/// A sum that started again from nothing would let a budget be passed.
fn decode(text: &str) -> std::result::Result<Amount, StoreError> {
    let damaged = |_| StoreError("a row of the table sums is damaged; restore or delete it".into());
    text.parse().map_err(damaged)
}
