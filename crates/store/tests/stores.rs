//! One suite for every store, and what only a file can get wrong.
#![allow(clippy::unwrap_used, clippy::expect_used)]

#[cfg(all(unix, feature = "postgres"))]
#[path = "../../../tests/support/postgres.rs"]
mod postgres;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use interlock_contract::{Digest, Effect};
use interlock_engine::{
    Call, Caller, Filter, KeptContract, Lookup, Meter, Millis, Output, RealWorld, Run, RunLookup,
    Snapshot, Status, Store, World,
};
use interlock_json::{Raw, WriteJson};
use interlock_store::{MemoryStore, SqliteStore};

const START: Millis = 1_800_000_000_000;

/// The time, and what tells a database of it.
struct Clock(AtomicI64, Box<dyn Fn(Millis) + Send + Sync>);

impl Clock {
    fn start(tell: impl Fn(Millis) + Send + Sync + 'static) -> Arc<Self> {
        tell(START);
        Arc::new(Clock(START.into(), Box::new(tell)))
    }

    fn set(&self, now: Millis) {
        self.0.store(now, Ordering::SeqCst);
        self.1(now);
    }
}

impl World for Clock {
    fn now(&self) -> Millis {
        self.0.load(Ordering::SeqCst)
    }

    fn random(&self) -> u128 {
        RealWorld.random()
    }
}

fn call(clock: &Clock, tenant: &str, status: Status) -> Call {
    let arguments = Raw::new(r#"{"id":18446744073709551617,"price":10.10}"#)
        .unwrap()
        .to_raw();
    let mut call = Call::received(
        clock.new_id(),
        &Caller::anonymous(tenant, "agent"),
        "tool",
        arguments.clone(),
        clock.now(),
    );
    (call.status, call.effect, call.output) =
        (status, Some(Effect::Write), Some(Output::Value(arguments)));
    call.settled_at = (status != Status::Unknown).then(|| clock.now());
    call
}

async fn transact<T: Send + 'static>(
    store: &dyn Store,
    names: &[Digest],
    decide: impl FnOnce(&mut Snapshot) -> T + Send + 'static,
) -> T {
    let (decided, decision) = tokio::sync::oneshot::channel();
    let lookup = Lookup {
        names: names.into(),
        ..Lookup::default()
    };
    store
        .transact(
            lookup,
            Box::new(move |snapshot| drop(decided.send(decide(snapshot)))),
        )
        .await
        .unwrap();
    decision.await.unwrap()
}

async fn ids(store: &dyn Store, filter: Filter) -> Vec<String> {
    store
        .query(Filter {
            limit: if filter.limit == 0 {
                1000
            } else {
                filter.limit
            },
            ..filter
        })
        .await
        .unwrap()
        .calls
        .into_iter()
        .map(|call| call.id)
        .collect()
}

async fn put_bound(store: &dyn Store, name: Digest, call: Call) {
    transact(store, &[name], move |snapshot| {
        snapshot.bind(name, &call.id);
        snapshot.put(call);
    })
    .await;
}

async fn bound(store: &dyn Store, name: Digest) -> Vec<Call> {
    transact(store, &[name], move |snapshot| {
        snapshot.bound(Some(name)).into_iter().cloned().collect()
    })
    .await
}

async fn a_call_comes_back_whole_by_its_name(store: Arc<dyn Store>, clock: Arc<Clock>) {
    let (name, kept) = (
        Digest::of(&["name"]),
        call(&clock, "a'; DROP TABLE calls; --\0", Status::Succeeded),
    );
    put_bound(&*store, name, kept.clone()).await;
    assert_eq!(bound(&*store, name).await, std::slice::from_ref(&kept));
    assert_eq!(bound(&*store, Digest::of(&["other"])).await, []);
    transact(&*store, &[name], move |snapshot| {
        snapshot.unbind(name, &kept.id)
    })
    .await;
    assert_eq!(bound(&*store, name).await, []);
}

