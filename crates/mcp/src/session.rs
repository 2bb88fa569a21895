//! A client that is known from one request to the next: a stdio process, or a legacy HTTP session.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::server::{Hub, Response};
use crate::{Message, Profile, RpcError, Version, lock};

const MOST_SESSIONS: usize = 4096;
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

/// Messages for a client that is behind by this many are dropped: no server waits for it.
pub(crate) const BACKLOG: usize = 4096;

/// A way to the client, for as long as somebody reads it.
pub(crate) type Outlet = mpsc::WeakSender<Response>;

pub struct Session {
    /// Tells it from all others, whoever's they are.
    pub name: String,
    pub(crate) profile: Mutex<Option<Profile>>,
    /// For what belongs to no request.
    pub(crate) outlet: Mutex<Option<Outlet>>,
    pub(crate) log_level: Mutex<Option<LogLevel>>,
    /// A legacy client takes no request before it has said that it is initialized.
    pub(crate) ready: CancellationToken,
    /// By resource. Dropping one ends the subscription.
    pub(crate) subscriptions: Mutex<HashMap<String, DropGuard>>,
    pub ended: CancellationToken,
    asked: Mutex<HashMap<u64, oneshot::Sender<Result<RawJson, RpcError>>>>,
    next_id: AtomicU64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LogLevel(usize);

/// The sessions of an HTTP endpoint. The least used gives way to a new one.
#[derive(Default)]
pub struct Sessions(Mutex<HashMap<String, (Arc<Session>, Instant)>>);

impl Session {
    /// It ends no later than `parent` is cancelled.
    pub fn new(name: String, parent: &CancellationToken) -> Arc<Self> {
        Arc::new(Session {
            name,
            profile: Mutex::default(),
            outlet: Mutex::default(),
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
                lock(&self.outlet).as_ref(),
                Message::call(None, method, params.without(&[])),
            );
        }
    }

    /// Makes a request of a legacy client, on `outlet` if that is still read.
    pub(crate) async fn ask(
        &self,
        outlet: Option<Outlet>,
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
        let outlet = self.open_outlet(outlet).await;
        lock(&self.asked).insert(id, waiter);
        let _withdraw = scopeguard::guard((), |()| {
            if lock(&self.asked).remove(&id).is_some() {
                send(outlet.as_ref(), crate::client::cancellation(id));
            }
        });
        send(outlet.as_ref(), Message::call(Some(id), method, params))
            .then_some(())
            .ok_or_else(gone)?;
        self.ended
            .run_until_cancelled(answer)
            .await
            .and_then(Result::ok)
            .ok_or_else(gone)?
    }

    /// An HTTP client opens its stream a moment after it is ready.
    async fn open_outlet(&self, preferred: Option<Outlet>) -> Option<Outlet> {
        for _ in 0..100 {
            let own = lock(&self.outlet).clone();
            if let Some(open) = preferred
                .iter()
                .chain(&own)
                .find(|outlet| outlet.upgrade().is_some())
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

/// Says whether the message was taken.
pub(crate) fn send(outlet: Option<&Outlet>, message: RawJson) -> bool {
    outlet
        .and_then(Outlet::upgrade)
        .is_some_and(|outlet| outlet.try_send(Response::message(message)).is_ok())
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

impl Sessions {
    /// If `text` is an `initialize` request: a new session of the caller `owner`, and its id.
    pub fn begin(&self, owner: &str, text: &str, hub: &Hub) -> Option<(Arc<Session>, String)> {
        let Ok(Message::Request(request)) =
            Message::parse(Some(text).filter(|text| text.contains("initialize"))?)
        else {
            return None;
        };
        let profile = Profile::stated_in(&request)
            .filter(|profile| !profile.version.is_modern() && request.method == "initialize")?;
        let id = Sessions::new_id(&hub.new_secret(), &profile);
        let session = self.find(owner, &id, &hub.closing);
        *lock(&session.profile) = Some(profile);
        Some((session, id))
    }

    /// An id carries the client's profile, so that a session outlives a restart and is good on every node.
    fn new_id(secret: &str, profile: &Profile) -> String {
        const LONGEST: usize = 140;
        let all = profile
            .capabilities
            .as_ref()
            .and_then(|all| all.as_raw().members())
            .unwrap_or_default();
        let needed = all
            .iter()
            .filter(|(name, _)| matches!(*name, "sampling" | "elicitation" | "roots"));
        let forms = [
            all.without(&[]).finish(),
            ObjectWriter::new().fields(needed).finish(),
        ];
        let capabilities = forms
            .iter()
            .map(RawJson::as_str)
            .find(|text| text.len() <= LONGEST)
            .unwrap_or("{}");
        format!(
            "{secret}.{}.{}",
            profile.version.as_str(),
            BASE64_URL_SAFE_NO_PAD.encode(capabilities)
        )
    }

    /// The session `id` of the caller `owner`. One that is not known here is taken up.
    pub fn find(&self, owner: &str, id: &str, parent: &CancellationToken) -> Arc<Session> {
        let (name, mut sessions) = (format!("{owner}\n{id}"), lock(&self.0));
        if let Some((session, used)) = sessions.get_mut(&name) {
            *used = Instant::now();
            return session.clone();
        }
        if sessions.len() >= MOST_SESSIONS {
            let oldest = sessions
                .iter()
                .min_by_key(|(_, (_, used))| *used)
                .map(|(name, _)| name.clone());
            oldest
                .and_then(|name| sessions.remove(&name))
                .into_iter()
                .for_each(|(old, _)| old.ended.cancel());
        }
        let session = Session::new(name.clone(), parent);
        *lock(&session.profile) = Some(profile_in(id));
        session.ready.cancel();
        sessions.insert(name, (session.clone(), Instant::now()));
        session
    }
}

fn profile_in(id: &str) -> Profile {
    let mut parts = id.split('.').skip(1);
    let version = parts
        .next()
        .and_then(Version::parse)
        .filter(|version| !version.is_modern());
    let text = parts
        .next()
        .and_then(|text| String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok());
    let capabilities = Members::parse(text.as_deref().unwrap_or_default()).unwrap_or_default();
    Profile::new(version.unwrap_or(Version::LEGACY), capabilities, None)
}
