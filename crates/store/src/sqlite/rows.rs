//! The SQL.

use interlock_engine::{
    Call, Changes, Filter, KeptContract, Lookup, Millis, Snapshot, Status, StoreError,
};
use interlock_json::{Raw, WriteJson};
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, Params, params, params_from_iter};

use super::names::Names;
use super::runs;
use crate::record;

pub(super) enum Failure {
    /// A record could not be decoded. Nothing was written, so other work in the transaction stands.
    Unreadable(StoreError),
    Database(StoreError),
}

pub(super) type Outcome<T> = Result<T, Failure>;

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Failure::Database(StoreError(error.to_string()))
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        let (Failure::Unreadable(error) | Failure::Database(error)) = failure;
        error
    }
}

macro_rules! insert_call {
    ($on_conflict:expr) => {
        concat!(
            "INSERT INTO calls (id, tenant, subject, tool, is_write, status, updated_at, kept_until, due_at, record, output, run)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12) ON CONFLICT (id) DO ",
            $on_conflict
        )
    };
}

macro_rules! changing_columns {
    () => {
        "subject = ?3, status = ?6, updated_at = ?7, kept_until = ?8, due_at = ?9, record = ?10, output = ?11, run = ?12"
    };
}

/// Whether a row was written.
fn write_call(connection: &Connection, statement: &str, call: &Call) -> Outcome<bool> {
    let mut statement = connection.prepare_cached(statement)?;
    let (record, output) = record::encode_call(call).map_err(Failure::Database)?;
    let Call {
        id,
        tenant,
        subject,
        tool,
        status,
        updated_at,
        run,
        ..
    } = call;
    let (is_write, status, kept_until, due_at) = (
        call.is_write(),
        status.name(),
        call.kept_until(),
        call.due_at(),
    );
    let values = params![
        id, tenant, subject, tool, is_write, status, updated_at, kept_until, due_at, record,
        output, run
    ];
    (1_usize..)
        .zip(values)
        .try_for_each(|(place, value)| statement.raw_bind_parameter(place, value))?;
    // SQLite has its own copy, and is about to make another.
    drop((record, output));
    Ok(statement.raw_execute()? > 0)
}

/// `statement` selects the record and the output.
fn read_calls(connection: &Connection, statement: &str, values: impl Params) -> Outcome<Vec<Call>> {
    let mut statement = connection.prepare_cached(statement)?;
    let mut rows = statement.query(values)?;
    let mut calls = Vec::new();
    while let Some(row) = rows.next()? {
        let (record, output) = (
            row.get_ref(0)?.as_str().unwrap_or_default(),
            row.get_ref(1)?.as_str().ok(),
        );
        calls.push(record::decode_call(record, output).map_err(Failure::Unreadable)?);
    }
    Ok(calls)
}

pub(super) fn load(
    connection: &Connection,
    names: &mut Names,
    lookup: &Lookup,
    now: Millis,
) -> Outcome<Snapshot> {
    let mut snapshot = Snapshot::new(now);
    for id in &lookup.calls {
        let found = read_calls(
            connection,
            "SELECT record, output FROM calls WHERE id = ?1",
            [id],
        )?;
        found.into_iter().for_each(|call| snapshot.load(None, call));
    }
    let run = runs::load(connection, lookup, &mut snapshot)?;
    for name in lookup.names.iter().chain(&run) {
        for call in names.candidates(connection, name)? {
            let select = "SELECT record, output FROM names JOIN calls ON seq = call WHERE call = ?1 AND name = ?2";
            read_calls(connection, select, params![call, name.0])?
                .into_iter()
                .for_each(|call| snapshot.load(Some(*name), call));
        }
    }
    Ok(snapshot)
}

pub(super) fn save(connection: &Connection, names: &mut Names, changes: &Changes) -> Outcome<()> {
    for call in &changes.calls {
        // One with an output is nearly always there, and an upsert would assemble its row twice.
        let update = concat!("UPDATE calls SET ", changing_columns!(), " WHERE id = ?1");
        if call.output.is_none() || !write_call(connection, update, call)? {
            write_call(
                connection,
                insert_call!(concat!("UPDATE SET ", changing_columns!())),
                call,
            )?;
        }
    }
    let place = |id| {
        connection
            .prepare_cached("SELECT seq FROM calls WHERE id = ?1")?
            .query_row([id], |row| row.get(0))
            .optional()
    };
    for (name, id) in &changes.unbound {
        place(id)?.map_or(Ok(()), |call| names.unbind(connection, name, call))?;
    }
    for of_call in changes.bound.chunk_by(|a, b| a.1 == b.1) {
        let Some(call) = place(&of_call[0].1)? else {
            continue;
        };
        of_call
            .iter()
            .try_for_each(|(name, _)| names.bind(connection, name, call))?;
    }
    runs::save(connection, changes)
}

pub(super) fn append(connection: &Connection, calls: &[Call]) -> Outcome<()> {
    calls
        .iter()
        .try_for_each(|call| write_call(connection, insert_call!("NOTHING"), call).map(drop))
}

