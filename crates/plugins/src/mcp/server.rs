//! An MCP server as a plugin, and which of its connections serves which client.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use interlock_engine::Caller;
use interlock_mcp::client::Client;
use interlock_mcp::server::Upstream;
use interlock_mcp::{Peer, Profile, Session};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::connection::{Connection, Downstream};
use super::drift::Pin;
use super::settings::{Place, Settings};
use super::slot::{Slot, Start};
use crate::remote::Remote;
use crate::sync::lock;
use crate::tokens::User;

/// Not every server says when its tools change.
const COMPARE_EVERY: Duration = Duration::from_secs(60);
const MAX_PROCESSES: usize = 8;
const MAX_SESSIONS: usize = 256;

/// Dropping it ends its processes, once the calls that use them have ended.
pub struct McpServer {
    pub(crate) settings: Settings,
    only_client: OnlyClient,
    slots: Mutex<HashMap<Key, Slot>>,
    /// Those of every generation that is still in use.
    pins: Mutex<Vec<Weak<Pin>>>,
    stopped: CancellationToken,
    me: Weak<McpServer>,
}

/// The client of a gateway on stdio. All of that gateway's servers share it.
#[derive(Clone, Default)]
pub struct OnlyClient(Arc<Mutex<Option<Downstream>>>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Main,
    /// For the legacy clients that have these capabilities.
    ByCapabilities(String),
    /// For the session of this name.
    BySession(String),
    /// For a user who has tokens of their own.
    ByUser(User),
}

impl OnlyClient {
    /// Says who the client is, so that servers are greeted with its capabilities.
    pub fn set(&self, session: &Arc<Session>, profile: &Profile) {
        *lock(&self.0) = Some(Downstream {
            profile: profile.clone(),
            session: Some(session.clone()),
            user: None,
        });
    }
}

impl McpServer {
    /// Nothing is started until a connection is wanted.
    pub fn new(settings: Settings, only_client: OnlyClient) -> Arc<Self> {
        Arc::new_cyclic(|me| McpServer {
            settings,
            only_client,
            slots: Mutex::default(),
            pins: Mutex::default(),
            stopped: CancellationToken::new(),
            me: me.clone(),
        })
    }

    /// Has the pin compared with the server's tools for as long as it is in use.
    pub(super) fn watch(&self, pin: &Arc<Pin>) {
        lock(&self.pins).push(Arc::downgrade(pin));
    }

    /// Compares the server's tools with their pins, and so logs what has drifted.
    async fn compare(server: &Weak<Self>, is_due: bool) -> Option<()> {
        let server = server.upgrade()?;
        lock(&server.pins).retain(|pin| pin.strong_count() > 0);
        let pins: Vec<_> = lock(&server.pins)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        if pins.is_empty() {
            return None;
        }
        let connection = server.main_connection()?;
        if is_due {
            connection.client.mark_tools_changed();
        }
        let listing = timeout(server.settings.start_timeout, connection.listing())
            .await
            .ok()?
            .ok()?;
        for pin in pins {
            pin.judge(&listing);
        }
        Some(())
    }

    pub(super) fn main_connection(&self) -> Option<Arc<Connection>> {
        lock(&self.slots).get(&Key::Main)?.connection().cloned()
    }

    /// The connection for a client, or for the gateway itself. Fails with a sentence on why there is none.
    pub async fn connection(&self, peer: Option<&Peer>) -> Result<Arc<Connection>, String> {
        self.start(peer, None)?.await.map_err(|(reason, _)| reason)
    }

    /// As [`McpServer::connection`], for a call. Users with tokens of their own never share one.
    pub(super) async fn connection_of(
        &self,
        caller: &Caller,
        peer: Option<&Peer>,
    ) -> Result<Arc<Connection>, String> {
        let user = self.remote().and_then(|remote| remote.user_of(caller));
        self.start(peer, user)?.await.map_err(|(reason, _)| reason)
    }

    /// False if it can be reached only as one of its users.
    pub fn is_shared(&self) -> bool {
        !self.remote().is_some_and(|remote| remote.has_user_tokens())
    }

    pub(super) fn remote(&self) -> Option<&Remote> {
        match &self.settings.place {
            Place::Url(remote) => Some(remote),
            Place::Program(_) => None,
        }
    }

