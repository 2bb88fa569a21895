//! The SQL that reads calls and runs.

use interlock_contract::Digest;
use interlock_ledger::{
    Call, Counts, Due, DueKind, Event, FeedItem, FeedQuery, Filter, LONGEST_STORY, Millis, Query,
    Run, RunKey, Snapshot, Status, StoreError,
};
use serde::Deserialize;
use serde_json::json;
use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use super::connections::{Connections, Failure};
use super::plan::run_key;
use super::text::{column, term_array};
use crate::record::{
    StoredCall, decode_events, decode_feed_item, decode_run_state, direction, feed_clauses,
    fixed_clauses, row_limit, time_clauses,
};

/// The first row of `interlock_load`.
#[derive(Deserialize)]
struct Head {
    now: Millis,
    /// The calls that are bound, and for each the place of its name in the query.
    holders: Vec<String>,
    places: Vec<usize>,
    run: Option<StoredRun>,
}

#[derive(Deserialize)]
struct StoredRun {
    id: String,
    version: i64,
    revision: i64,
    calls_made: u32,
    last_admitted_at: Millis,
    updated_at: Millis,
    record: String,
}

pub(super) async fn load(connections: &Connections, query: &Query) -> Result<Snapshot, Failure> {
    let ids: Vec<_> = query.calls.iter().map(|id| column(id)).collect();
    let names: Vec<_> = query.names.iter().map(|name| &name.0[..]).collect();
    let run = query.run.as_ref().map(|key| run_key(key).to_string());
    let members = query.members.as_ref().map(|wanted| {
        let mut members = json!({ "since": wanted.since, "with_outputs": wanted.with_outputs });
        if let Some(tools) = &wanted.tools {
            members["tools"] = json!(tools);
        }
        members.to_string()
    });
    let rows = connections
        .query(
            "SELECT * FROM interlock_load($1, $2, $3::jsonb, $4::jsonb)",
            &[
                (&ids, Type::TEXT_ARRAY),
                (&names, Type::BYTEA_ARRAY),
                (&run, Type::TEXT),
                (&members, Type::TEXT),
            ],
        )
        .await?;

    let mut snapshot = Snapshot::default();
    for row in &rows {
        match row.try_get("part")? {
            "head" => snapshot = read_head(query, row.try_get("record")?)?,
            "call" => snapshot.calls.push(decode_call(row)?),
            _ => snapshot.members.push(decode_call(row)?),
        }
    }
    Ok(snapshot)
}

fn read_head(query: &Query, text: &str) -> Result<Snapshot, StoreError> {
    let head: Head = serde_json::from_str(text)
        .map_err(|error| StoreError(format!("the database's reply is not understood: {error}")))?;
    let mut snapshot = Snapshot::empty(head.now);
    for (id, place) in head.holders.into_iter().zip(head.places) {
        snapshot
            .bindings
            .extend(query.names.get(place).map(|name| (*name, id)));
    }
    if let (Some(key), Some(stored)) = (&query.run, head.run) {
        snapshot.run = Some(decode_run(key, stored)?);
    }
    Ok(snapshot)
}

fn decode_run(key: &RunKey, stored: StoredRun) -> Result<Run, StoreError> {
    Ok(Run {
        state: decode_run_state(&stored.id, &stored.record)?,
        version: stored.version,
        revision: stored.revision,
        calls_made: stored.calls_made,
        last_admitted_at: stored.last_admitted_at,
        ..key.new_run(stored.id, stored.updated_at)
    })
}

fn decode_call(row: &Row) -> Result<Call, Failure> {
    // A database in SQL_ASCII can hold bytes that are not text.
    let text = |name: &str| row.try_get(name).unwrap_or("");
    let stored = StoredCall {
        id: row.try_get("id")?,
        version: row.try_get("version")?,
        tenant: text("tenant"),
        subject: text("subject"),
        tool: text("tool"),
        run: row.try_get("run").unwrap_or_default(),
        updated_at: row.try_get("updated_at")?,
        joined_at: row.try_get("joined_at")?,
        intent: text("intent"),
        record: text("record"),
        output: row.try_get("output").unwrap_or(Some("")),
    };
    Ok(stored.decode())
}

