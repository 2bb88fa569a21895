//! The SQL for runs and meters.

use interlock_contract::Digest;
use interlock_ledger::{Event, LONGEST_STORY, Member, Meter, Millis, Run, RunChange, RunKey};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::error::Result;
use crate::record::{RunRow, decode_events, encode, row_limit};

/// A run's row. Its state is still text, in `record`.
pub(super) struct StoredRun {
    pub seq: i64,
    pub run: Run,
    pub record: String,
}

pub(super) fn newest(file: &Connection, key: &RunKey) -> Result<Option<StoredRun>> {
    let read = |row: &Row| {
        Ok(StoredRun {
            seq: row.get(0)?,
            run: Run {
                version: row.get(2)?,
                revision: row.get(3)?,
                calls_made: row.get(4)?,
                last_admitted_at: row.get(5)?,
                ..key.new_run(row.get(1)?, row.get(6)?)
            },
            record: row.get_ref(7)?.as_str().unwrap_or_default().into(),
        })
    };
    let found = if key.is_series {
        let mut select = file.prepare_cached(
            "SELECT seq, id, version, revision, calls_made, last_admitted_at, updated_at, record
             FROM runs WHERE tenant = ?1 AND subject = ?2 AND id >= ?3 AND id < ?4
             ORDER BY +seq DESC LIMIT 1",
        )?;
        let ids = key.ids();
        select.query_row([&key.tenant, &key.subject, &ids.start, &ids.end], read)
    } else {
        let mut select = file.prepare_cached(
            "SELECT seq, id, version, revision, calls_made, last_admitted_at, updated_at, record
             FROM runs WHERE name = ?1",
        )?;
        select.query_row([key.name_of(&key.id).0], read)
    };
    Ok(found.optional()?)
}

pub(super) fn members_since(file: &Connection, run: &Run, revision: i64) -> Result<Vec<Member>> {
    let mut select = file.prepare_cached(
        "SELECT calls.id, members.version, members.tool, orchestrates
         FROM members JOIN calls ON calls.seq = call
         WHERE members.run = (SELECT seq FROM runs WHERE name = ?1) AND revision > ?2",
    )?;
    let members = select.query_map(params![run.name().0, revision], |row| {
        Ok(Member {
            id: row.get(0)?,
            version: row.get(1)?,
            tool: row.get(2)?,
            orchestrates: row.get(3)?,
        })
    })?;
    Ok(members.collect::<rusqlite::Result<_>>()?)
}

/// `member_seq` is that of the change's member.
pub(super) fn change(
    file: &Connection,
    change: &RunChange,
    row: &RunRow,
    member_seq: Option<i64>,
    now: Millis,
) -> Result<()> {
    if change.is_empty() {
        return Ok(());
    }
    // Not one upsert: `RETURNING` makes a temporary table each time.
    let (run, revision) = find_or_make(file, change, now)?;
    if let Some(events) = &row.events {
        let mut insert =
            file.prepare_cached("INSERT INTO run_events (run, record) VALUES (?, ?)")?;
        insert.execute(params![run, events])?;
    }
    let mut new_members = 0;
    if let (Some(member), Some(call)) = (&change.member, member_seq) {
        let mut insert =
            file.prepare_cached("INSERT OR IGNORE INTO members VALUES (?, ?, ?, ?, ?, ?)")?;
        let values = params![
            call,
            run,
            revision + 1,
            member.version,
            member.orchestrates,
            member.tool
        ];
        new_members = insert.execute(values)?;
    }
    let mut update = file.prepare_cached(
        "UPDATE runs SET version = version + (?2 IS NOT NULL), record = coalesce(?2, record), revision = revision + ?3,
             calls_made = min(calls_made + ?4, 4294967295), last_admitted_at = iif(?5, ?6, last_admitted_at), updated_at = ?6
         WHERE seq = ?1",
    )?;
    update.execute(params![
        run,
        row.record,
        new_members > 0,
        change.counts_call,
        change.admits_call,
        now
    ])?;
    Ok(())
}

