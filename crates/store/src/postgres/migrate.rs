//! Brings a database up to the present format, in one transaction.

use std::time::Duration;

use interlock_ledger::StoreError;
use serde_json::json;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::connections::{Connections, Failure, Values};
use super::text::term_array;
use crate::first_format::{migrate_call, migrate_run};
use crate::progress::MigrationProgress;
use crate::record::{IndexRow, encode};

/// The format that this build writes. A migration that is released never changes.
pub(super) const VERSION: i32 = 5;

/// "ILCK".
const MIGRATION_LOCK: i32 = 0x494C_434B;

/// For one statement, which may be the wait for another gateway's migration.
const PATIENCE: Duration = Duration::from_secs(3600);

/// Anywhere on the search path: a schema may have been put before theirs.
const HAS_TABLES: &str = "SELECT to_regclass('interlock_version') IS NOT NULL";

/// New tables go beside the old ones.
const TO_THEIR_SCHEMA: &str =
    "SELECT set_config('search_path', relnamespace::regnamespace::text, true)
    FROM pg_class WHERE oid = to_regclass('interlock_version')";

/// A ledger of this role's that the search path has lost. One that the URL sets is taken to be meant.
const LOST_LEDGER: &str = "SELECT schemaname::text FROM pg_tables
    WHERE tablename = 'interlock_version' AND tableowner = current_user
        AND (SELECT source FROM pg_settings WHERE name = 'search_path') != 'client'";

/// An open transaction. Dropping it closes its connection, which rolls it back.
struct Migration<'a>(&'a Client);

/// Gateways that start together take turns. One that finds nothing to do needs no right to create.
pub(super) async fn migrate(connections: &Connections) -> Result<(), Failure> {
    if connections.query_one(HAS_TABLES, &[]).await?.try_get(0)? {
        let version = connections
            .query_one("SELECT version FROM interlock_version", &[])
            .await?;
        if is_up_to_date(version.try_get(0)?)? {
            return Ok(());
        }
    } else if let Some(lost) = connections.query(LOST_LEDGER, &[]).await?.first() {
        let schema: &str = lost.try_get(0)?;
        return Err(Failure::NotSent(format!(
            "its ledger is in the schema {schema}, which is not on the search_path. Add \
             options=-csearch_path%3D{schema} to the URL, or name another schema there to begin a new ledger"
        )));
    }

    match migrate_in_turn(connections).await {
        Err(Failure::Refused(why, state)) if state == SqlState::INSUFFICIENT_PRIVILEGE => {
            let cure =
                "its tables must be made or upgraded, so open it once with a role that owns them";
            Err(Failure::Refused(format!("{why}; {cure}"), state))
        }
        ended => ended,
    }
}

async fn migrate_in_turn(connections: &Connections) -> Result<(), Failure> {
    let client = connections.take().await?;
    let migration = Migration(&client);
    migration
        .run(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED;
             SET LOCAL statement_timeout = 0;
             SET LOCAL idle_in_transaction_session_timeout = '60s';
             SELECT pg_advisory_xact_lock({MIGRATION_LOCK}, 0);
             {TO_THEIR_SCHEMA};
             CREATE TABLE IF NOT EXISTS interlock_version AS SELECT 0 AS version"
        ))
        .await?;
    let mut version = 0;
    for row in migration
        .query("SELECT version FROM interlock_version", &[])
        .await?
    {
        version = row.try_get(0)?;
    }
    if !is_up_to_date(version)? {
        if version < 1 {
            migration
                .run(include_str!("migrations/0001_ledger.sql"))
                .await?;
        }
        if version < 2 {
            migration.split_records().await?;
        }
        let later = [
            (3, include_str!("migrations/0003_sums.sql")),
            (4, include_str!("migrations/0004_feed.sql")),
        ];
        for (_, statements) in later.iter().filter(|(number, _)| version < *number) {
            migration.run(statements).await?;
        }
        if version < 5 {
            migration.index_calls().await?;
        }
        // They hold no data, so each format replaces them whole.
        migration.run(include_str!("functions/load.sql")).await?;
        migration.run(include_str!("functions/commit.sql")).await?;
        migration
            .run(&format!("UPDATE interlock_version SET version = {VERSION}"))
            .await?;
    }
    migration.run("COMMIT").await
}

