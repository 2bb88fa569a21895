//! The SQL that writes outside a commit: contracts, damaged calls, and pruning.

use interlock_ledger::{KeptContract, Millis};
use tokio_postgres::types::Type;

use super::connections::{Connections, Failure};
use super::text::column;
use crate::record::{decode_contract, row_limit};
use crate::retention::first_id_after;

pub(super) async fn keep_contracts(
    connections: &Connections,
    contracts: &[KeptContract],
) -> Result<(), Failure> {
    let digests: Vec<_> = contracts.iter().map(|kept| &kept.digest).collect();
    let tools: Vec<_> = contracts.iter().map(|kept| column(&kept.tool)).collect();
    let texts: Vec<_> = contracts.iter().map(|kept| kept.text.as_str()).collect();
    connections
        .query(
            "INSERT INTO interlock_contracts
             SELECT * FROM unnest($1, $2, $3) ORDER BY 1 ON CONFLICT DO NOTHING",
            &[
                (&digests, Type::TEXT_ARRAY),
                (&tools, Type::TEXT_ARRAY),
                (&texts, Type::TEXT_ARRAY),
            ],
        )
        .await?;
    Ok(())
}

pub(super) async fn contract(
    connections: &Connections,
    digest: &str,
) -> Result<Option<KeptContract>, Failure> {
    let select = "SELECT tool, text FROM interlock_contracts WHERE digest = $1";
    match connections
        .query(select, &[(&column(digest), Type::TEXT)])
        .await?
        .first()
    {
        Some(row) => Ok(Some(decode_contract(
            digest,
            row.try_get(0)?,
            row.try_get(1)?,
        )?)),
        None => Ok(None),
    }
}

pub(super) async fn set_aside(
    connections: &Connections,
    id: &str,
    version: i64,
    again_at: Millis,
) -> Result<(), Failure> {
    connections
        .query(
            "UPDATE interlock_calls
             SET is_damaged = true, status = 'unknown', kept_until = $3, due_at = $4, work = NULL
             WHERE id = $1 AND version = $2",
            &[
                (&id, Type::TEXT),
                (&version, Type::INT8),
                (&Millis::MAX, Type::INT8),
                (&again_at, Type::INT8),
            ],
        )
        .await?;
    Ok(())
}

/// It skips what a commit has locked, and so waits for none.
pub(super) async fn prune(
    connections: &Connections,
    cutoff: Millis,
    now: Millis,
    limit: usize,
) -> Result<usize, Failure> {
    const PRUNE: &str = "WITH
        calls AS (DELETE FROM interlock_calls WHERE id = ANY (ARRAY(
            SELECT id FROM interlock_calls WHERE id < $1 AND updated_at <= $2 AND kept_until <= $3
            LIMIT $4 FOR UPDATE SKIP LOCKED)) RETURNING 1),
        runs AS (DELETE FROM interlock_run_states WHERE name = ANY (ARRAY(
            SELECT name FROM interlock_run_states
            WHERE updated_at <= $2 AND NOT EXISTS (SELECT FROM interlock_members WHERE run = name)
            LIMIT $4 FOR UPDATE SKIP LOCKED)) RETURNING 1),
        meters AS (DELETE FROM interlock_meters WHERE name = ANY (ARRAY(
            SELECT name FROM interlock_meters WHERE expires_at <= $3 FOR UPDATE SKIP LOCKED))),
        sums AS (DELETE FROM interlock_sums WHERE (account, slice) IN (
            SELECT account, slice FROM interlock_sums WHERE expires_at <= $3 FOR UPDATE SKIP LOCKED))
        SELECT (SELECT count(*) FROM calls) + (SELECT count(*) FROM runs)";
    let row = connections
        .query_one(
            PRUNE,
            &[
                (&first_id_after(cutoff), Type::TEXT),
                (&cutoff, Type::INT8),
                (&now, Type::INT8),
                (&row_limit(limit), Type::INT8),
            ],
        )
        .await?;
    Ok(row.try_get::<_, i64>(0)? as usize)
}