/// Gives the run's `seq` and its revision.
fn find_or_make(file: &Connection, change: &RunChange, now: Millis) -> Result<(i64, i64)> {
    let name = change.name().0;
    let mut select = file.prepare_cached("SELECT seq, revision FROM runs WHERE name = ?1")?;
    if let Some(found) = select.query_row([name], |row| row.try_into()).optional()? {
        return Ok(found);
    }
    let mut insert = file
        .prepare_cached("INSERT INTO runs VALUES (NULL, ?1, ?2, ?3, ?4, 0, 0, 0, ?5, ?5, '{}')")?;
    insert.execute(params![
        change.key.tenant,
        change.id,
        change.key.subject,
        name,
        now
    ])?;
    Ok((file.last_insert_rowid(), 0))
}

/// Gives each run of the call `call` a revision, and marks the call with it.
pub(super) fn note_change(file: &Connection, call: i64, version: i64) -> Result<()> {
    let mut select = file.prepare_cached("SELECT run FROM members WHERE call = ?1")?;
    let runs = select.query_map([call], |row| row.get(0))?;
    for run in runs.collect::<rusqlite::Result<Vec<i64>>>()? {
        add_revision(file, run)?;
        let mut mark = file.prepare_cached(
            "UPDATE members SET version = ?3, revision = (SELECT revision FROM runs WHERE seq = ?2)
             WHERE call = ?1 AND run = ?2",
        )?;
        mark.execute([call, run, version])?;
    }
    Ok(())
}

fn add_revision(file: &Connection, run: i64) -> Result<()> {
    let mut update =
        file.prepare_cached("UPDATE runs SET revision = revision + 1 WHERE seq = ?1")?;
    update.execute([run])?;
    Ok(())
}

pub(super) fn story(file: &Connection, name: &Digest) -> Result<Vec<Event>> {
    let mut select = file.prepare_cached(
        "SELECT record FROM (
             SELECT seq, record FROM run_events WHERE run = (SELECT seq FROM runs WHERE name = ?1)
             ORDER BY seq DESC LIMIT ?2)
         ORDER BY seq",
    )?;
    let mut rows = select.query(params![name.0, row_limit(LONGEST_STORY)])?;
    let mut story = Vec::new();
    while let Some(row) = rows.next()? {
        decode_events(row.get_ref(0)?.as_str().unwrap_or_default(), &mut story);
    }
    Ok(story)
}

pub(super) fn subjects(
    file: &Connection,
    tenant: &str,
    id: &str,
    limit: usize,
) -> Result<Vec<String>> {
    let mut select =
        file.prepare_cached("SELECT subject FROM runs WHERE tenant = ? AND id = ? LIMIT ?")?;
    let subjects = select.query_map(params![tenant, id, row_limit(limit)], |row| row.get(0))?;
    Ok(subjects.collect::<rusqlite::Result<_>>()?)
}

pub(super) fn meter(file: &Connection, name: &Digest) -> Result<Meter> {
    let mut select =
        file.prepare_cached("SELECT CAST(record AS BLOB) FROM meters WHERE name = ?1")?;
    let record: Option<Vec<u8>> = select.query_row([name.0], |row| row.get(0)).optional()?;
    let Some(record) = record else {
        return Ok(Meter::default());
    };
    Ok(serde_json::from_slice(&record).unwrap_or_else(|error| {
        tracing::warn!("the count of a rate limit is damaged, and starts again: {error}");
        Meter::default()
    }))
}

pub(super) fn put_meter(file: &Connection, name: &Digest, meter: &Meter) -> Result<()> {
    let mut upsert = file.prepare_cached(
        "INSERT INTO meters VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET expires_at = ?2, record = ?3",
    )?;
    upsert.execute(params![name.0, meter.expires_at, encode(meter)?])?;
    Ok(())
}
