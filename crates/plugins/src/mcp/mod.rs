//! An MCP server as a plugin, and which of its connections serves which client.

mod child;
mod connection;
mod drift;
mod slot;
mod streamable;
mod tool;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use interlock_contract::{Run, Tool};
use interlock_engine::Capability;
use interlock_json::Json;
use interlock_mcp::client::Client;
use interlock_mcp::server::Upstream;
use interlock_mcp::{Peer, Profile, Session};
use interlock_web::Origin;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub use self::connection::Connection;
use self::connection::Guest;
use self::drift::Pin;
use self::slot::{Slot, Start};
use crate::Launch;

/// Not every server says when its tools change.
const COMPARE_EVERY: Duration = Duration::from_secs(60);
const MOST_PROCESSES: usize = 8;
const MOST_SESSIONS: usize = 256;

#[derive(Clone, PartialEq)]
pub enum Place {
    Program(Launch),
    Url(Arc<Origin>),
}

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

#[derive(Clone, PartialEq)]
pub struct Settings {
    pub name: String,
    /// Starts a sentence about the server.
    pub label: String,
    pub place: Place,
    pub start_timeout: Duration,
    pub max_reply_bytes: usize,
    /// The gateway stands in for it, so each client must find it as it would by itself.
    pub is_wrapped: bool,
}

/// The client of a gateway on stdio. All of that gateway's servers share it.
#[derive(Clone, Default)]
pub struct OnlyClient(Arc<Mutex<Option<Guest>>>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Main,
    /// For the old-style clients that have these capabilities.
    Alike(String),
    /// For the session of this name.
    Own(String),
}

impl OnlyClient {
    pub fn set(&self, session: &Arc<Session>, profile: &Profile) {
        *lock(&self.0) = Some(Guest {
            profile: profile.clone(),
            session: Some(session.clone()),
        });
    }
}

impl McpServer {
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

    /// `None` unless the tool's `run` is by MCP.
    pub fn capability(
        self: &Arc<Self>,
        tool: &Tool,
        pinned: Option<&Json>,
    ) -> Option<Arc<dyn Capability>> {
        let Some(Run::Mcp { tool: name, .. }) = &tool.run else {
            return None;
        };
        let pin = pinned.map(|definition| {
            Arc::new(Pin {
                tool: tool.name.clone(),
                upstream_name: name.clone(),
                definition: definition.clone(),
                judged: Mutex::default(),
            })
        });
        lock(&self.pins).extend(pin.as_ref().map(Arc::downgrade));
        Some(Arc::new(tool::McpTool {
            server: self.clone(),
            name: name.clone(),
            is_write: tool.is_write(),
            is_sensitive: !tool.sensitive.is_empty(),
            pin,
        }))
    }

    /// Compares the server's tools with their pins, and so logs what has drifted.
    async fn compare(server: &Weak<Self>, is_due: bool) -> Option<()> {
        let server = server.upgrade()?;
        lock(&server.pins).retain(|pin| pin.strong_count() > 0);
        let pins: Vec<_> = lock(&server.pins)
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        let connection = server.main_connection().filter(|_| !pins.is_empty())?;
        if is_due {
            connection.client.doubt_tools();
        }
        let listing = timeout(server.settings.start_timeout, connection.listing())
            .await
            .ok()?
            .ok()?;
        pins.iter().for_each(|pin| drop(pin.judge(&listing)));
        Some(())
    }

    fn main_connection(&self) -> Option<Arc<Connection>> {
        lock(&self.slots).get(&Key::Main)?.connection().cloned()
    }

    /// The connection for a client, or for the gateway itself. Fails with a sentence on why there is none.
    pub async fn connection(&self, peer: Option<&Peer>) -> Result<Arc<Connection>, String> {
        self.start(peer)?.await.map_err(|(reason, _)| reason)
    }

