//! One database transaction for many of the ledger's: lock and load in one round trip, write and commit in another.
//!
//! Names, runs and meters may not exist yet, so they get advisory locks. Calls get row locks. Each kind is taken in
//! one order, and the first before the second, so no two batches deadlock.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use deadpool_postgres::Object;
use interlock_contract::Digest;
use interlock_engine::{Decide, Lookup, Millis, Run, StoreError};
use tokio_postgres::Row;

use super::pipeline::{Bound, Value, each, in_order};
use super::rows::write_calls;
use super::{Outcome, column};
use crate::record::{decode, decode_call, encode};
use crate::tables::Tables;

/// A gateway that freezes loses its locks well within a lease. No setting of the server's may skip the sync.
/// The planner must not scan a table that was small when it last looked.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '3s';
    SET LOCAL lock_timeout = '4s'; SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL plan_cache_mode = force_generic_plan;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
const LOCK: &str = "SELECT count(pg_advisory_xact_lock(key)) FROM unnest($1::bigint[]) key";
const LOAD_RUNS: &str = "SELECT run.name, run.record, wanted.with_calls
    FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::boolean[]) wanted (tenant, subject, first, last, with_calls),
    LATERAL (SELECT * FROM interlock_runs WHERE tenant = wanted.tenant AND subject = wanted.subject
        AND id BETWEEN wanted.first AND wanted.last ORDER BY seq DESC LIMIT 1) run ORDER BY run.seq";
const LOAD_BINDINGS: &str = "SELECT name, call FROM interlock_bindings WHERE name = ANY($1)";
const LOAD_CALLS: &str = "SELECT id, record, output FROM interlock_calls
    WHERE id = ANY($2::text[] || ARRAY(SELECT call FROM interlock_bindings WHERE name = ANY($1))) ORDER BY seq FOR UPDATE";
const LOAD_METERS: &str = "SELECT name, record FROM interlock_meters WHERE name = ANY($1)";
const UNBIND: &str = "DELETE FROM interlock_bindings WHERE name = ANY($1) AND (name, call) IN (SELECT * FROM unnest($1::bytea[], $2::text[]))";
const BIND: &str = "INSERT INTO interlock_bindings SELECT * FROM unnest($1::bytea[], $2::text[]) ON CONFLICT DO NOTHING";
const SAVE_RUNS: &str = "INSERT INTO interlock_runs (name, tenant, subject, id, updated_at, record)
    SELECT * FROM unnest($1::bytea[], $2::text[], $3::text[], $4::text[], $5::bigint[], $6::text[])
    ON CONFLICT (name) DO UPDATE SET updated_at = excluded.updated_at, record = excluded.record";
const SAVE_METERS: &str =
    "INSERT INTO interlock_meters SELECT * FROM unnest($1::bytea[], $2::bigint[], $3::text[])
    ON CONFLICT (name) DO UPDATE SET expires_at = excluded.expires_at, record = excluded.record";

#[derive(Default)]
pub(super) struct Batch {
    now: Millis,
    tables: Tables,
    /// The ids and names that lead to a record that cannot be read. Only what needs one fails.
    damaged: (HashSet<String>, HashSet<Digest>),
    changed_calls: BTreeSet<usize>,
    /// Whether each is now bound.
    changed_bindings: BTreeMap<(Digest, String), bool>,
    changed_runs: HashSet<Digest>,
    changed_meters: BTreeSet<Digest>,
}

impl Batch {
    pub async fn begin(client: &Object, lookups: &[Lookup]) -> Outcome<Self> {
        let runs: Vec<_> = lookups
            .iter()
            .filter_map(|lookup| lookup.run.as_ref())
            .collect();
        let mut names: Vec<_> = lookups
            .iter()
            .flat_map(|lookup| lookup.names.iter().copied())
            .collect();
        let meters: Vec<_> = lookups
            .iter()
            .flat_map(|lookup| lookup.meters.iter().copied())
            .collect();
        let locked = names
            .iter()
            .chain(&meters)
            .copied()
            .chain(runs.iter().map(|run| run.family()));
        let keys: BTreeSet<_> = locked
            .map(|name| {
                name.0
                    .iter()
                    .fold(0_i64, |key, byte| key << 8 | i64::from(*byte))
            })
            .collect();

        let mut first = vec![Bound::new(LOCK, vec![Box::new(Vec::from_iter(keys))])];
        // In a series, digits follow the id, and a colon sorts just after them.
        let last: Vec<_> = runs
            .iter()
            .map(|run| {
                format!(
                    "{}{}",
                    column(&run.id),
                    if run.is_series { ":" } else { "" }
                )
            })
            .collect();
        let wanted = Bound::new(
            LOAD_RUNS,
            vec![
                each(&runs, |run| column(&run.tenant)),
                each(&runs, |run| column(&run.subject)),
                each(&runs, |run| column(&run.id)),
                Box::new(last),
                each(&runs, |run| run.with_calls),
            ],
        );
        let (mut batch, mut begin) = (Batch::default(), Some(BEGIN));
        // A run's name leads to its calls, so that takes a round trip more.
        if !runs.is_empty() {
            first.push(wanted);
            for row in in_order(client, begin.take(), std::mem::take(&mut first), None)
                .await?
                .pop()
                .unwrap_or_default()
            {
                let run: Run = decode(row.try_get(1)?)?;
                names.extend(row.try_get::<_, bool>(2)?.then(|| run.name()));
                batch.tables.runs.extend(Some(run));
            }
            batch.tables.runs.dedup();
        }

        let ids: Vec<_> = lookups
            .iter()
            .flat_map(|lookup| &lookup.calls)
            .map(|id| column(id))
            .collect();
        first.extend([
            Bound::new(LOAD_CALLS, vec![bytes(&names), Box::new(ids)]),
            Bound::new(LOAD_BINDINGS, vec![bytes(&names)]).unless(names.is_empty()),
            Bound::new(LOAD_METERS, vec![bytes(&meters)]).unless(meters.is_empty()),
            // Read once every lock is had.
            Bound::new("SELECT interlock_now()", Vec::new()),
        ]);
        let mut found = in_order(client, begin, first, None).await?;
        let [now, meters, bindings, calls] = [(); 4].map(|()| found.pop().unwrap_or_default());
        batch.now = now.first().map_or(Ok(0), |row| row.try_get(0))?;
        batch.take_in(&calls, &bindings, &meters)?;
        Ok(batch)
    }