async fn of_racing_admissions_one_wins(store: Arc<dyn Store>, clock: Arc<Clock>) {
    let name = Digest::of(&["name"]);
    let racers = (0..32).map(|_| {
        let (store, call) = (store.clone(), call(&clock, "a", Status::Running));
        tokio::spawn(async move {
            transact(&*store, &[name], move |snapshot| {
                if snapshot.bound(Some(name)).is_empty() {
                    snapshot.bind(name, &call.id);
                    snapshot.put(call);
                }
            })
            .await;
        })
    });
    futures_util::future::try_join_all(racers).await.unwrap();
    assert_eq!(ids(&*store, Filter::default()).await.len(), 1);
}

async fn a_transaction_that_nobody_awaits_keeps_its_place(
    store: Arc<dyn Store>,
    clock: Arc<Clock>,
) {
    let (name, first) = (Digest::of(&["name"]), call(&clock, "a", Status::Running));
    let decide = move |snapshot: &mut Snapshot| {
        snapshot.bind(name, &first.id);
        snapshot.put(first);
    };
    drop(store.transact(Lookup::default(), Box::new(decide)));
    assert_eq!(bound(&*store, name).await.len(), 1);
}

async fn queries_filter_and_page_newest_first(store: Arc<dyn Store>, clock: Arc<Clock>) {
    let calls = [
        ("a", Status::Succeeded),
        ("b", Status::Unknown),
        ("a", Status::Refused),
        ("a", Status::Unknown),
    ]
    .map(|(tenant, status)| call(&clock, tenant, status));
    store.append(calls.clone().into()).await.unwrap();
    store.append(calls.clone().into()).await.unwrap();
    let id = |index: usize| calls[index].id.clone();
    let cases = [
        (Filter::default(), vec![3, 2, 1, 0]),
        (
            Filter {
                tenant: Some("a".into()),
                limit: 2,
                ..Filter::default()
            },
            vec![3, 2],
        ),
        (
            Filter {
                status: Some(Status::Unknown),
                ..Filter::default()
            },
            vec![3, 1],
        ),
        (
            Filter {
                before: Some(id(2)),
                ..Filter::default()
            },
            vec![1, 0],
        ),
        (
            Filter {
                after: Some(id(0)),
                admitted_writes: true,
                ..Filter::default()
            },
            vec![3, 1],
        ),
        (
            Filter {
                tool: Some("other".into()),
                ..Filter::default()
            },
            vec![],
        ),
        (
            Filter {
                due: true,
                ..Filter::default()
            },
            vec![],
        ),
        (
            Filter {
                unsettled: true,
                ..Filter::default()
            },
            vec![3, 1],
        ),
    ];
    for (filter, expected) in cases {
        assert_eq!(
            ids(&*store, filter.clone()).await,
            expected.into_iter().map(id).collect::<Vec<_>>(),
            "{filter:?}"
        );
    }
}

async fn pruning_spares_the_young_and_the_unsettled(store: Arc<dyn Store>, clock: Arc<Clock>) {
    let (name, unsettled) = (Digest::of(&["name"]), call(&clock, "a", Status::Unknown));
    put_bound(&*store, name, call(&clock, "a", Status::Succeeded)).await;
    store.append([unsettled.clone()].into()).await.unwrap();
    clock.set(START + 10_000);
    let young = call(&clock, "a", Status::Succeeded);
    store.append([young.clone()].into()).await.unwrap();

    assert_eq!(store.prune(Duration::from_secs(5), 100).await.unwrap(), 1);
    assert_eq!(
        ids(&*store, Filter::default()).await,
        [young.id, unsettled.id]
    );
    assert_eq!(bound(&*store, name).await, []);
}

