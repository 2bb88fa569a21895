//! A client that is known from one request to the next: a stdio process, or a legacy HTTP session.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use interlock_json::{Members, Raw, RawJson, WriteJson};
use tokio::sync::oneshot;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::message::{Message, RpcError, cancellation};
use crate::profile::Profile;
use crate::response::{ClientSender, send};
use crate::sync::lock;

const LEVELS: [&str; 8] = [
    "debug",
    "info",
    "notice",
    "warning",
    "error",
    "critical",
    "alert",
    "emergency",
];

/// What is kept of a client between its requests.
pub struct Session {
    /// Tells it from all others, whoever's they are.
    pub name: String,
    pub(crate) profile: Mutex<Option<Profile>>,
    /// For what belongs to no request.
    pub(crate) sender: Mutex<Option<ClientSender>>,
    pub(crate) log_level: Mutex<Option<LogLevel>>,
    /// A legacy client takes no request before it has said that it is initialized.
    pub(crate) ready: CancellationToken,
    /// By resource. Dropping one ends the subscription.
    pub(crate) subscriptions: Mutex<HashMap<String, DropGuard>>,
    /// Cancelled when the session ends.
    pub ended: CancellationToken,
    asked: Mutex<HashMap<u64, oneshot::Sender<Result<RawJson, RpcError>>>>,
    next_id: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LogLevel(usize);

impl Session {
    /// It ends no later than `parent` is cancelled.
    pub fn new(name: String, parent: &CancellationToken) -> Arc<Self> {
        Arc::new(Session {
            name,
            profile: Mutex::default(),
            sender: Mutex::default(),
            log_level: Mutex::default(),
            ready: CancellationToken::new(),
            subscriptions: Mutex::default(),
            ended: parent.child_token(),
            asked: Mutex::default(),
            next_id: AtomicU64::new(1),
        })
    }

    pub(crate) fn is_legacy(&self) -> bool {
        lock(&self.profile)
            .as_ref()
            .is_some_and(|profile| !profile.version.is_modern())
    }

    pub(crate) fn notify(&self, method: &str, params: &Members) {
        if method != "notifications/message"
            || LogLevel::of(params, "level") >= *lock(&self.log_level)
        {
            send(
                lock(&self.sender).as_ref(),
                Message::call(None, method, params.without(&[])),
            );
        }
    }

    /// Makes a request of a legacy client, on `sender` if that is still read.
    pub(crate) async fn ask(
        &self,
        sender: Option<ClientSender>,
        method: &str,
        params: &RawJson,
    ) -> Result<RawJson, RpcError> {
        let gone = || RpcError::internal("the client has gone");
        self.ended
            .run_until_cancelled(self.ready.cancelled())
            .await
            .ok_or_else(gone)?;
        let (id, (waiter, answer)) = (
            self.next_id.fetch_add(1, Ordering::Relaxed),
            oneshot::channel(),
        );
        let sender = self.open_sender(sender).await;
        lock(&self.asked).insert(id, waiter);
        let _withdraw = scopeguard::guard((), |()| {
            if lock(&self.asked).remove(&id).is_some() {
                send(sender.as_ref(), cancellation(id));
            }
        });
        send(sender.as_ref(), Message::call(Some(id), method, params))
            .then_some(())
            .ok_or_else(gone)?;
        self.ended
            .run_until_cancelled(answer)
            .await
            .and_then(Result::ok)
            .ok_or_else(gone)?
    }

    /// An HTTP client opens its stream a moment after it is ready.
    async fn open_sender(&self, preferred: Option<ClientSender>) -> Option<ClientSender> {
        for _ in 0..100 {
            let own = lock(&self.sender).clone();
            if let Some(open) = preferred
                .iter()
                .chain(&own)
                .find(|sender| sender.upgrade().is_some())
            {
                return Some(open.clone());
            }
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        None
    }

    pub(crate) fn answered(&self, id: Option<Raw>, outcome: Result<Raw, RpcError>) {
        if let Some(waiter) = id.and_then(|id| lock(&self.asked).remove(&id.text().parse().ok()?)) {
            drop(waiter.send(outcome.map(|result| result.to_raw())));
        }
    }
}

impl LogLevel {
    pub const ALL: LogLevel = LogLevel(0);

    pub fn of(members: &Members, name: &str) -> Option<Self> {
        let level = members.string(name)?;
        LEVELS
            .iter()
            .position(|known| *known == level)
            .map(LogLevel)
    }

    pub fn name(self) -> &'static str {
        LEVELS[self.0]
    }
}
