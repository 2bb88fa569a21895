//! The SQL that needs no lock of the ledger's.

use std::time::Duration;

use deadpool_postgres::Object;
use interlock_engine::{Call, Filter, Found, KeptContract, Status, StoreError};
use interlock_json::{Raw, WriteJson};

use super::pipeline::{Bound, Value, each, in_order};
use super::{Outcome, column};
use crate::record::{decode_call, encode_call};

macro_rules! insert_calls {
    ($on_conflict:literal) => {
        concat!(
            "INSERT INTO interlock_calls (id, tenant, subject, tool, run, is_write, status, updated_at, kept_until, due_at, record, output)
            SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::boolean[], $7::text[], $8::bigint[],
                $9::bigint[], $10::bigint[], $11::text[], $12::text[]) ON CONFLICT (id) DO ",
            $on_conflict
        )
    };
}

pub(super) fn write_calls<'a>(calls: &'a [&Call], replaces: bool) -> Outcome<Bound<'a>> {
    let upsert = insert_calls!(
        "UPDATE SET subject = excluded.subject, run = excluded.run, status = excluded.status, updated_at = excluded.updated_at,
        kept_until = excluded.kept_until, due_at = excluded.due_at, record = excluded.record, output = excluded.output"
    );
    let (records, outputs): (Vec<_>, Vec<_>) = calls
        .iter()
        .map(|call| encode_call(call))
        .collect::<Result<_, _>>()?;
    let values = vec![
        each(calls, |call| &call.id),
        each(calls, |call| column(&call.tenant)),
        each(calls, |call| column(&call.subject)),
        each(calls, |call| column(&call.tool)),
        each(calls, |call| call.run.as_deref().map(column)),
        each(calls, |call| call.is_write()),
        each(calls, |call| call.status.name()),
        each(calls, |call| call.updated_at),
        each(calls, |call| call.kept_until()),
        each(calls, |call| call.due_at()),
        Box::new(records),
        Box::new(outputs),
    ];
    Ok(Bound::new(
        if replaces {
            upsert
        } else {
            insert_calls!("NOTHING")
        },
        values,
    )
    .unless(calls.is_empty()))
}

pub(super) async fn append(client: &Object, calls: &[Call]) -> Outcome<()> {
    let calls: Vec<_> = calls.iter().collect();
    in_order(client, None, vec![write_calls(&calls, false)?], None)
        .await
        .map(drop)
}

pub(super) async fn query(client: &Object, filter: &Filter) -> Outcome<Found> {
    let conditions = [
        ("id = ?", &filter.id),
        ("tenant = ?", &filter.tenant),
        ("subject = ?", &filter.subject),
        ("tool = ?", &filter.tool),
        ("run = ?", &filter.run),
        (
            "seq > (SELECT seq FROM interlock_calls WHERE id = ?)",
            &filter.after,
        ),
        (
            "seq < (SELECT seq FROM interlock_calls WHERE id = ?)",
            &filter.before,
        ),
    ];
    let mut values: Vec<Value> = vec![Box::new(i64::try_from(filter.limit).unwrap_or(i64::MAX))];
    let mut clauses = vec!["TRUE".to_owned()];
    for (clause, value) in conditions
        .iter()
        .filter_map(|(clause, value)| Some((clause, value.as_deref()?)))
    {
        values.push(Box::new(column(value)));
        clauses.push(clause.replace('?', &format!("${}", values.len())));
    }
    // Written out, so that the partial indexes are used.
    clauses.extend(
        filter
            .status
            .map(|status| format!("status = '{}'", status.name())),
    );
    clauses.extend((filter.status == Some(Status::Running)).then(|| "due_at IS NOT NULL".into()));
    clauses.extend(
        filter
            .admitted_writes
            .then(|| "is_write AND status != 'refused'".into()),
    );
    clauses.extend(
        filter
            .unsettled
            .then(|| format!("kept_until = {}", i64::MAX)),
    );
    clauses.extend(
        filter
            .due
            .then(|| "due_at <= (SELECT interlock_now())".into()),
    );
    let output = if filter.with_output {
        "output"
    } else {
        "NULL::text"
    };
    let order = if filter.due { "seq + 0" } else { "seq" };
    let select = format!(
        "SELECT record, {output} FROM interlock_calls WHERE {} ORDER BY {order} DESC LIMIT $1",
        clauses.join(" AND ")
    );
    // The time first: a lease that was renewed meanwhile must not look lapsed.
    let found = in_order(
        client,
        None,
        vec![
            Bound::new("SELECT interlock_now()", Vec::new()),
            Bound::new(&select, values),
        ],
        None,
    )
    .await?;
    let mut rows = found.iter().flatten();
    Ok(Found {
        now: rows.next().map_or(Ok(0), |row| row.try_get(0))?,
        calls: rows
            .map(|row| Ok(decode_call(row.try_get(0)?, row.try_get(1)?)?))
            .collect::<Outcome<_>>()?,
    })
}