    /// Starts the server without waiting for it, and again whenever it ends.
    pub fn keep_running(&self) {
        if !self.is_shared() {
            return;
        }
        let server = self.me.clone();
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(async move {
            let mut last_reason = String::new();
            while let Some(start) = server
                .upgrade()
                .and_then(|server| server.start(None, None).ok())
            {
                match start.await.map(|connection| connection.client.changes()) {
                    Ok(mut changes) => {
                        let mut is_due = false;
                        loop {
                            McpServer::compare(&server, is_due).await;
                            let change = timeout(COMPARE_EVERY, changes.any()).await;
                            if change == Ok(false) {
                                break;
                            }
                            is_due = change.is_err();
                        }
                    }
                    Err((reason, again_at)) => {
                        if reason != last_reason {
                            tracing::error!("{reason}");
                            last_reason = reason;
                        }
                        tokio::time::sleep_until(again_at).await;
                    }
                }
            }
        }));
    }

    /// Ends its processes and sessions, and waits for that. It cannot be started again.
    pub async fn stop(&self) {
        self.stopped.cancel();
        let slots = std::mem::take(&mut *lock(&self.slots));
        join_all(slots.into_values().map(Slot::close)).await;
    }

    fn start(&self, peer: Option<&Peer>, user: Option<User>) -> Result<Start, String> {
        let mut slots = lock(&self.slots);
        let label = &self.settings.label;
        if self.stopped.is_cancelled() {
            return Err(format!("{label} has been stopped."));
        }
        let key = match (user, peer) {
            (Some(user), _) => Key::ByUser(user),
            (None, Some(peer)) => self.key(peer, &slots),
            (None, None) => Key::Main,
        };
        let max = if matches!(self.settings.place, Place::Url(_)) {
            MAX_SESSIONS
        } else {
            MAX_PROCESSES
        };
        if key != Key::Main && !slots.contains_key(&key) && slots.len() > max {
            let spare = slots
                .iter()
                .filter(|(key, slot)| **key != Key::Main && !slot.is_in_use());
            let full =
                || format!("{label} already serves {max} other clients. Close one, and try again.");
            let least_used = spare
                .min_by_key(|(_, slot)| slot.used)
                .ok_or_else(full)?
                .0
                .clone();
            slots.remove(&least_used);
        }
        let new = |key: &Key| Slot::new(&self.settings, self.downstream(key, peer));
        Ok(slots
            .entry(key)
            .or_insert_with_key(new)
            .current(&self.settings))
    }

    /// A legacy server learns a client's capabilities once, and a dual one keeps to one generation.
    /// A catalog's program runs only once all the same: its state is what the contracts speak of.
    fn key(&self, peer: &Peer, slots: &HashMap<Key, Slot>) -> Key {
        let profile = &peer.profile;
        let is_url = matches!(self.settings.place, Place::Url(_));
        let is_wrapped = self.settings.is_wrapped;
        let session = if profile.version.is_modern() {
            None
        } else {
            peer.session.as_ref()
        };
        let may_need_own = is_wrapped || (is_url && session.is_some() && profile.can_be_asked());
        if lock(&self.only_client.0).is_some() || !may_need_own {
            return Key::Main;
        }
        let is_old = slots
            .get(&Key::Main)
            .and_then(Slot::connection)
            .is_some_and(|main| !main.client.version().is_modern());
        let by_capabilities = || {
            Key::ByCapabilities(
                profile
                    .capabilities
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
            )
        };
        match session {
            Some(session) if is_url || profile.can_answer("roots/list") => {
                Key::BySession(session.name.clone())
            }
            Some(_) if !is_old => by_capabilities(),
            _ if is_old && profile.can_be_asked() => by_capabilities(),
            _ => Key::Main,
        }
    }

    fn downstream(&self, key: &Key, peer: Option<&Peer>) -> Downstream {
        if let Key::ByUser(user) = key {
            return Downstream {
                user: Some(user.clone()),
                ..self.main_downstream()
            };
        }
        let peer = match peer {
            Some(peer) if *key != Key::Main => peer,
            _ => return self.main_downstream(),
        };
        let session = match key {
            Key::BySession(_) => peer.session.clone(),
            _ => None,
        };
        if let Some(session) = &session {
            self.close_with(session, key.clone());
        }
        Downstream {
            profile: peer.profile.clone(),
            session,
            user: None,
        }
    }

    fn main_downstream(&self) -> Downstream {
        let profile = if self.settings.is_wrapped {
            Profile::PLAIN
        } else {
            Profile::shared()
        };
        let only_client = lock(&self.only_client.0).clone();
        only_client.unwrap_or(Downstream {
            profile,
            session: None,
            user: None,
        })
    }

    /// Closes a session's own connection when the session ends.
    fn close_with(&self, session: &Session, key: Key) {
        let ended = session.ended.clone();
        let server = self.me.clone();
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(async move {
            ended.cancelled().await;
            if let Some(server) = server.upgrade() {
                lock(&server.slots).remove(&key);
            }
        }));
    }
}

#[async_trait]
impl Upstream for McpServer {
    fn name(&self) -> &str {
        &self.settings.name
    }

    async fn connect(&self, peer: &Peer) -> Result<Arc<Client>, String> {
        Ok(self.connection(Some(peer)).await?.client.clone())
    }

    fn set_only_client(&self, session: &Arc<Session>, profile: &Profile) {
        self.only_client.set(session, profile);
        let fits = |slot: &Slot| {
            let met = &slot.downstream.profile;
            let speaks = slot
                .connection()
                .map(|connection| connection.client.version());
            if speaks.unwrap_or(met.version).is_modern() {
                profile.version.is_modern() || !met.version.is_modern()
            } else {
                met.capabilities == profile.capabilities
            }
        };
        lock(&self.slots).retain(|_, slot| fits(slot));
    }
}

impl Drop for McpServer {
    fn drop(&mut self) {
        self.stopped.cancel();
    }
}
