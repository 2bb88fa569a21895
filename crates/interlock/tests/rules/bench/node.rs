//! One process's way to the shared store, which can fail.

use std::future::pending;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use interlock_ledger::{Commit, CommitError, Committed, Store, StoreError};

use crate::intercept::Interceptor;

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Up,
    Down,
    /// The next commit lands, and its reply is lost.
    LosesOneAcknowledgement,
    /// The same, and it is then down.
    GoesDownAtCommit,
    /// The next commit gets no reply, and lands at [`NodeStore::land_late_commit`].
    DelaysOneCommit,
    /// The next commit lands, and nothing is heard from then on.
    DiesAtCommit,
    /// The process is gone: nothing it asks for happens, or is answered.
    Dead,
}

pub struct NodeStore {
    pub shared: Arc<dyn Store>,
    link: Mutex<Link>,
    late_commit: Mutex<Option<Arc<Commit>>>,
    operations: Mutex<Vec<&'static str>>,
}

impl NodeStore {
    pub fn new(shared: Arc<dyn Store>) -> Arc<Self> {
        Arc::new(NodeStore {
            shared,
            link: Mutex::new(Link::Up),
            late_commit: Mutex::default(),
            operations: Mutex::default(),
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

    pub async fn land_late_commit(&self) -> Result<Committed, CommitError> {
        let commit = self.late_commit.lock().unwrap().take().unwrap();
        self.shared.commit(commit).await
    }

    /// What the store was asked since this was last called, but for sweeps and pruning.
    pub fn take_operations(&self) -> Vec<&'static str> {
        let mut operations = std::mem::take(&mut *self.operations.lock().unwrap());
        operations.retain(|name| !["due", "prune", "keep_contracts"].contains(name));
        operations
    }
}

#[async_trait]
impl Interceptor for NodeStore {
    fn store(&self) -> &Arc<dyn Store> {
        &self.shared
    }

    async fn run<T: Send>(
        &self,
        name: &'static str,
        operation: BoxFuture<'_, Result<T, StoreError>>,
    ) -> Result<T, StoreError> {
        self.operations.lock().unwrap().push(name);
        match self.link() {
            Link::Down => Err(StoreError("it is down".into())),
            Link::Dead => pending().await,
            _ => operation.await,
        }
    }

    async fn commit(&self, commit: Arc<Commit>) -> Result<Committed, CommitError> {
        self.operations.lock().unwrap().push("commit");
        let lost = Err(CommitError::Unknown("the reply was lost".into()));
        match self.link() {
            Link::Up => self.shared.commit(commit).await,
            Link::Down => Err(CommitError::NotCommitted("it is down".into())),
            Link::Dead => pending().await,
            Link::DelaysOneCommit => {
                self.set(Link::Up);
                *self.late_commit.lock().unwrap() = Some(commit);
                lost
            }
            link => {
                self.shared.commit(commit).await?;
                self.set(match link {
                    Link::DiesAtCommit => Link::Dead,
                    Link::GoesDownAtCommit => Link::Down,
                    _ => Link::Up,
                });
                lost
            }
        }
    }
}
