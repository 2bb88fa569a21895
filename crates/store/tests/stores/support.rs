//! Each store on a clock that stands still, and calls to put in it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use interlock_contract::{Digest, Effect};
use interlock_json::{Raw, RawJson, WriteJson};
use interlock_ledger::{
    Call, Caller, Clock, Commit, CommitError, Committed, Filter, Intent, Millis, Output, Problem,
    Query, Record, State, Store, Write,
};
use interlock_store::{MemoryStore, SqliteStore};

pub const START: Millis = 1_800_000_000_000;

pub struct StoppedClock(AtomicI64);

pub struct Fixture {
    pub store: Arc<dyn Store>,
    clock: Arc<StoppedClock>,
    /// Tells a server the time. It also keeps the server or the folder alive.
    on_new_time: Box<dyn Fn(Millis) + Send + Sync>,
}

impl StoppedClock {
    pub fn at_start() -> Arc<Self> {
        Arc::new(StoppedClock(START.into()))
    }
}

impl Clock for StoppedClock {
    fn now(&self) -> Millis {
        self.0.load(Ordering::SeqCst)
    }
}

impl Fixture {
    pub fn in_memory() -> Self {
        let clock = StoppedClock::at_start();
        Fixture {
            store: Arc::new(MemoryStore::new(clock.clone())),
            clock,
            on_new_time: Box::new(drop),
        }
    }

    pub fn on_sqlite() -> Self {
        let clock = StoppedClock::at_start();
        let folder = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(&folder.path().join("ledger.db"), clock.clone());
        Fixture {
            store: Arc::new(store.unwrap()),
            clock,
            on_new_time: Box::new(move |_| {
                let _kept_until_the_end = &folder;
            }),
        }
    }

    #[cfg(all(unix, feature = "postgres"))]
    pub async fn on_postgres() -> Self {
        let server = crate::postgres::Postgres::start();
        let store = interlock_store::PostgresStore::open(&server.url).await;
        let stop_at = move |now| {
            server.sql(&format!(
                "CREATE OR REPLACE FUNCTION interlock_clock() RETURNS bigint
                 LANGUAGE sql AS 'SELECT {now}'"
            ));
        };
        stop_at(START);
        Fixture {
            store: Arc::new(store.unwrap()),
            clock: StoppedClock::at_start(),
            on_new_time: Box::new(stop_at),
        }
    }

    pub fn set_time(&self, now: Millis) {
        self.clock.0.store(now, Ordering::SeqCst);
        (self.on_new_time)(now);
    }

    pub async fn commit(&self, commit: Commit) -> Result<Committed, CommitError> {
        self.store.commit(Arc::new(commit)).await
    }

    pub async fn append(&self, calls: &[Call]) {
        let record = |call: &Call| Record::new(call.clone(), Vec::new());
        let records = calls.iter().map(record).collect();
        self.store.append(records).await.unwrap();
    }

    pub async fn ids(&self, mut filter: Filter) -> Vec<String> {
        if filter.limit == 0 {
            filter.limit = 1000;
        }
        let found = self.store.list(filter).await.unwrap();
        found.calls.into_iter().map(|call| call.id).collect()
    }
}

/// Numbers that a parser would respell.
pub fn awkward_json() -> RawJson {
    let text = r#"{"id":18446744073709551617,"price":10.10}"#;
    Raw::new(text).unwrap().to_raw()
}

/// A write at version 1, with an id that starts with its time as real ones do.
pub fn call_at(at: Millis, tenant: &str, state: State) -> Call {
    static SERIAL: AtomicU64 = AtomicU64::new(0);
    let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
    let id = format!("{:08x}-{:04x}-{serial:08}", at >> 16, at & 0xffff);
    let caller = Caller::anonymous(tenant, "agent");
    let mut intent = Intent::new(&caller, "tool", awkward_json(), at);
    intent.terms.effect = Some(Effect::Write);
    let mut call = Call::received(id, Arc::new(intent));
    call.version = 1;
    call.progress.state = state;
    call.output = Some(Output::Value(awkward_json()));
    call
}

pub fn call(tenant: &str, state: State) -> Call {
    call_at(START, tenant, state)
}

pub fn succeeded(at: Millis) -> State {
    State::Succeeded {
        at,
        is_released: false,
    }
}

pub fn held() -> State {
    State::Held {
        problem: Problem::unknown("No answer came", None),
        is_contested: false,
        notice: None,
    }
}

pub fn write(call: &Call) -> Commit {
    let write = Write {
        call: call.clone(),
        events: Vec::new(),
        announcements: Vec::new(),
        has_new_output: true,
        is_news_to_runs: call.version > 1,
    };
    Commit {
        writes: vec![write],
        ..Commit::default()
    }
}

/// Writes `call` under `name`, if no other call has that.
pub fn admission(name: Digest, call: &Call) -> Commit {
    Commit {
        expected_names: vec![(name, Vec::new())],
        bind: vec![(name, call.id.clone())],
        ..write(call)
    }
}

pub fn next_version(call: &Call, state: State) -> Call {
    let mut next = call.clone();
    next.version += 1;
    next.progress.state = state;
    next
}

pub fn name(text: &str) -> Digest {
    Digest::of(&[text])
}

pub async fn bound(store: &dyn Store, name: Digest) -> Vec<Call> {
    let query = Query {
        names: vec![name],
        ..Query::default()
    };
    store.load(query).await.unwrap().calls
}
