//! The ledger in PostgreSQL, which any number of gateways may share.

mod clock;
mod connect;
mod connections;
mod entries;
mod housekeeping;
mod libpq;
mod listen;
mod migrate;
mod plan;
mod read;
mod text;
mod tls;
mod writer;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use interlock_contract::Digest;
use interlock_ledger::{
    Commit, CommitError, Committed, Counts, Due, DueKind, Entry, EntryKind, Event, FeedItem,
    FeedQuery, Filter, Hint, KeptContract, Millis, Query, Record, Snapshot, Store, StoreError,
};

use self::clock::ServerClock;
use self::connect::Address;
use self::connections::{Connections, Failure};
use self::listen::Listener;
use self::writer::{Writer, commit_together};
use crate::retention::time_before;

/// How many records of the audit go in one transaction.
const APPENDED_AT_ONCE: usize = 256;

/// A ledger in PostgreSQL.
pub struct PostgresStore {
    writer: Writer,
    /// For what calls wait for.
    readers: Connections,
    /// For what can take long, so that it holds up no call.
    background: Connections,
    clock: Arc<ServerClock>,
    address: Address,
    /// Started when a hint is first asked for.
    listener: OnceLock<Listener>,
}

impl PostgresStore {
    /// Connects, and brings the tables up to date.
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        let mut address = Address::parse(url)?;
        let first = Connections::new(&address, 1)?;
        fit_to_server(&first, &mut address).await.map_err(advise)?;
        migrate::migrate(&first).await?;
        let clock = Arc::new(ServerClock::new(server_time(&first).await?));
        Ok(PostgresStore {
            writer: Writer::start(
                Connections::new(&address, writer::CONNECTIONS)?,
                clock.clone(),
            ),
            readers: Connections::new(&address, 3)?,
            background: Connections::new(&address, 2)?,
            clock,
            address,
            listener: OnceLock::new(),
        })
    }
}

fn advise(failure: Failure) -> StoreError {
    StoreError(format!(
        "{failure}. Check its URL and that the server runs. If its certificate is refused, name its \
         authority with sslrootcert=FILE, or encrypt without that check by sslmode=require"
    ))
}

async fn fit_to_server(connections: &Connections, address: &mut Address) -> Result<(), Failure> {
    let settings =
        "SELECT current_setting('server_encoding'), current_setting('transaction_isolation')";
    let settings = connections.query_one(settings, &[]).await?;
    if !matches!(settings.try_get(0)?, "UTF8" | "SQL_ASCII") {
        let why = "its encoding is not UTF8, so it cannot hold all arguments";
        return Err(Failure::NotSent(why.into()));
    }
    if settings.try_get::<_, &str>(1)? != "read committed" {
        address.ask_for_read_committed();
    }
    Ok(())
}

async fn server_time(connections: &Connections) -> Result<Millis, Failure> {
    Ok(connections
        .query_one("SELECT interlock_clock()", &[])
        .await?
        .try_get(0)?)
}

#[async_trait]
impl Store for PostgresStore {
    fn now(&self) -> Millis {
        self.clock.now()
    }

    async fn load(&self, query: Query) -> Result<Snapshot, StoreError> {
        let snapshot = read::load(&self.readers, &query).await?;
        self.clock.set(snapshot.now);
        Ok(snapshot)
    }

    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed, CommitError> {
        self.writer.commit(commit).await
    }

    /// A record that is there already is a conflict, and so is passed over.
    async fn append(&self, records: Arc<[Record]>) -> Result<(), StoreError> {
        for records in records.chunks(APPENDED_AT_ONCE) {
            let commits: Vec<_> = records.iter().map(Record::to_commit).collect();
            commit_together(&self.background, &self.clock, &Vec::from_iter(&commits)).await?;
        }
        Ok(())
    }

    async fn list(&self, filter: Filter) -> Result<Snapshot, StoreError> {
        let mut snapshot = Snapshot::empty(self.now());
        snapshot.calls = read::list(&self.background, &filter).await?;
        Ok(snapshot)
    }

    async fn stories(&self, ids: Vec<String>) -> Result<Vec<Vec<Event>>, StoreError> {
        Ok(read::stories(&self.background, &ids).await?)
    }

    async fn run_story(&self, run: Digest) -> Result<Vec<Event>, StoreError> {
        Ok(read::run_story(&self.background, run).await?)
    }

    async fn feed(&self, query: FeedQuery) -> Result<Vec<FeedItem>, StoreError> {
        Ok(read::feed(&self.readers, query).await?)
    }

    async fn run_subjects(
        &self,
        tenant: &str,
        id: &str,
        limit: usize,
    ) -> Result<Vec<String>, StoreError> {
        Ok(read::run_subjects(&self.readers, tenant, id, limit).await?)
    }

    async fn versions(&self, ids: Vec<String>) -> Result<Vec<(String, i64)>, StoreError> {
        Ok(read::versions(&self.readers, &ids).await?)
    }

    async fn due(&self, kinds: Vec<DueKind>, limit: usize) -> Result<Vec<Due>, StoreError> {
        let (now, due) = read::due(&self.readers, &kinds, limit).await?;
        self.clock.set(now);
        Ok(due)
    }

    async fn set_aside(&self, id: &str, version: i64, again_at: Millis) -> Result<(), StoreError> {
        Ok(housekeeping::set_aside(&self.background, id, version, again_at).await?)
    }

    async fn counts(&self, tenants: Option<Vec<String>>) -> Result<Counts, StoreError> {
        Ok(read::counts(&self.readers, tenants.as_deref()).await?)
    }

    async fn put_entry(&self, entry: Entry) -> Result<(), StoreError> {
        Ok(entries::put(&self.readers, &entry).await?)
    }

    async fn entries(
        &self,
        kind: EntryKind,
        key: Option<String>,
    ) -> Result<Vec<Entry>, StoreError> {
        Ok(entries::find(&self.readers, kind, key.as_deref()).await?)
    }

    async fn hint(&self) -> Hint {
        self.listener
            .get_or_init(|| Listener::start(self.address.clone()))
            .next()
            .await
    }

    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError> {
        Ok(housekeeping::keep_contracts(&self.background, &contracts).await?)
    }

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError> {
        Ok(housekeeping::contract(&self.readers, digest).await?)
    }

    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError> {
        let now = server_time(&self.background).await?;
        Ok(housekeeping::prune(&self.background, time_before(now, age), now, limit).await?)
    }
}