pub(super) async fn list(connections: &Connections, filter: &Filter) -> Result<Vec<Call>, Failure> {
    let mut clauses = vec!["TRUE".to_owned()];
    let mut texts = Vec::new();
    for (clause, text) in [
        ("id = ?", &filter.id),
        ("tenant = ?", &filter.tenant),
        ("subject = ?", &filter.subject),
        ("tool = ?", &filter.tool),
        (
            "id = ANY (ARRAY(SELECT id FROM interlock_calls WHERE run = ?
                UNION ALL SELECT call FROM interlock_events WHERE repeated_in = ?))",
            &filter.run,
        ),
        (
            "seq > (SELECT seq FROM interlock_calls WHERE id = ?)",
            &filter.after,
        ),
        (
            "seq < (SELECT seq FROM interlock_calls WHERE id = ?)",
            &filter.before,
        ),
    ] {
        if let Some(text) = text {
            texts.push(column(text));
            clauses.push(clause.replace('?', &format!("${}", texts.len())));
        }
    }
    if let Some(tenants) = &filter.tenants {
        let mut places = vec!["NULL".to_owned()];
        for tenant in tenants {
            texts.push(column(tenant));
            places.push(format!("${}", texts.len()));
        }
        clauses.push(format!("tenant IN ({})", places.join(", ")));
    }
    clauses.extend(fixed_clauses(filter));
    let mut searched = time_clauses(filter);
    if !filter.terms().is_empty() {
        searched.push(format!("terms @> '{}'", term_array(&filter.terms())));
    }
    if !searched.is_empty() {
        let searched = searched.join(" AND ");
        clauses.push(format!(
            "seq IN (SELECT seq FROM interlock_search WHERE {searched})"
        ));
    }
    if filter.status == Some(Status::Running) {
        // Always so, and it lets an index find them.
        clauses.push("due_at IS NOT NULL".into());
    }
    let output = if filter.with_output {
        "output"
    } else {
        // The damage may be in the output.
        "CASE WHEN is_damaged THEN output END AS output"
    };
    let select = format!(
        "SELECT id, version, tenant, subject, tool, run, updated_at, joined_at, intent, record, {output}
         FROM interlock_calls WHERE {} ORDER BY seq {} LIMIT {}",
        clauses.join(" AND "),
        direction(filter),
        row_limit(filter.limit)
    );
    let values: Vec<_> = texts
        .iter()
        .map(|text| (text as &(dyn ToSql + Sync), Type::TEXT))
        .collect();
    connections
        .query(&select, &values)
        .await?
        .iter()
        .map(decode_call)
        .collect()
}

pub(super) async fn stories(
    connections: &Connections,
    ids: &[String],
) -> Result<Vec<Vec<Event>>, Failure> {
    const SELECT: &str = "SELECT wanted.place, part.record
        FROM unnest($1) WITH ORDINALITY wanted (id, place), LATERAL (
            SELECT story AS record, 0 AS seq FROM interlock_calls WHERE id = wanted.id AND story IS NOT NULL
            UNION ALL (SELECT record, seq FROM interlock_events
                WHERE call = wanted.id AND is_join ORDER BY seq DESC LIMIT $2)
            UNION ALL (SELECT record, seq FROM interlock_events
                WHERE call = wanted.id AND NOT is_join ORDER BY seq DESC LIMIT $2)) part
        ORDER BY wanted.place, part.seq";
    let wanted: Vec<_> = ids.iter().map(|id| column(id)).collect();
    let limit = row_limit(LONGEST_STORY);
    let rows = connections
        .query(SELECT, &[(&wanted, Type::TEXT_ARRAY), (&limit, Type::INT8)])
        .await?;
    let mut stories = vec![Vec::new(); ids.len()];
    for row in &rows {
        let place: i64 = row.try_get(0)?;
        if let Some(story) = stories.get_mut((place - 1) as usize) {
            decode_events(row.try_get(1).unwrap_or_default(), story);
        }
    }
    Ok(stories)
}

pub(super) async fn run_story(
    connections: &Connections,
    run: Digest,
) -> Result<Vec<Event>, Failure> {
    let select =
        "SELECT record FROM interlock_run_events WHERE run = $1 ORDER BY seq DESC LIMIT $2";
    let limit = row_limit(LONGEST_STORY);
    let rows = connections
        .query(select, &[(&&run.0[..], Type::BYTEA), (&limit, Type::INT8)])
        .await?;
    let mut story = Vec::new();
    for row in rows.iter().rev() {
        decode_events(row.try_get(0).unwrap_or_default(), &mut story);
    }
    Ok(story)
}

