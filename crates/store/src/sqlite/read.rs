//! The SQL that reads calls.

use std::collections::BTreeSet;

use interlock_ledger::{
    Call, Counts, Due, DueKind, Event, LONGEST_STORY, MemberQuery, Millis, Query, Snapshot, Status,
};
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::error::Result;
use super::names::Names;
use super::runs;
use crate::record::{StoredCall, decode_events, decode_run_state, encode, row_limit};

pub(super) fn load(
    file: &Connection,
    names: &mut Names,
    query: &Query,
    now: Millis,
) -> Result<Snapshot> {
    let mut snapshot = Snapshot::empty(now);
    let mut seqs = BTreeSet::<i64>::new();
    for id in &query.calls {
        let mut select = file.prepare_cached("SELECT seq FROM calls WHERE id = ?1")?;
        seqs.extend(
            select
                .query_row([id], |row| row.get::<_, i64>(0))
                .optional()?,
        );
    }
    if !query.names.is_empty() {
        names.catch_up(file)?;
    }
    for name in &query.names {
        for (seq, id) in names.holders(file, name)? {
            seqs.insert(seq);
            snapshot.bindings.push((*name, id));
        }
    }
    for seq in seqs {
        snapshot
            .calls
            .extend(select_calls(file, true, "WHERE seq = ?1", [seq])?);
    }

    if let Some(key) = &query.run
        && let Some(mut stored) = runs::newest(file, key)?
    {
        stored.run.state = decode_run_state(&stored.run.id, &stored.record)?;
        snapshot.run = Some(stored.run);
        if let Some(wanted) = &query.members {
            snapshot.members = members(file, stored.seq, wanted)?;
        }
    }
    Ok(snapshot)
}

fn members(file: &Connection, run: i64, wanted: &MemberQuery) -> Result<Vec<Call>> {
    let rest = "WHERE seq IN (
            SELECT call FROM members WHERE run = ?1 AND revision > ?2
            AND (orchestrates OR ?3 IS NULL OR tool IN (SELECT value FROM json_each(?3))))
        ORDER BY seq";
    let tools = wanted.tools.as_ref().map(encode).transpose()?;
    select_calls(
        file,
        wanted.with_outputs,
        rest,
        params![run, wanted.since, tools],
    )
}

/// `rest` is what follows `FROM calls`.
pub(super) fn select_calls(
    file: &Connection,
    with_output: bool,
    rest: &str,
    values: impl Params,
) -> Result<Vec<Call>> {
    let output = if with_output {
        "coalesce(output, (SELECT text FROM outputs WHERE call = seq))"
    } else {
        // The damage may be in the output.
        "iif(is_damaged, coalesce(output, (SELECT text FROM outputs WHERE call = seq)), NULL)"
    };
    let mut select = file.prepare_cached(&format!(
        "SELECT id, version, tenant, subject, tool, run, updated_at, joined_at, intent, record, {output}
         FROM calls {rest}"
    ))?;
    let calls = select.query_map(values, decode_call)?;
    Ok(calls.collect::<rusqlite::Result<_>>()?)
}

fn decode_call(row: &Row) -> rusqlite::Result<Call> {
    // Bytes that are not text count as text that cannot be decoded.
    let optional = |column: usize| -> rusqlite::Result<Option<&str>> {
        Ok(row.get_ref(column)?.as_str_or_null().unwrap_or(Some("")))
    };
    let text = |column| optional(column).map(Option::unwrap_or_default);
    let stored = StoredCall {
        id: text(0)?,
        version: row.get(1)?,
        tenant: text(2)?,
        subject: text(3)?,
        tool: text(4)?,
        run: optional(5)?,
        updated_at: row.get(6)?,
        joined_at: row.get(7)?,
        intent: text(8)?,
        record: text(9)?,
        output: optional(10)?,
    };
    Ok(stored.decode())
}

pub(super) fn story(file: &Connection, id: &str) -> Result<Vec<Event>> {
    let mut select = file.prepare_cached(
        "WITH wanted AS (SELECT seq, story FROM calls WHERE id = ?1)
         SELECT story, 0 FROM wanted WHERE story IS NOT NULL
         UNION ALL SELECT * FROM (SELECT record, place FROM events
             WHERE call = (SELECT seq FROM wanted) AND is_join ORDER BY place DESC LIMIT ?2)
         UNION ALL SELECT * FROM (SELECT record, place FROM events
             WHERE call = (SELECT seq FROM wanted) AND NOT is_join ORDER BY place DESC LIMIT ?2)
         ORDER BY 2",
    )?;
    let mut rows = select.query(params![id, row_limit(LONGEST_STORY)])?;
    let mut story = Vec::new();
    while let Some(row) = rows.next()? {
        decode_events(row.get_ref(0)?.as_str().unwrap_or_default(), &mut story);
    }
    Ok(story)
}

pub(super) fn versions(file: &Connection, ids: Vec<String>) -> Result<Vec<(String, i64)>> {
    let mut select = file.prepare_cached("SELECT version FROM calls WHERE id = ?1")?;
    let mut versions = Vec::new();
    for id in ids {
        if let Some(version) = select.query_row([&id], |row| row.get(0)).optional()? {
            versions.push((id, version));
        }
    }
    Ok(versions)
}

pub(super) fn due(
    file: &Connection,
    kinds: &[DueKind],
    now: Millis,
    limit: usize,
) -> Result<Vec<Due>> {
    let mut due = Vec::new();
    for &kind in kinds {
        let (since, source) = match kind {
            DueKind::Timeout => ("due_at", "calls_due WHERE".into()),
            DueKind::Work(work) => (
                "work_at",
                format!("calls_with_work WHERE work = '{}' AND", work.name()),
            ),
        };
        let mut select = file.prepare_cached(&format!(
            "SELECT id, tenant, tool, since, is_damaged FROM (
                 SELECT seq, {since} AS since,
                     row_number() OVER (PARTITION BY tenant, tool ORDER BY {since}) AS turn
                 FROM calls INDEXED BY {source} {since} <= ?1
                 ORDER BY turn, since LIMIT ?2)
             JOIN calls USING (seq) ORDER BY turn, since"
        ))?;
        let found = select.query_map([now, row_limit(limit)], |row| {
            Ok(Due {
                kind,
                id: row.get(0)?,
                tenant: row.get(1)?,
                tool: row.get(2)?,
                since: row.get(3)?,
                is_set_aside: row.get(4)?,
            })
        })?;
        for one in found {
            due.push(one?);
        }
    }
    Ok(due)
}

pub(super) fn counts(file: &Connection, tenants: Option<&[String]>) -> Result<Counts> {
    let mut select = file.prepare_cached(
        "SELECT count(*), count(*) FILTER (WHERE is_damaged), count(*) FILTER (WHERE work = 'send')
         FROM calls INDEXED BY calls_unusual
         WHERE status != 'succeeded' AND status != 'running' AND status = ?1 AND kept_until = ?2
             AND (?3 IS NULL OR tenant IN (SELECT value FROM json_each(?3)))",
    )?;
    let tenants = tenants.as_ref().map(encode).transpose()?;
    let mut count = |status: Status| -> rusqlite::Result<(u32, u32, u32)> {
        select.query_row(params![status.name(), Millis::MAX, tenants], |row| {
            row.try_into()
        })
    };
    let (pending, _, approved) = count(Status::Pending)?;
    let (unknown, damaged, _) = count(Status::Unknown)?;
    Ok(Counts {
        pending: pending.into(),
        approved: approved.into(),
        unknown: unknown.into(),
        damaged: damaged.into(),
    })
}