    /// Starts the server without waiting for it, and again whenever it ends.
    pub fn keep_running(&self) {
        let server = self.me.clone();
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(async move {
            let mut last_reason = String::new();
            while let Some(start) = server.upgrade().and_then(|server| server.start(None).ok()) {
                match start.await.map(|connection| connection.client.changes()) {
                    Ok(mut changes) => {
                        let mut news = Ok(true);
                        while news != Ok(false) {
                            McpServer::compare(&server, news.is_err()).await;
                            news = timeout(COMPARE_EVERY, changes.any()).await;
                        }
                    }
                    Err((reason, again_at)) => {
                        if std::mem::replace(&mut last_reason, reason.clone()) != reason {
                            tracing::error!("{reason}");
                        }
                        tokio::time::sleep_until(again_at).await;
                    }
                }
            }
        }));
    }

    pub async fn stop(&self) {
        self.stopped.cancel();
        let slots = std::mem::take(&mut *lock(&self.slots));
        join_all(slots.into_values().map(Slot::close)).await;
    }

    fn start(&self, peer: Option<&Peer>) -> Result<Start, String> {
        let (mut slots, label) = (lock(&self.slots), &self.settings.label);
        if self.stopped.is_cancelled() {
            return Err(format!("{label} has been stopped."));
        }
        let key = peer.map_or(Key::Main, |peer| self.key(peer, &slots));
        let most = if matches!(self.settings.place, Place::Url(_)) {
            MOST_SESSIONS
        } else {
            MOST_PROCESSES
        };
        if key != Key::Main && !slots.contains_key(&key) && slots.len() > most {
            let spare = slots
                .iter()
                .filter(|(key, slot)| **key != Key::Main && !slot.is_in_use());
            let full = || {
                format!("{label} already serves {most} other clients. Close one, and try again.")
            };
            let least_used = spare
                .min_by_key(|(_, slot)| slot.used)
                .ok_or_else(full)?
                .0
                .clone();
            slots.remove(&least_used);
        }
        let new = |key: &Key| Slot::new(&self.settings, self.guest(key, peer));
        Ok(slots
            .entry(key)
            .or_insert_with_key(new)
            .current(&self.settings))
    }

    /// An old-style server learns a client's capabilities once, and a dual one keeps to one generation.
    /// A catalog's program runs only once all the same: its state is what the contracts speak of.
    fn key(&self, peer: &Peer, slots: &HashMap<Key, Slot>) -> Key {
        let (profile, is_url, is_wrapped) = (
            &peer.profile,
            matches!(self.settings.place, Place::Url(_)),
            self.settings.is_wrapped,
        );
        let session = peer
            .session
            .as_ref()
            .filter(|_| !profile.version.is_modern());
        if lock(&self.only_client.0).is_some()
            || !(is_wrapped || (is_url && session.is_some() && profile.can_be_asked()))
        {
            return Key::Main;
        }
        let is_old = slots
            .get(&Key::Main)
            .and_then(Slot::connection)
            .is_some_and(|main| !main.client.version().is_modern());
        let alike = || {
            Key::Alike(
                profile
                    .capabilities
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
            )
        };
        match session {
            Some(session) if is_url || profile.can_answer("roots/list") => {
                Key::Own(session.name.clone())
            }
            Some(_) if !is_old => alike(),
            _ if is_old && profile.can_be_asked() => alike(),
            _ => Key::Main,
        }
    }

    fn guest(&self, key: &Key, peer: Option<&Peer>) -> Guest {
        let Some(peer) = peer.filter(|_| *key != Key::Main) else {
            let profile = if self.settings.is_wrapped {
                Profile::PLAIN
            } else {
                Profile::of_many()
            };
            return lock(&self.only_client.0).clone().unwrap_or(Guest {
                profile,
                session: None,
            });
        };
        let session = peer.session.clone().filter(|_| matches!(key, Key::Own(_)));
        if let Some(ended) = session.as_ref().map(|session| session.ended.clone()) {
            let (server, key) = (self.me.clone(), key.clone());
            tokio::spawn(self.stopped.clone().run_until_cancelled_owned(async move {
                ended.cancelled().await;
                server
                    .upgrade()
                    .map(|server| lock(&server.slots).remove(&key).is_some())
            }));
        }
        Guest {
            profile: peer.profile.clone(),
            session,
        }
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

    fn introduce(&self, session: &Arc<Session>, profile: &Profile) {
        self.only_client.set(session, profile);
        let fits = |slot: &Slot| {
            let (met, speaks) = (
                &slot.guest.profile,
                slot.connection()
                    .map(|connection| connection.client.version()),
            );
            match speaks.unwrap_or(met.version).is_modern() {
                true => profile.version.is_modern() || !met.version.is_modern(),
                false => met.capabilities == profile.capabilities,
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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