async fn contracts_are_kept_by_digest(store: Arc<dyn Store>, _: Arc<Clock>) {
    let contract = KeptContract {
        digest: "d".into(),
        tool: "tool".into(),
        text: "text".to_raw(),
    };
    store
        .keep_contracts(vec![contract.clone(), contract.clone()])
        .await
        .unwrap();
    assert_eq!(
        (
            store.contract("d").await.unwrap(),
            store.contract("e").await.unwrap()
        ),
        (Some(contract), None)
    );
}

async fn runs_and_meters_come_back_and_a_series_gives_its_newest(
    store: Arc<dyn Store>,
    clock: Arc<Clock>,
) {
    let mut meter = Meter::default();
    meter.expires_at = START + 1000;
    let mut member = call(&clock, "a", Status::Unknown);
    member.run = Some("s-10".into());
    for (tenant, id) in [("a", "s-9"), ("a", "s-10"), ("b", "s-11"), ("a", "t-1")] {
        let (mut run, meter, member) = (Run::default(), meter.clone(), member.clone());
        (run.tenant, run.id) = (tenant.into(), id.into());
        transact(&*store, &[], move |snapshot| {
            if member.run.as_ref() == Some(&run.id) {
                snapshot.bind(run.name(), &member.id);
                snapshot.put(member);
            }
            snapshot.put_meter(Digest::of(&["meter"]), meter);
            snapshot.put_run(run);
        })
        .await;
    }
    let look = async |id: &str, is_series| {
        let run = Some(RunLookup {
            tenant: "a".into(),
            subject: String::new(),
            id: id.into(),
            is_series,
            with_calls: true,
        });
        let (seen, snapshot) = tokio::sync::oneshot::channel();
        let lookup = Lookup {
            run,
            meters: vec![Digest::of(&["meter"])],
            ..Lookup::default()
        };
        store
            .transact(
                lookup,
                Box::new(|snapshot| drop(seen.send(snapshot.clone()))),
            )
            .await
            .unwrap();
        let snapshot = snapshot.await.unwrap();
        (
            snapshot.run().map(|run| run.id.clone()),
            snapshot.calls().count(),
            snapshot.meter(Digest::of(&["meter"])).cloned(),
        )
    };
    assert_eq!(
        look("s-", true).await,
        (Some("s-10".into()), 1, Some(meter.clone()))
    );
    assert_eq!(
        [look("s-9", false).await.0, look("s-", false).await.0],
        [Some("s-9".into()), None]
    );
    assert_eq!(
        ids(
            &*store,
            Filter {
                run: member.run,
                ..Filter::default()
            }
        )
        .await,
        [member.id]
    );

    clock.set(START + 10_000);
    assert_eq!(
        store.prune(Duration::from_secs(5), 100).await.unwrap(),
        3,
        "a run with a call left stays"
    );
    assert_eq!(look("s-", true).await, (Some("s-10".into()), 1, None));
}

macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[tokio::test(flavor = "multi_thread")]
            async fn in_memory() {
                let clock = Clock::start(drop);
                super::$test(Arc::new(MemoryStore::new(clock.clone())), clock).await;
            }

            #[cfg(all(unix, feature = "postgres"))]
            #[tokio::test(flavor = "multi_thread")]
            async fn on_postgres() {
                let server = postgres::Postgres::start();
                let store = interlock_store::PostgresStore::open(&server.url).await.unwrap();
                let stop_at = |now| format!("CREATE OR REPLACE FUNCTION interlock_now() RETURNS bigint LANGUAGE sql AS 'SELECT {now}'");
                let clock = Clock::start(move |now| drop(server.sql(&stop_at(now))));
                super::$test(Arc::new(store), clock.clone()).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn on_sqlite() {
                let (clock, folder) = (Clock::start(drop), tempfile::tempdir().unwrap());
                super::$test(Arc::new(SqliteStore::open(&folder.path().join("ledger.db"), clock.clone()).unwrap()), clock).await;
            }
        }
    )*};
}

