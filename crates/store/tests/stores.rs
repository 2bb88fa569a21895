//! One suite for every store, and what only a file can get wrong.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use interlock_contract::{Digest, Effect};
use interlock_engine::{
    Call, Caller, Filter, KeptContract, Lookup, Millis, Output, RealWorld, Snapshot, Status, Store, World,
};
use interlock_json::{Raw, WriteJson};
use interlock_store::{MemoryStore, SqliteStore};

const START: Millis = 1_800_000_000_000;

struct Clock(AtomicI64);

impl World for Clock {
    fn now(&self) -> Millis {
        self.0.load(Ordering::SeqCst)
    }

    fn random(&self) -> u128 {
        RealWorld.random()
    }
}

fn call(clock: &Clock, tenant: &str, status: Status) -> Call {
    let arguments = Raw::new(r#"{"id":18446744073709551617,"price":10.10}"#).unwrap().to_raw();
    let mut call = Call::received(
        clock.new_id(),
        &Caller::anonymous(tenant, "agent"),
        "tool",
        arguments.clone(),
        clock.now(),
    );
    (call.status, call.effect, call.output) = (status, Some(Effect::Write), Some(Output::Value(arguments)));
    call.settled_at = (status != Status::Unknown).then(|| clock.now());
    call
}

async fn transact<T: Send + 'static>(
    store: &dyn Store,
    names: &[Digest],
    decide: impl FnOnce(&mut Snapshot) -> T + Send + 'static,
) -> T {
    let (decided, decision) = tokio::sync::oneshot::channel();
    let lookup = Lookup { names: names.into(), ..Lookup::default() };
    store.transact(lookup, Box::new(move |snapshot| drop(decided.send(decide(snapshot))))).await.unwrap();
    decision.await.unwrap()
}

async fn ids(store: &dyn Store, filter: Filter) -> Vec<String> {
    store
        .query(Filter { limit: if filter.limit == 0 { 1000 } else { filter.limit }, ..filter })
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
    transact(store, &[name], move |snapshot| snapshot.bound(Some(name)).into_iter().cloned().collect()).await
}

async fn a_call_comes_back_whole_by_its_name(store: Arc<dyn Store>, clock: Arc<Clock>) {
    let (name, kept) = (Digest::of(&["name"]), call(&clock, "a'; DROP TABLE calls; --", Status::Succeeded));
    put_bound(&*store, name, kept.clone()).await;
    assert_eq!(bound(&*store, name).await, std::slice::from_ref(&kept));
    assert_eq!(bound(&*store, Digest::of(&["other"])).await, []);
    transact(&*store, &[name], move |snapshot| snapshot.unbind(name, &kept.id)).await;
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

async fn a_transaction_that_nobody_awaits_keeps_its_place(store: Arc<dyn Store>, clock: Arc<Clock>) {
    let (name, first) = (Digest::of(&["name"]), call(&clock, "a", Status::Running));
    let decide = move |snapshot: &mut Snapshot| {
        snapshot.bind(name, &first.id);
        snapshot.put(first);
    };
    drop(store.transact(Lookup::default(), Box::new(decide)));
    assert_eq!(bound(&*store, name).await.len(), 1);
}

async fn queries_filter_and_page_newest_first(store: Arc<dyn Store>, clock: Arc<Clock>) {
    let calls =
        [("a", Status::Succeeded), ("b", Status::Unknown), ("a", Status::Refused), ("a", Status::Unknown)]
            .map(|(tenant, status)| call(&clock, tenant, status));
    store.append(calls.clone().into()).await.unwrap();
    store.append(calls.clone().into()).await.unwrap();
    let id = |index: usize| calls[index].id.clone();
    let cases = [
        (Filter::default(), vec![3, 2, 1, 0]),
        (Filter { tenant: Some("a".into()), limit: 2, ..Filter::default() }, vec![3, 2]),
        (Filter { status: Some(Status::Unknown), ..Filter::default() }, vec![3, 1]),
        (Filter { before: Some(id(2)), ..Filter::default() }, vec![1, 0]),
        (Filter { after: Some(id(0)), admitted_writes: true, ..Filter::default() }, vec![3, 1]),
        (Filter { tool: Some("other".into()), ..Filter::default() }, vec![]),
        (Filter { due: true, ..Filter::default() }, vec![]),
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
    clock.0.store(START + 10_000, Ordering::SeqCst);
    let young = call(&clock, "a", Status::Succeeded);
    store.append([young.clone()].into()).await.unwrap();

    assert_eq!(store.prune(Duration::from_secs(5), 100).await.unwrap(), 1);
    assert_eq!(ids(&*store, Filter::default()).await, [young.id, unsettled.id]);
    assert_eq!(bound(&*store, name).await, []);
}

async fn contracts_are_kept_by_digest(store: Arc<dyn Store>, _: Arc<Clock>) {
    let contract = KeptContract { digest: "d".into(), tool: "tool".into(), text: "text".to_raw() };
    store.keep_contracts(vec![contract.clone(), contract.clone()]).await.unwrap();
    assert_eq!(
        (store.contract("d").await.unwrap(), store.contract("e").await.unwrap()),
        (Some(contract), None)
    );
}

macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::*;

            #[tokio::test(flavor = "multi_thread")]
            async fn in_memory() {
                let clock = Arc::new(Clock(START.into()));
                super::$test(Arc::new(MemoryStore::new(clock.clone())), clock).await;
            }

            #[tokio::test(flavor = "multi_thread")]
            async fn on_sqlite() {
                let (clock, folder) = (Arc::new(Clock(START.into())), tempfile::tempdir().unwrap());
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
}

#[test]
fn many_can_create_one_file_together() {
    for _ in 0..5 {
        let folder = tempfile::tempdir().unwrap();
        let open = || {
            SqliteStore::open(&folder.path().join("new folder/ledger.db"), Arc::new(RealWorld))
                .map(drop)
                .map_err(|error| error.to_string())
        };
        let opened: Vec<_> = std::thread::scope(|scope| {
            [(); 8].map(|()| scope.spawn(open)).map(|thread| thread.join().unwrap()).into()
        });
        assert_eq!(opened, vec![Ok(()); 8]);
    }
}

#[test]
fn a_file_that_is_not_ours_or_is_newer_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let [text, foreign, newer] = ["text", "foreign", "newer"].map(|name| folder.path().join(name));
    std::fs::write(&text, "notes ".repeat(100)).unwrap();
    rusqlite::Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE theirs (a)").unwrap();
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
        let error = SqliteStore::open(&path, Arc::new(RealWorld)).map(drop).unwrap_err().to_string();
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
        assert_eq!(folder.path().join(file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
