//! A commit in SQL: first all of its checks, and then its writes.

use interlock_contract::{Amount, Digest};
use interlock_ledger::{
    Commit, CommitError, Committed, Member, Meter, Millis, Record, Run, RunKey, Write,
};
use rusqlite::{Connection, OptionalExtension, params};

use super::blocks;
use super::error::{Error, Result};
use super::names::Names;
use super::{feed, runs, sums};
use crate::check::{Lookups, check};
use crate::record::{CallRow, CommitRows, RunRow};

/// An output of more bytes goes in `outputs`.
const LONGEST_OUTPUT_IN_ROW: usize = 8192;

/// Remembers the `seq` of each call that the commit names.
struct Committing<'a> {
    file: &'a Connection,
    names: &'a mut Names,
    seqs: Vec<(String, i64)>,
}

pub(super) fn commit(
    file: &Connection,
    names: &mut Names,
    commit: &Commit,
    rows: CommitRows,
    now: Millis,
) -> Result<std::result::Result<Committed, CommitError>> {
    let mut committing = Committing {
        file,
        names,
        seqs: Vec::new(),
    };
    let checked = match check(&mut committing, commit, now)? {
        Ok(checked) => checked,
        Err(refusal) => return Ok(Err(refusal)),
    };
    for (name, meter) in &checked.meters {
        runs::put_meter(file, name, meter)?;
    }
    for charge in &commit.charges {
        sums::charge(file, charge, now)?;
    }
    committing.write(commit, rows, now)?;
    Ok(Ok(Committed {
        now,
        run_revision: checked.run_revision,
    }))
}

pub(super) fn append(
    file: &Connection,
    record: &Record,
    row: CallRow,
    run_row: &RunRow,
    now: Millis,
) -> Result<()> {
    if let Some(seq) = insert_call(file, &record.write, row)?
        && let Some(change) = &record.run
    {
        runs::change(file, change, run_row, Some(seq), now)?;
    }
    Ok(())
}

pub(super) fn set_aside(file: &Connection, id: &str, version: i64, again_at: Millis) -> Result<()> {
    let mut update = file.prepare_cached(
        "UPDATE calls
         SET is_damaged = 1, status = 'unknown', kept_until = ?3, due_at = ?4, work = NULL
         WHERE id = ?1 AND version = ?2",
    )?;
    update.execute(params![id, version, Millis::MAX, again_at])?;
    Ok(())
}

impl Committing<'_> {
    fn write(&mut self, commit: &Commit, rows: CommitRows, now: Millis) -> Result<()> {
        for (write, row) in commit.writes.iter().zip(rows.calls) {
            if let Some(seq) = self.seq(&write.call.id) {
                update_call(self.file, seq, write, row)?;
            } else if let Some(seq) = insert_call(self.file, write, row)? {
                self.seqs.push((write.call.id.clone(), seq));
            }
        }
        for (join, events) in commit.joins.iter().zip(rows.joins) {
            if let Some(seq) = self.find(&join.call)? {
                note_join(self.file, seq, join.event.at)?;
                add_events(self.file, seq, true, None, &events)?;
            }
        }
        for (name, id) in &commit.unbind {
            if let Some(seq) = self.find(id)? {
                self.names.unbind(self.file, name, seq)?;
            }
        }
        for (name, id) in &commit.bind {
            if let Some(seq) = self.find(id)? {
                self.names.bind(self.file, name, seq)?;
            }
        }
        if let Some(change) = &commit.run {
            let member = match &change.member {
                Some(member) => self.find(&member.id)?,
                None => None,
            };
            runs::change(self.file, change, &rows.run, member, now)?;
        }
        Ok(())
    }

    fn seq(&self, id: &str) -> Option<i64> {
        let (_, seq) = self.seqs.iter().find(|(known, _)| known == id)?;
        Some(*seq)
    }

    fn find(&mut self, id: &str) -> Result<Option<i64>> {
        if self.seq(id).is_none() {
            self.version(id)?;
        }
        Ok(self.seq(id))
    }
}