    fn take_in(&mut self, calls: &[Row], bindings: &[Row], meters: &[Row]) -> Outcome<()> {
        let name = |row: &Row| {
            Outcome::Ok(Digest(
                row.try_get::<_, &[u8]>(0)?.try_into().unwrap_or_default(),
            ))
        };
        for row in calls {
            match decode_call(row.try_get(1)?, row.try_get(2)?) {
                Ok(call) => self.tables.put(call),
                Err(_) => self.damaged.0.extend([row.try_get::<_, String>(0)?]),
            }
        }
        for row in bindings {
            let binding = (name(row)?, row.try_get(1)?);
            self.damaged
                .1
                .extend(self.damaged.0.contains(&binding.1).then_some(binding.0));
            self.tables.bindings.extend(self.tables.binding(&binding));
        }
        for row in meters {
            self.tables
                .meters
                .insert(name(row)?, decode(row.try_get(1)?)?);
        }
        Ok(())
    }

    pub fn apply(&mut self, lookup: Lookup, decide: Decide) -> Result<(), StoreError> {
        let (ids, names) = &self.damaged;
        let needs_damaged = lookup.calls.iter().any(|id| ids.contains(id))
            || lookup.names.iter().any(|name| names.contains(name));
        let mut snapshot = self.tables.load(lookup, self.now);
        if needs_damaged
            || (!names.is_empty()
                && snapshot
                    .run()
                    .is_some_and(|run| names.contains(&run.name())))
        {
            return Err(StoreError("a record in the ledger is damaged".into()));
        }
        decide(&mut snapshot);
        let changes = snapshot.into_changes();
        let ids: Vec<_> = changes.calls.iter().map(|call| call.id.clone()).collect();
        self.changed_bindings.extend(
            changes
                .unbound
                .iter()
                .map(|binding| (binding.clone(), false)),
        );
        self.changed_bindings
            .extend(changes.bound.iter().map(|binding| (binding.clone(), true)));
        self.changed_runs
            .extend(changes.run.as_ref().map(Run::name));
        self.changed_meters
            .extend(changes.meters.iter().map(|(name, _)| *name));
        self.tables.save(changes);
        self.changed_calls
            .extend(ids.iter().filter_map(|id| self.tables.places.get(id)));
        Ok(())
    }

    pub async fn commit(&self, client: &Object) -> Outcome<()> {
        let calls: Vec<_> = self
            .changed_calls
            .iter()
            .filter_map(|place| self.tables.calls.get(place))
            .collect();
        let runs: Vec<_> = self
            .tables
            .runs
            .iter()
            .filter(|run| self.changed_runs.contains(&run.name()))
            .collect();
        let meters: Vec<_> = self
            .changed_meters
            .iter()
            .filter_map(|name| self.tables.meters.get_key_value(name))
            .collect();
        let mut writes = vec![write_calls(&calls, true)?];
        for (statement, is_bound) in [(UNBIND, false), (BIND, true)] {
            let pairs = self
                .changed_bindings
                .iter()
                .filter(|(_, now)| **now == is_bound);
            let (names, ids): (Vec<_>, Vec<_>) =
                pairs.map(|((name, id), _)| (&name.0[..], id)).unzip();
            let is_empty = ids.is_empty();
            writes
                .push(Bound::new(statement, vec![Box::new(names), Box::new(ids)]).unless(is_empty));
        }
        let records = runs.iter().map(encode).collect::<Result<Vec<_>, _>>()?;
        writes.push(
            Bound::new(
                SAVE_RUNS,
                vec![
                    each(&runs, |run| run.name().0.to_vec()),
                    each(&runs, |run| column(&run.tenant)),
                    each(&runs, |run| column(&run.subject)),
                    each(&runs, |run| column(&run.id)),
                    each(&runs, |run| run.updated_at),
                    Box::new(records),
                ],
            )
            .unless(runs.is_empty()),
        );
        let records = meters
            .iter()
            .map(|(_, meter)| encode(meter))
            .collect::<Result<Vec<_>, _>>()?;
        writes.push(
            Bound::new(
                SAVE_METERS,
                vec![
                    each(&meters, |meter| &meter.0.0[..]),
                    each(&meters, |meter| meter.1.expires_at),
                    Box::new(records),
                ],
            )
            .unless(meters.is_empty()),
        );
        // If a write fails, the commit behind it is a rollback.
        in_order(client, None, writes, Some("COMMIT"))
            .await
            .map(drop)
    }
}

fn bytes(names: &[Digest]) -> Value<'_> {
    each(names, |name| &name.0[..])
}