on_every_store! {
    a_call_comes_back_whole_by_its_name,
    of_racing_admissions_one_wins,
    a_transaction_that_nobody_awaits_keeps_its_place,
    queries_filter_and_page_newest_first,
    pruning_spares_the_young_and_the_unsettled,
    contracts_are_kept_by_digest,
    runs_and_meters_come_back_and_a_series_gives_its_newest,
}

#[tokio::test]
async fn a_name_is_found_by_every_process_before_and_after_either_has_merged_the_index() {
    let (clock, folder) = (Clock::start(drop), tempfile::tempdir().unwrap());
    let path = folder.path().join("ledger.db");
    let stores = [(); 2].map(|()| SqliteStore::open(&path, clock.clone()).unwrap());
    let name = |round: usize, number: usize| Digest::of(&[&round.to_string(), &number.to_string()]);
    let mut alike = name(0, 0);
    alike.0[31] ^= 1;
    for round in 0..8 {
        let (kept, names) = (
            call(&clock, "a", Status::Succeeded),
            (0..10_000).map(move |number| name(round, number)),
        );
        transact(&stores[round % 2], &[], move |snapshot| {
            names
                .chain([alike])
                .for_each(|name| snapshot.bind(name, &kept.id));
            snapshot.put(kept);
        })
        .await;
        let id = bound(&stores[0], name(round, 1)).await[0].id.clone();
        transact(&stores[1 - round % 2], &[], move |snapshot| {
            [alike, name(round, 1)]
                .into_iter()
                .for_each(|name| snapshot.unbind(name, &id))
        })
        .await;
        for (store, earlier) in stores
            .iter()
            .flat_map(|store| (0..=round).map(move |earlier| (store, earlier)))
        {
            for (name, calls) in [
                (name(earlier, 0), 1),
                (name(earlier, 9999), 1),
                (name(earlier, 1), 0),
                (alike, 0),
            ] {
                assert_eq!(
                    bound(store, name).await.len(),
                    calls,
                    "round {round}, of {earlier}"
                );
            }
        }
    }
    let count = "SELECT count(*) FROM name_index";
    assert!(
        rusqlite::Connection::open(&path)
            .unwrap()
            .query_row(count, [], |row| row.get::<_, i64>(0))
            .unwrap()
            > 30_000
    );
}

#[test]
fn many_can_create_one_file_together() {
    for _ in 0..5 {
        let folder = tempfile::tempdir().unwrap();
        let open = || {
            SqliteStore::open(
                &folder.path().join("new folder/ledger.db"),
                Arc::new(RealWorld),
            )
            .map(drop)
            .map_err(|error| error.to_string())
        };
        let opened: Vec<_> = std::thread::scope(|scope| {
            [(); 8]
                .map(|()| scope.spawn(open))
                .map(|thread| thread.join().unwrap())
                .into()
        });
        assert_eq!(opened, vec![Ok(()); 8]);
    }
}

