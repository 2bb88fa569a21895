//! The stores that schedules run on. A real one is asked while the virtual clock stands still.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use interlock_ledger::{Clock, Commit, CommitError, Committed, Millis, Store, StoreError};
use interlock_store::{MemoryStore, SqliteStore};
use tokio::runtime::{Builder, Runtime};

use crate::intercept::{Intercepted, Interceptor};
use crate::time::VirtualClock;

#[derive(Clone, Copy)]
pub enum StoreKind {
    Memory,
    Sqlite,
    #[cfg(all(unix, feature = "postgres"))]
    Postgres,
}

/// Gives each schedule an empty ledger. `None` is in memory.
pub struct Stores(Option<Arc<Database>>, Option<Runtime>);

type Action<T> = Box<dyn Fn(T) + Send + Sync>;

struct Database {
    store: Arc<dyn Store>,
    runtime: tokio::runtime::Handle,
    time: Arc<StoppedClock>,
    set_time: Action<Millis>,
    empty: Action<()>,
}

struct StoppedClock(AtomicI64);

/// A database, on one schedule's clock.
struct OnVirtualTime {
    database: Arc<Database>,
    clock: Arc<VirtualClock>,
}

impl StoreKind {
    pub fn name(self) -> &'static str {
        match self {
            StoreKind::Memory => "memory",
            StoreKind::Sqlite => "sqlite",
            #[cfg(all(unix, feature = "postgres"))]
            StoreKind::Postgres => "postgres",
        }
    }

    pub fn open(self) -> Stores {
        let open = match self {
            StoreKind::Memory => return Stores(None, None),
            StoreKind::Sqlite => open_sqlite,
            #[cfg(all(unix, feature = "postgres"))]
            StoreKind::Postgres => open_postgres,
        };
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        Stores(Some(Arc::new(open(&runtime))), Some(runtime))
    }
}

fn open_sqlite(runtime: &Runtime) -> Database {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ledger.db");
    let time = Arc::new(StoppedClock(0.into()));
    let store = SqliteStore::open(&path, time.clone()).unwrap();
    let file = std::sync::Mutex::new(rusqlite::Connection::open(&path).unwrap());
    let empty = move |()| {
        let _kept_until_the_end = &folder;
        let all = "BEGIN; DELETE FROM calls; DELETE FROM runs; DELETE FROM meters; DELETE FROM sums; DELETE FROM recent_names; COMMIT";
        file.lock().unwrap().execute_batch(all).unwrap();
    };
    Database {
        store: Arc::new(store),
        runtime: runtime.handle().clone(),
        time,
        set_time: Box::new(drop),
        empty: Box::new(empty),
    }
}

#[cfg(all(unix, feature = "postgres"))]
fn open_postgres(runtime: &Runtime) -> Database {
    let server = crate::postgres::Postgres::start_with("fsync = off\nautovacuum_naptime = 1s");
    let store = runtime
        .block_on(interlock_store::PostgresStore::open(&server.url))
        .unwrap();
    server.sql(
        "CREATE SEQUENCE virtual_time;
         CREATE OR REPLACE FUNCTION interlock_clock() RETURNS bigint LANGUAGE sql
             AS 'SELECT last_value FROM virtual_time'",
    );
    let connecting = tokio_postgres::connect(&server.url, tokio_postgres::NoTls);
    let (client, connection) = runtime.block_on(connecting).unwrap();
    runtime.spawn(connection);
    let execute = Arc::new(move |statements: &str| {
        let _kept_until_the_end = &server;
        wait_for(client.batch_execute(statements)).unwrap();
    });
    let also_execute = execute.clone();
    Database {
        store: Arc::new(store),
        runtime: runtime.handle().clone(),
        time: Arc::new(StoppedClock(0.into())),
        set_time: Box::new(move |now| execute(&format!("SELECT setval('virtual_time', {now})"))),
        empty: Box::new(move |()| {
            also_execute(
                "DELETE FROM interlock_calls; DELETE FROM interlock_run_states; DELETE FROM interlock_meters; DELETE FROM interlock_sums",
            );
        }),
    }
}

impl Stores {
    pub fn empty(&self, clock: Arc<VirtualClock>) -> Arc<dyn Store> {
        let (Some(database), Some(_)) = (self.0.clone(), &self.1) else {
            return Arc::new(MemoryStore::new(clock));
        };
        (database.empty)(());
        Arc::new(Intercepted(Arc::new(OnVirtualTime { database, clock })))
    }
}

impl Clock for StoppedClock {
    fn now(&self) -> Millis {
        self.0.load(Ordering::SeqCst)
    }
}

impl OnVirtualTime {
    fn ask<T>(&self, operation: impl Future<Output = T>) -> T {
        let database = &self.database;
        let now = self.clock.now();
        if database.time.0.swap(now, Ordering::SeqCst) != now {
            (database.set_time)(now);
        }
        let _real_time = database.runtime.enter();
        wait_for(operation)
    }
}

#[async_trait]
impl Interceptor for OnVirtualTime {
    fn store(&self) -> &Arc<dyn Store> {
        &self.database.store
    }

    async fn run<T: Send>(
        &self,
        _: &'static str,
        operation: BoxFuture<'_, Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        Ok(self.ask(operation).unwrap())
    }

    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed, CommitError> {
        let result = self.ask(self.database.store.commit(commit));
        assert!(
            !matches!(
                result,
                Err(CommitError::NotCommitted(_) | CommitError::Unknown(_))
            ),
            "{result:?}"
        );
        result
    }

    fn now(&self) -> Millis {
        self.clock.now()
    }
}

/// Blocks the thread, and with it the paused runtime, whose clock would otherwise jump ahead.
fn wait_for<T>(future: impl Future<Output = T>) -> T {
    struct Unpark(std::thread::Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(std::thread::current())));
    let mut future = pin!(tokio::task::coop::unconstrained(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return value,
            Poll::Pending => std::thread::park(),
        }
    }
}
