//! The SQL for runs and meters.

use interlock_contract::Digest;
use interlock_engine::{Changes, Lookup, Millis, Run, RunLookup, Snapshot};
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::de::DeserializeOwned;

use super::rows::{Failure, Outcome};
use crate::record::{decode, encode};

fn read<T: DeserializeOwned>(
    connection: &Connection,
    statement: &str,
    values: impl Params,
) -> Outcome<Option<T>> {
    let text: Option<String> = connection
        .prepare_cached(statement)?
        .query_row(values, |row| row.get(0))
        .optional()?;
    text.map(|text| decode(&text))
        .transpose()
        .map_err(Failure::Unreadable)
}

/// Gives the run's name, if its calls are wanted too.
pub(super) fn load(
    connection: &Connection,
    lookup: &Lookup,
    snapshot: &mut Snapshot,
) -> Outcome<Option<Digest>> {
    for name in &lookup.meters {
        read(
            connection,
            "SELECT record FROM meters WHERE name = ?1",
            [name.0],
        )?
        .into_iter()
        .for_each(|meter| snapshot.load_meter(*name, meter));
    }
    let Some(RunLookup {
        tenant,
        subject,
        id,
        is_series,
        with_calls,
    }) = &lookup.run
    else {
        return Ok(None);
    };
    // In a series, digits follow the id, and a colon sorts just after them.
    let last = if *is_series {
        format!("{id}:")
    } else {
        id.clone()
    };
    let select = "SELECT record FROM runs WHERE tenant = ?1 AND subject = ?2 AND id BETWEEN ?3 AND ?4 ORDER BY +seq DESC LIMIT 1";
    let run: Option<Run> = read(connection, select, [tenant, subject, id, &last])?;
    let name = run.as_ref().filter(|_| *with_calls).map(Run::name);
    run.into_iter().for_each(|run| snapshot.load_run(run));
    Ok(name)
}

pub(super) fn save(connection: &Connection, changes: &Changes) -> Outcome<()> {
    if let Some(run) = &changes.run {
        let upsert =
            "INSERT INTO runs (tenant, subject, id, name, updated_at, record) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
            ON CONFLICT DO UPDATE SET updated_at = ?5, record = ?6";
        let record = encode(run).map_err(Failure::Database)?;
        connection.prepare_cached(upsert)?.execute(params![
            run.tenant,
            run.subject,
            run.id,
            run.name().0,
            run.updated_at,
            record
        ])?;
    }
    for (name, meter) in &changes.meters {
        let upsert = "INSERT INTO meters (name, expires_at, record) VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET expires_at = ?2, record = ?3";
        connection.prepare_cached(upsert)?.execute(params![
            name.0,
            meter.expires_at,
            encode(meter).map_err(Failure::Database)?
        ])?;
    }
    Ok(())
}

macro_rules! is_spent {
    () => {
        "updated_at <= ?1 AND NOT EXISTS (SELECT 1 FROM name_index WHERE prefix = substr(runs.name, 1, 8))"
    };
}

pub(super) fn prunable(connection: &Connection, cutoff: Millis, limit: usize) -> Outcome<Vec<i64>> {
    let mut select = connection.prepare_cached(concat!(
        "SELECT seq FROM runs WHERE ",
        is_spent!(),
        " LIMIT ?2"
    ))?;
    let found = select.query_map([cutoff, i64::try_from(limit).unwrap_or(i64::MAX)], |row| {
        row.get(0)
    })?;
    Ok(found.collect::<Result<_, _>>()?)
}

pub(super) fn prune(
    connection: &Connection,
    runs: &[i64],
    cutoff: Millis,
    now: Millis,
) -> Outcome<usize> {
    connection
        .prepare_cached("DELETE FROM meters WHERE expires_at <= ?1")?
        .execute([now])?;
    let mut delete = connection.prepare_cached(concat!(
        "DELETE FROM runs WHERE ",
        is_spent!(),
        " AND seq = ?2"
    ))?;
    Ok(runs
        .iter()
        .map(|seq| delete.execute([cutoff, *seq]))
        .sum::<Result<_, _>>()?)
}