impl Lookups for Committing<'_> {
    type Error = Error;

    fn version(&mut self, id: &str) -> Result<i64> {
        let mut select = self
            .file
            .prepare_cached("SELECT seq, version FROM calls WHERE id = ?1")?;
        let found = select.query_row([id], |row| row.try_into()).optional()?;
        let Some((seq, version)) = found else {
            return Ok(0);
        };
        self.seqs.push((id.into(), seq));
        Ok(version)
    }

    fn holders(&mut self, name: &Digest) -> Result<Vec<String>> {
        let holders = self.names.holders(self.file, name)?;
        Ok(holders.into_iter().map(|(_, id)| id).collect())
    }

    fn run(&mut self, key: &RunKey) -> Result<Option<Run>> {
        Ok(runs::newest(self.file, key)?.map(|stored| stored.run))
    }

    fn members_since(&mut self, run: &Run, revision: i64) -> Result<Vec<Member>> {
        if run.revision == revision {
            return Ok(Vec::new());
        }
        runs::members_since(self.file, run, revision)
    }

    fn meter(&mut self, name: &Digest) -> Result<Meter> {
        runs::meter(self.file, name)
    }

    fn used(&mut self, account: &Digest, after: Millis) -> Result<Amount> {
        sums::used(self.file, account, after)
    }
}

/// Gives its `seq`, unless a call with its id is there.
fn insert_call(file: &Connection, write: &Write, mut row: CallRow) -> Result<Option<i64>> {
    let large_output = take_large_output(&mut row);
    let call = &write.call;
    let first = &call.first_intent;
    let index = row.index.unwrap_or_default();
    let mut insert = file.prepare_cached(
        "INSERT OR IGNORE INTO calls (id, version, tenant, subject, tool, run, is_write, status,
             updated_at, kept_until, due_at, work, work_at, record, story, intent, output, created_at, terms)
         VALUES (?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    let inserted = insert.execute(params![
        call.id,
        first.tenant,
        first.subject,
        first.tool,
        first.run,
        call.is_write(),
        row.status,
        call.updated_at,
        row.kept_until,
        row.due_at,
        row.work,
        row.work_at,
        row.record,
        row.events,
        row.intent,
        row.output,
        index.created_at,
        blocks::packed(&index.terms),
    ])?;
    if inserted == 0 {
        return Ok(None);
    }
    let seq = file.last_insert_rowid();
    blocks::note_call(file, seq)?;
    feed::add(file, seq, &row.feed)?;
    if let Some(text) = large_output {
        put_large_output(file, seq, text)?;
    }
    Ok(Some(seq))
}

fn update_call(file: &Connection, seq: i64, write: &Write, mut row: CallRow) -> Result<()> {
    let large_output = take_large_output(&mut row);
    let call = &write.call;
    let mut update = file.prepare_cached(
        "UPDATE calls
         SET version = ?, is_write = ?, status = ?, updated_at = max(updated_at, ?), kept_until = ?,
             due_at = ?, work = ?, work_at = ?, is_damaged = 0, record = ?, output = iif(?, ?, output)
         WHERE seq = ?",
    )?;
    update.execute(params![
        call.version,
        call.is_write(),
        row.status,
        call.updated_at,
        row.kept_until,
        row.due_at,
        row.work,
        row.work_at,
        row.record,
        write.has_new_output,
        row.output,
        seq,
    ])?;
    if let Some(text) = large_output {
        put_large_output(file, seq, text)?;
    } else if write.has_new_output {
        file.prepare_cached("DELETE FROM outputs WHERE call = ?1")?
            .execute([seq])?;
    }
    if let Some(events) = &row.events {
        add_events(file, seq, false, row.repeated_in.as_deref(), events)?;
    }
    feed::add(file, seq, &row.feed)?;
    if write.is_news_to_runs {
        runs::note_change(file, seq, call.version)?;
    }
    Ok(())
}

fn take_large_output(row: &mut CallRow) -> Option<String> {
    row.output
        .take_if(|text| text.len() > LONGEST_OUTPUT_IN_ROW)
}

fn put_large_output(file: &Connection, seq: i64, text: String) -> Result<()> {
    let mut insert = file.prepare_cached("INSERT OR REPLACE INTO outputs VALUES (?1, ?2)")?;
    insert.raw_bind_parameter(1, seq)?;
    insert.raw_bind_parameter(2, &text)?;
    // SQLite has its own copy, and is about to make another.
    drop(text);
    insert.raw_execute()?;
    Ok(())
}

fn note_join(file: &Connection, seq: i64, at: Millis) -> Result<()> {
    let mut update = file.prepare_cached(
        "UPDATE calls SET joined_at = max(joined_at, ?2), updated_at = max(updated_at, ?2)
         WHERE seq = ?1",
    )?;
    update.execute([seq, at])?;
    Ok(())
}

fn add_events(
    file: &Connection,
    seq: i64,
    is_join: bool,
    repeated_in: Option<&str>,
    events: &str,
) -> Result<()> {
    let mut insert = file.prepare_cached(
        "INSERT INTO events
         VALUES (?1, coalesce((SELECT max(place) FROM events WHERE call = ?1), 0) + 1, ?2, ?3, ?4)",
    )?;
    insert.execute(params![seq, is_join, repeated_in, events])?;
    Ok(())
}