pub(super) async fn keep_contracts(client: &Object, contracts: &[KeptContract]) -> Outcome<()> {
    let insert = "INSERT INTO interlock_contracts SELECT * FROM unnest($1::text[], $2::text[], $3::text[]) ORDER BY 1 ON CONFLICT DO NOTHING";
    let values = vec![
        each(contracts, |kept| &kept.digest),
        each(contracts, |kept| column(&kept.tool)),
        each(contracts, |kept| kept.text.as_str()),
    ];
    in_order(client, None, vec![Bound::new(insert, values)], None)
        .await
        .map(drop)
}

pub(super) async fn contract(client: &Object, digest: &str) -> Outcome<Option<KeptContract>> {
    let select = client
        .prepare_cached("SELECT tool, text FROM interlock_contracts WHERE digest = $1")
        .await?;
    let Some(row) = client.query_opt(&select, &[&digest]).await? else {
        return Ok(None);
    };
    let text = Raw::new(row.try_get(1)?)
        .map_err(|error| StoreError(format!("a contract in the ledger is damaged: {error}")))?;
    Ok(Some(KeptContract {
        digest: digest.into(),
        tool: row.try_get(0)?,
        text: text.to_raw(),
    }))
}

/// It skips what a batch has locked, and so waits for none.
pub(super) async fn prune(client: &Object, age: Duration, limit: usize) -> Outcome<usize> {
    const PRUNE: &str = "WITH
        calls AS (DELETE FROM interlock_calls WHERE id = ANY(ARRAY(SELECT id FROM interlock_calls
            WHERE id < $1 AND updated_at <= $2 AND kept_until <= $3 LIMIT $4 FOR UPDATE SKIP LOCKED)) RETURNING id),
        bindings AS (DELETE FROM interlock_bindings WHERE call = ANY(ARRAY(SELECT id FROM calls))),
        runs AS (DELETE FROM interlock_runs WHERE name = ANY(ARRAY(SELECT name FROM interlock_runs run WHERE updated_at <= $2
            AND NOT EXISTS (SELECT FROM interlock_bindings WHERE name = run.name) LIMIT $4 FOR UPDATE SKIP LOCKED)) RETURNING 1),
        meters AS (DELETE FROM interlock_meters WHERE name = ANY(ARRAY(SELECT name FROM interlock_meters
            WHERE expires_at <= $3 FOR UPDATE SKIP LOCKED)))
        SELECT (SELECT count(*) FROM calls) + (SELECT count(*) FROM runs)";
    let now = client
        .query_one("SELECT interlock_now()", &[])
        .await?
        .try_get(0)?;
    let (cutoff, limit) = (
        crate::time_before(now, age),
        i64::try_from(limit).unwrap_or(i64::MAX),
    );
    let pruned: i64 = client
        .query_one(
            PRUNE,
            &[&crate::first_id_after(cutoff), &cutoff, &now, &limit],
        )
        .await?
        .try_get(0)?;
    Ok(pruned.unsigned_abs() as usize)
}
