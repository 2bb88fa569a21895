//! Brings a file up to the present format, in one transaction.

use rusqlite::{Connection, Transaction, TransactionBehavior, named_params, params};

use super::blocks;
use super::error::Result;
use super::names::{Names, SLICES, pack_slice};
use super::runs::put_meter;
use crate::first_format::{migrate_call, migrate_run};
use crate::progress::MigrationProgress;
use crate::record::IndexRow;

/// "ILCK", which marks a file as ours.
pub(super) const APPLICATION_ID: i32 = 0x494C_434B;

/// A file's `user_version` is the number of these that it has had. One that is released never changes.
const MIGRATIONS: [fn(&Transaction) -> Result<()>; 9] = [
    |file| Ok(file.execute_batch(include_str!("migrations/0001_calls.sql"))?),
    |file| Ok(file.execute_batch(include_str!("migrations/0002_runs.sql"))?),
    |file| Ok(file.execute_batch(include_str!("migrations/0003_names.sql"))?),
    split_records,
    |file| Ok(file.execute_batch(include_str!("migrations/0005_sums.sql"))?),
    |file| Ok(file.execute_batch(include_str!("migrations/0006_feed.sql"))?),
    index_calls,
    |file| Ok(file.execute_batch(include_str!("migrations/0008_staged_names.sql"))?),
    pack_names,
];

/// The format that this build writes.
pub(super) const VERSION: u32 = MIGRATIONS.len() as u32;

pub(super) fn version(connection: &Connection) -> rusqlite::Result<u32> {
    let mut select = connection.prepare_cached("PRAGMA user_version")?;
    select.query_row([], |row| row.get(0))
}

pub(super) fn migrate(connection: &mut Connection) -> Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read under the lock: another process may have got there first.
    let had = version(&transaction)?;
    for (migration, number) in MIGRATIONS.iter().zip(1_u32..).skip(had as usize) {
        migration(&transaction)?;
        transaction.pragma_update(None, "user_version", number)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    Ok(transaction.commit()?)
}

/// Splits each record of the first format into an intent, a state and events.
fn split_records(file: &Transaction) -> Result<()> {
    file.execute_batch(include_str!("migrations/0004_events.sql"))?;
    copy_runs(file)?;
    copy_calls(file)?;
    Ok(file.execute_batch(
        "DELETE FROM names WHERE name IN (SELECT name FROM runs);
         DROP TABLE old_calls;
         DROP TABLE old_runs;
         DELETE FROM recent_names;
         DELETE FROM name_index;
         INSERT OR IGNORE INTO name_index SELECT substr(name, 1, 8), call FROM names ORDER BY 1, 2",
    )?)
}

fn index_calls(file: &Transaction) -> Result<()> {
    file.execute_batch(include_str!("migrations/0007_search.sql"))?;
    let total = file.query_row("SELECT count(*) FROM calls", [], |row| row.get(0))?;
    let mut progress = MigrationProgress::start(total);
    let mut update = file.prepare("UPDATE calls SET created_at = ?2, terms = ?3 WHERE seq = ?1")?;
    let mut select = file.prepare("SELECT seq, CAST(intent AS BLOB) FROM calls ORDER BY seq")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let seq: i64 = row.get(0)?;
        let index = IndexRow::of_stored(&String::from_utf8_lossy(&row.get::<_, Vec<u8>>(1)?));
        update.execute(params![seq, index.created_at, blocks::packed(&index.terms)])?;
        progress.advance(1);
    }
    blocks::summarise_all(file)
}

fn pack_names(file: &Transaction) -> Result<()> {
    file.execute_batch(include_str!("migrations/0009_packed_index.sql"))?;
    let total = file.query_row("SELECT count(*) FROM calls", [], |row| row.get(0))?;
    let mut progress = MigrationProgress::start(total);
    for slice in 0..SLICES {
        pack_slice(file, slice)?;
        progress.advance(total as usize / usize::from(SLICES));
    }
    Ok(file.execute_batch("DROP TABLE name_index")?)
}

fn copy_runs(file: &Transaction) -> Result<()> {
    let mut insert = file.prepare(
        "INSERT INTO runs
         SELECT seq, tenant, id, subject, name, ?2, 1, ?3, ?4, updated_at, ?5
         FROM old_runs WHERE seq = ?1",
    )?;
    let mut tell = file.prepare("INSERT INTO run_events (run, record) VALUES (?1, ?2)")?;
    let mut select = file.prepare("SELECT seq, CAST(record AS BLOB) FROM old_runs")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let seq: i64 = row.get(0)?;
        let run = migrate_run(&String::from_utf8_lossy(&row.get::<_, Vec<u8>>(1)?))?;
        insert.execute(params![
            seq,
            run.version,
            run.calls_made,
            run.last_admitted_at,
            run.record
        ])?;
        if let Some(events) = run.events {
            tell.execute(params![seq, events])?;
        }
        for (name, meter) in &run.meters {
            put_meter(file, name, meter)?;
        }
    }
    Ok(())
}

fn copy_calls(file: &Transaction) -> Result<()> {
    let total = file.query_row("SELECT count(*) FROM old_calls", [], |row| row.get(0))?;
    let mut progress = MigrationProgress::start(total);
    let mut names = Names::default();
    let mut insert = file.prepare(
        "INSERT INTO calls
         SELECT seq, id, 1, tenant, subject, tool, run, is_write, :status, updated_at, :joined_at,
                :kept_until, :due_at, :work, :work_at, :is_damaged, :record, :story, :intent, output
         FROM old_calls WHERE seq = :seq",
    )?;
    // A run's calls were bound to its name.
    let mut enter_runs = file.prepare(
        "INSERT INTO members
         SELECT call, runs.seq, 1, 1, ?2, (SELECT tool FROM calls WHERE seq = ?1)
         FROM names JOIN runs USING (name) WHERE call = ?1",
    )?;
    let mut select =
        file.prepare("SELECT seq, CAST(record AS BLOB) FROM old_calls ORDER BY seq")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let seq: i64 = row.get(0)?;
        let call = migrate_call(&String::from_utf8_lossy(&row.get::<_, Vec<u8>>(1)?))?;
        insert.execute(named_params! {
            ":seq": seq,
            ":status": call.row.status,
            ":joined_at": call.joined_at,
            ":kept_until": call.row.kept_until,
            ":due_at": call.row.due_at,
            ":work": call.row.work,
            ":work_at": call.row.work_at,
            ":is_damaged": call.is_damaged,
            ":record": call.row.record,
            ":story": call.row.events,
            ":intent": call.row.intent,
        })?;
        enter_runs.execute(params![seq, call.orchestrates])?;
        for name in &call.caller_names {
            names.bind(file, name, seq)?;
        }
        progress.advance(1);
    }
    Ok(())
}