fn is_up_to_date(version: i32) -> Result<bool, StoreError> {
    if version > VERSION {
        return Err(StoreError(format!(
            "its format is version {version}, and this Interlock reads up to {VERSION}; upgrade Interlock"
        )));
    }
    Ok(version == VERSION)
}

impl Migration<'_> {
    /// Splits each record of the first format into an intent, a state and events.
    async fn split_records(&self) -> Result<(), Failure> {
        self.run(include_str!("migrations/0002_events.sql")).await?;
        self.copy_runs().await?;
        self.convert_calls().await?;
        self.run(include_str!("migrations/0002_finish.sql")).await
    }

    async fn copy_runs(&self) -> Result<(), Failure> {
        const COPY: &str = "WITH
            new AS (SELECT * FROM json_to_recordset($1::json) AS (seq bigint, name text,
                version bigint, calls_made bigint, last_admitted_at bigint, record text, events text)),
            events AS (INSERT INTO interlock_run_events (run, record)
                SELECT decode(name, 'hex'), events FROM new WHERE events IS NOT NULL),
            meters AS (INSERT INTO interlock_meters
                SELECT decode(name, 'hex'), expires_at, record
                FROM json_to_recordset($2::json) AS (name text, expires_at bigint, record text))
            INSERT INTO interlock_run_states (name, tenant, subject, id, version, revision,
                calls_made, last_admitted_at, updated_at, record)
            SELECT old.name, tenant, subject, id, version, 1,
                calls_made, last_admitted_at, updated_at, new.record
            FROM new JOIN interlock_runs old ON old.name = decode(new.name, 'hex') ORDER BY new.seq";
        let mut pages = self
            .pages("SELECT seq, encode(name, 'hex'), record FROM interlock_runs ORDER BY seq")
            .await?;
        while let Some(page) = pages.next().await? {
            let mut runs = Vec::new();
            let mut meters = Vec::new();
            for row in &page {
                let run = migrate_run(row.try_get(2)?)?;
                for (name, meter) in &run.meters {
                    meters.push(json!({
                        "name": name.to_string(),
                        "expires_at": meter.expires_at,
                        "record": encode(meter)?,
                    }));
                }
                runs.push(json!({
                    "seq": row.try_get::<_, i64>(0)?,
                    "name": row.try_get::<_, &str>(1)?,
                    "version": run.version,
                    "calls_made": run.calls_made,
                    "last_admitted_at": run.last_admitted_at,
                    "record": run.record,
                    "events": run.events,
                }));
            }
            self.query(
                COPY,
                &[
                    (&encode(&runs)?, Type::TEXT),
                    (&encode(&meters)?, Type::TEXT),
                ],
            )
            .await?;
        }
        Ok(())
    }

    async fn convert_calls(&self) -> Result<(), Failure> {
        const CONVERT: &str = "WITH
            new AS (SELECT * FROM json_to_recordset($1::json) AS (id text, tool text, status text,
                kept_until bigint, due_at bigint, work text, work_at bigint, joined_at bigint,
                is_damaged boolean, orchestrates boolean, record text, intent text, events text,
                caller_names text[])),
            members AS (INSERT INTO interlock_members
                SELECT new.id, bound.name, 1, 1, orchestrates, tool
                FROM new, LATERAL (SELECT name FROM interlock_bindings WHERE call = new.id OFFSET 0) bound
                WHERE EXISTS (SELECT FROM interlock_run_states WHERE name = bound.name OFFSET 0)),
            callers AS (INSERT INTO interlock_bindings
                SELECT decode(name, 'hex'), id FROM new, unnest(caller_names) name ON CONFLICT DO NOTHING)
            UPDATE interlock_calls old SET status = new.status, kept_until = new.kept_until,
                due_at = new.due_at, work = new.work, work_at = new.work_at, joined_at = new.joined_at,
                is_damaged = new.is_damaged, record = new.record, intent = new.intent, story = new.events
            FROM new WHERE old.id = new.id AND old.id = ANY (ARRAY(SELECT id FROM new))";
        let mut progress = self.progress().await?;
        let mut pages = self
            .pages("SELECT id, tool, record FROM interlock_calls")
            .await?;
        self.run("SET LOCAL enable_seqscan = off; SET LOCAL jit = off")
            .await?;
        while let Some(page) = pages.next().await? {
            let mut calls = Vec::new();
            for row in &page {
                let call = migrate_call(row.try_get(2)?)?;
                let mut item = json!(call.row);
                item["id"] = row.try_get::<_, &str>(0)?.into();
                item["tool"] = row.try_get::<_, &str>(1)?.into();
                item["joined_at"] = call.joined_at.into();
                item["is_damaged"] = call.is_damaged.into();
                item["orchestrates"] = call.orchestrates.into();
                item["caller_names"] = call.caller_names.iter().map(ToString::to_string).collect();
                calls.push(item);
            }
            self.query(CONVERT, &[(&encode(&calls)?, Type::TEXT)])
                .await?;
            progress.advance(page.len());
        }
        Ok(())
    }

    async fn index_calls(&self) -> Result<(), Failure> {
        const INDEX: &str = "INSERT INTO interlock_search SELECT seq, created_at, terms::integer[]
            FROM json_to_recordset($1::json) AS (seq bigint, created_at bigint, terms text)";
        self.run(include_str!("migrations/0005_search.sql")).await?;
        let mut progress = self.progress().await?;
        let mut pages = self
            .pages("SELECT seq, intent FROM interlock_calls")
            .await?;
        while let Some(page) = pages.next().await? {
            let mut rows = Vec::new();
            for row in &page {
                let index = IndexRow::of_stored(row.try_get(1).unwrap_or_default());
                rows.push(json!({
                    "seq": row.try_get::<_, i64>(0)?,
                    "created_at": index.created_at,
                    "terms": term_array(&index.terms),
                }));
            }
            self.query(INDEX, &[(&encode(&rows)?, Type::TEXT)]).await?;
            progress.advance(page.len());
        }
        Ok(())
    }

    async fn progress(&self) -> Result<MigrationProgress, Failure> {
        let mut total = 0;
        for row in self
            .query("SELECT count(*) FROM interlock_calls", &[])
            .await?
        {
            total = row.try_get(0)?;
        }
        Ok(MigrationProgress::start(total))
    }

    /// A cursor does not see what the transaction changes after it.
    async fn pages(&self, select: &str) -> Result<Pages<'_>, Failure> {
        self.run(&format!("DECLARE pages NO SCROLL CURSOR FOR {select}"))
            .await?;
        Ok(Pages(self))
    }

    async fn run(&self, statements: &str) -> Result<(), Failure> {
        patiently(self.0.batch_execute(statements)).await
    }

    async fn query(&self, statement: &str, values: Values<'_>) -> Result<Vec<Row>, Failure> {
        patiently(self.0.query_typed(statement, values)).await
    }
}

struct Pages<'a>(&'a Migration<'a>);

impl Pages<'_> {
    async fn next(&mut self) -> Result<Option<Vec<Row>>, Failure> {
        // Few enough that a page of the largest records fits in one value.
        let page = self.0.query("FETCH 100 FROM pages", &[]).await?;
        if page.is_empty() {
            self.0.run("CLOSE pages").await?;
            return Ok(None);
        }
        Ok(Some(page))
    }
}

async fn patiently<T>(
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Failure> {
    match timeout(PATIENCE, work).await {
        Ok(done) => Ok(done?),
        Err(_) => Err(Failure::NoAnswer(
            "a step of its migration took over an hour".into(),
        )),
    }
}