pub(super) fn query(connection: &Connection, filter: &Filter, now: Millis) -> Outcome<Vec<Call>> {
    let text = |value: &Option<String>| value.clone().map(Value::Text);
    let conditions = [
        ("id = ?", text(&filter.id)),
        ("tenant = ?", text(&filter.tenant)),
        ("subject = ?", text(&filter.subject)),
        ("tool = ?", text(&filter.tool)),
        ("run = ?", text(&filter.run)),
        (
            "status = ?",
            filter
                .status
                .map(|status| Value::Text(status.name().into())),
        ),
        (
            "is_write AND status != ?",
            filter
                .admitted_writes
                .then(|| Value::Text(Status::Refused.name().into())),
        ),
        (
            "kept_until = ?",
            filter.unsettled.then_some(Value::Integer(Millis::MAX)),
        ),
        ("due_at <= ?", filter.due.then_some(Value::Integer(now))),
        (
            "seq > (SELECT seq FROM calls WHERE id = ?)",
            text(&filter.after),
        ),
        (
            "seq < (SELECT seq FROM calls WHERE id = ?)",
            text(&filter.before),
        ),
    ];
    let (mut clauses, mut values): (Vec<_>, Vec<_>) = conditions
        .into_iter()
        .filter_map(|(clause, value)| Some((clause, value?)))
        .unzip();
    // The index that is likeliest to be narrow. A partial one is used only by a query that repeats its condition.
    let (index, repeated) = match filter {
        Filter { id: Some(_), .. } => ("", "TRUE"),
        Filter { due: true, .. }
        | Filter {
            status: Some(Status::Running),
            ..
        } => ("INDEXED BY calls_due", "due_at IS NOT NULL"),
        Filter { run: Some(_), .. } => ("INDEXED BY calls_of_run", "TRUE"),
        Filter {
            status: Some(status),
            ..
        } if *status != Status::Succeeded => (
            "INDEXED BY calls_unusual",
            "status != 'succeeded' AND status != 'running'",
        ),
        Filter { tool: Some(_), .. } => ("INDEXED BY calls_of_tool", "TRUE"),
        _ => ("", "TRUE"),
    };
    clauses.push(repeated);
    values.push(Value::Integer(filter.limit.try_into().unwrap_or(i64::MAX)));
    let output = if filter.with_output { "output" } else { "NULL" };

    let statement = format!(
        "SELECT record, {output} FROM calls {index} WHERE {} ORDER BY seq DESC LIMIT ?",
        clauses.join(" AND ")
    );
    read_calls(connection, &statement, params_from_iter(values))
}

pub(super) fn keep_contracts(connection: &Connection, contracts: &[KeptContract]) -> Outcome<()> {
    let mut insert = connection.prepare_cached(
        "INSERT OR IGNORE INTO contracts (digest, tool, text) VALUES (?1, ?2, ?3)",
    )?;
    for contract in contracts {
        insert.execute([&contract.digest, &contract.tool, contract.text.as_str()])?;
    }
    Ok(())
}

pub(super) fn contract(connection: &Connection, digest: String) -> Outcome<Option<KeptContract>> {
    let mut select =
        connection.prepare_cached("SELECT tool, text FROM contracts WHERE digest = ?1")?;
    let Some((tool, text)): Option<(String, String)> = select
        .query_row([&digest], |row| row.try_into())
        .optional()?
    else {
        return Ok(None);
    };
    let text = Raw::new(&text).map_err(|error| {
        Failure::Unreadable(StoreError(format!(
            "a contract in the ledger is damaged: {error}"
        )))
    })?;
    Ok(Some(KeptContract {
        digest,
        tool,
        text: text.to_raw(),
    }))
}

pub(super) fn prunable(
    connection: &Connection,
    cutoff: Millis,
    now: Millis,
    limit: usize,
) -> Outcome<Vec<i64>> {
    let first_young_id = crate::first_id_after(cutoff);
    let mut select = connection.prepare_cached(
        "SELECT seq FROM calls WHERE id < ?1 AND updated_at <= ?2 AND kept_until <= ?3 LIMIT ?4",
    )?;
    let found = select.query_map(
        params![
            first_young_id,
            cutoff,
            now,
            i64::try_from(limit).unwrap_or(i64::MAX)
        ],
        |row| row.get(0),
    )?;
    Ok(found.collect::<Result<_, _>>()?)
}

/// Checks each call again: it may have been replayed since it was found.
pub(super) fn prune(
    connection: &Connection,
    calls: &[i64],
    cutoff: Millis,
    now: Millis,
) -> Outcome<usize> {
    let mut pruned = 0;
    for seq in calls {
        if connection
            .prepare_cached(
                "DELETE FROM calls WHERE seq = ?1 AND updated_at <= ?2 AND kept_until <= ?3",
            )?
            .execute([seq, &cutoff, &now])?
            > 0
        {
            let unindex = "DELETE FROM name_index WHERE call = ?1 AND prefix IN (SELECT substr(name, 1, 8) FROM names WHERE call = ?1)";
            connection.prepare_cached(unindex)?.execute([seq])?;
            connection
                .prepare_cached("DELETE FROM names WHERE call = ?1")?
                .execute([seq])?;
            pruned += 1;
        }
    }
    Ok(pruned)
}
