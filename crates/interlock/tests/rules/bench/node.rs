//! One process's way to the shared store, which can fail.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::{BoxFuture, FutureExt, pending, ready};
use interlock_engine::{Call, Decide, Filter, Found, KeptContract, Lookup, Store, StoreError};

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Up,
    Down,
    /// The next transaction commits, and reports an error.
    LosesOneAcknowledgement,
    /// The next transaction commits, and nothing is heard from then on.
    DiesAtCommit,
    /// The process is gone: nothing it asks for happens, or is answered.
    Dead,
}

pub struct NodeStore {
    shared: Arc<dyn Store>,
    link: Mutex<Link>,
}

impl NodeStore {
    pub fn new(shared: Arc<dyn Store>) -> Arc<Self> {
        Arc::new(NodeStore {
            shared,
            link: Mutex::new(Link::Up),
        })
    }

    pub fn sibling(&self) -> Arc<Self> {
        NodeStore::new(self.shared.clone())
    }

    pub fn set(&self, link: Link) {
        *self.link.lock().unwrap() = link;
    }

    pub fn link(&self) -> Link {
        *self.link.lock().unwrap()
    }

    fn reach(&self) -> BoxFuture<'static, Result<(), StoreError>> {
        match self.link() {
            Link::Down => ready(Err(StoreError("it is down".into()))).boxed(),
            Link::Dead => pending().boxed(),
            _ => ready(Ok(())).boxed(),
        }
    }
}

#[async_trait]
impl Store for NodeStore {
    fn transact(
        &self,
        lookup: Lookup,
        decide: Decide,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        match self.link() {
            Link::Up => self.shared.transact(lookup, decide),
            link @ (Link::LosesOneAcknowledgement | Link::DiesAtCommit) => {
                self.set(if matches!(link, Link::DiesAtCommit) {
                    Link::Dead
                } else {
                    Link::Up
                });
                self.shared
                    .transact(lookup, decide)
                    .map(|_| Err(StoreError("the acknowledgement was lost".into())))
                    .boxed()
            }
            Link::Down | Link::Dead => self.reach(),
        }
    }

    async fn append(&self, calls: Arc<[Call]>) -> Result<(), StoreError> {
        self.reach().await?;
        self.shared.append(calls).await
    }

    async fn query(&self, filter: Filter) -> Result<Found, StoreError> {
        self.reach().await?;
        self.shared.query(filter).await
    }

    async fn keep_contracts(&self, contracts: Vec<KeptContract>) -> Result<(), StoreError> {
        self.shared.keep_contracts(contracts).await
    }

    async fn contract(&self, digest: &str) -> Result<Option<KeptContract>, StoreError> {
        self.shared.contract(digest).await
    }

    async fn prune(&self, age: Duration, limit: usize) -> Result<usize, StoreError> {
        self.reach().await?;
        self.shared.prune(age, limit).await
    }
}