#[test]
fn a_file_that_is_not_ours_or_is_newer_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let [text, foreign, newer] = ["text", "foreign", "newer"].map(|name| folder.path().join(name));
    std::fs::write(&text, "notes ".repeat(100)).unwrap();
    rusqlite::Connection::open(&foreign)
        .unwrap()
        .execute_batch("CREATE TABLE theirs (a)")
        .unwrap();
    rusqlite::Connection::open(&newer)
        .unwrap()
        .execute_batch("PRAGMA application_id = 0x494C434B; PRAGMA user_version = 99")
        .unwrap();
    for (path, says) in [
        (text, "not an Interlock ledger"),
        (foreign, "not an Interlock ledger"),
        (newer, "Upgrade Interlock"),
    ] {
        let before = std::fs::read(&path).unwrap();
        let error = SqliteStore::open(&path, Arc::new(RealWorld))
            .map(drop)
            .unwrap_err()
            .to_string();
        assert!(error.contains(says), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

#[cfg(unix)]
#[test]
fn only_the_owner_can_read_the_file() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let _store = SqliteStore::open(&folder.path().join("ledger.db"), Arc::new(RealWorld)).unwrap();
    for file in ["ledger.db", "ledger.db-wal"] {
        assert_eq!(
            folder
                .path()
                .join(file)
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
    }
}

#[tokio::test]
async fn a_file_of_the_first_format_is_migrated_with_its_calls() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.db");
    let record = r#"{"id":"1","tenant":"a","subject":"","agent":"b","tool":"pay","effect":"write","contract_version":null,"contract_digest":null,
        "arguments":{"cents":10.10},"status":"succeeded","attempts":1,"story":[{"at":1,"kind":"sent"}],"created_at":1,"admitted_at":1,"updated_at":2,
        "settled_at":2,"sends":1,"delivery":"done","holds_unknown":true,"window_ms":0}"#;
    let old = rusqlite::Connection::open(&path).unwrap();
    old.execute_batch(concat!(
        include_str!("../src/sqlite/migrations/0001_calls.sql"),
        "PRAGMA application_id = 0x494C434B; PRAGMA user_version = 1"
    ))
    .unwrap();
    old.execute(
        r#"INSERT INTO calls VALUES (1, '1', 'a', '', 'pay', 1, 'succeeded', 2, 2, NULL, ?1, '{"value":7}')"#,
        [record],
    )
    .unwrap();
    old.execute(
        "INSERT INTO bindings VALUES (?1, 1)",
        [Digest::of(&["key"]).0],
    )
    .unwrap();
    drop(old);

    let calls = bound(
        &SqliteStore::open(&path, Arc::new(RealWorld)).unwrap(),
        Digest::of(&["key"]),
    )
    .await;
    assert_eq!(
        (
            calls[0].status,
            calls[0].arguments.as_str(),
            calls[0].output.as_ref().unwrap().result().as_str()
        ),
        (Status::Succeeded, r#"{"cents":10.10}"#, "7")
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_file_that_was_moved_away_takes_no_more_writes() {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(&folder.path().join("ledger.db"), Arc::new(RealWorld)).unwrap();
    std::fs::rename(
        folder.path().join("ledger.db"),
        folder.path().join("moved.db"),
    )
    .unwrap();
    assert!(
        store
            .transact(Lookup::default(), Box::new(|_| {}))
            .await
            .unwrap_err()
            .0
            .contains("moved or deleted")
    );
}

#[cfg(all(unix, feature = "postgres"))]
#[tokio::test(flavor = "multi_thread")]
async fn nodes_that_start_together_migrate_once_and_lose_no_update() {
    let server = postgres::Postgres::start();
    let open = || interlock_store::PostgresStore::open(&server.url);
    let nodes = futures_util::future::try_join_all((0..6).map(|_| open()))
        .await
        .unwrap();
    let (clock, names) = (
        Clock::start(drop),
        ["a", "b"].map(|name| Digest::of(&[name])),
    );
    let counter = call(&clock, "a", Status::Running);
    for name in names {
        put_bound(&nodes[0], name, counter.clone()).await;
    }
    // One call, reached by two names, which no lock on a name can guard.
    let add = async |(node, name): (_, Digest)| {
        for _ in 0..20 {
            transact(node, &[name], |snapshot| {
                snapshot.edit_each(|_| true, |call| call.attempts += 1)
            })
            .await;
        }
    };
    futures_util::future::join_all(
        nodes
            .iter()
            .map(|node| node as &dyn Store)
            .zip(names.into_iter().cycle())
            .map(add),
    )
    .await;
    assert_eq!(bound(&nodes[0], names[0]).await[0].attempts, 120);

    server.sql("UPDATE interlock_version SET version = 99");
    assert!(
        open()
            .await
            .map(drop)
            .unwrap_err()
            .0
            .contains("upgrade Interlock")
    );
}