pub(super) async fn feed(
    connections: &Connections,
    query: FeedQuery,
) -> Result<Vec<FeedItem>, Failure> {
    let clauses = feed_clauses(query);
    let select = format!("SELECT seq, call, record FROM interlock_feed {clauses}");
    let item = |row: &Row| {
        let record = row.try_get(2).unwrap_or_default();
        Ok(decode_feed_item(row.try_get(0)?, row.try_get(1)?, record))
    };
    connections
        .query(&select, &[])
        .await?
        .iter()
        .map(item)
        .collect()
}

pub(super) async fn run_subjects(
    connections: &Connections,
    tenant: &str,
    id: &str,
    limit: usize,
) -> Result<Vec<String>, Failure> {
    let rows = connections
        .query(
            "SELECT subject FROM interlock_run_states WHERE tenant = $1 AND id = $2 LIMIT $3",
            &[
                (&column(tenant), Type::TEXT),
                (&column(id), Type::TEXT),
                (&row_limit(limit), Type::INT8),
            ],
        )
        .await?;
    rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
}

pub(super) async fn versions(
    connections: &Connections,
    ids: &[String],
) -> Result<Vec<(String, i64)>, Failure> {
    let ids: Vec<_> = ids.iter().map(|id| column(id)).collect();
    let select = "SELECT id, version FROM interlock_calls WHERE id = ANY ($1)";
    let rows = connections
        .query(select, &[(&ids, Type::TEXT_ARRAY)])
        .await?;
    rows.iter()
        .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)))
        .collect()
}

/// Also gives the server's time.
pub(super) async fn due(
    connections: &Connections,
    kinds: &[DueKind],
    limit: usize,
) -> Result<(Millis, Vec<Due>), Failure> {
    let mut parts = vec![
        "SELECT NULL::integer AS kind, now_ms AS since, NULL AS id, NULL AS tenant, NULL AS tool,
            false AS is_damaged, 0 AS turn FROM clock"
            .to_owned(),
    ];
    for (place, kind) in kinds.iter().enumerate() {
        let (since, of_kind) = match kind {
            DueKind::Timeout => ("due_at", "TRUE".into()),
            DueKind::Work(work) => ("work_at", format!("work = '{}'", work.name())),
        };
        parts.push(format!(
            "(SELECT {place}, {since}, id, tenant, tool, is_damaged,
                row_number() OVER (PARTITION BY tenant, tool ORDER BY {since})
             FROM interlock_calls WHERE {of_kind} AND {since} <= (SELECT now_ms FROM clock)
             ORDER BY 7, 2 LIMIT $1)"
        ));
    }
    let select = format!(
        "WITH clock AS (SELECT interlock_clock() AS now_ms) {} ORDER BY kind, turn, since",
        parts.join(" UNION ALL ")
    );
    let mut now = 0;
    let mut due = Vec::new();
    for row in connections
        .query(&select, &[(&row_limit(limit), Type::INT8)])
        .await?
    {
        let place: Option<i32> = row.try_get("kind")?;
        let Some(kind) = place.and_then(|place| kinds.get(place as usize)) else {
            now = row.try_get("since")?;
            continue;
        };
        due.push(Due {
            kind: *kind,
            id: row.try_get("id")?,
            tenant: row.try_get("tenant")?,
            tool: row.try_get("tool")?,
            since: row.try_get("since")?,
            is_set_aside: row.try_get("is_damaged")?,
        });
    }
    Ok((now, due))
}

pub(super) async fn counts(
    connections: &Connections,
    tenants: Option<&[String]>,
) -> Result<Counts, Failure> {
    let select = "SELECT count(*) FILTER (WHERE status = 'pending'), count(*) FILTER (WHERE status = 'unknown'),
            count(*) FILTER (WHERE is_damaged), count(*) FILTER (WHERE work = 'send')
        FROM interlock_calls
        WHERE status IN ('pending', 'unknown') AND kept_until = $1 AND ($2 IS NULL OR tenant = ANY ($2))";
    let tenants = tenants.map(|all| Vec::from_iter(all.iter().map(|tenant| column(tenant))));
    let row = connections
        .query_one(
            select,
            &[(&Millis::MAX, Type::INT8), (&tenants, Type::TEXT_ARRAY)],
        )
        .await?;
    let count = |column: usize| row.try_get(column).map(i64::unsigned_abs);
    Ok(Counts {
        pending: count(0)?,
        unknown: count(1)?,
        damaged: count(2)?,
        approved: count(3)?,
    })
}
