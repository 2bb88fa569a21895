//! A connection to a server, once its handshake is done.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use interlock_json::{Raw, RawJson, WriteJson};
use tokio_util::sync::DropGuard;

use super::inbox::Inbox;
use super::transport::Transport;
use crate::headers::MirroredArguments;
use crate::identity::Identity;
use crate::message::Message;
use crate::version::Version;

/// For each resource: how many follow it, and what ends a modern server's stream.
pub(super) type Watched = Arc<tokio::sync::Mutex<HashMap<String, (usize, Option<DropGuard>)>>>;

/// A connection to one server. Dropping it closes its [`Inbox`].
pub struct Client {
    pub(super) link: Link,
    /// What the server said of itself in the handshake.
    pub identity: Identity,
    /// The server's.
    pub capabilities: RawJson,
    /// By tool, as they were last listed.
    pub(super) mirrored: Mutex<HashMap<String, MirroredArguments>>,
    /// Those of a legacy server that can be called only as tasks.
    pub(super) tools_needing_tasks: Mutex<HashSet<String>>,
    pub(super) watched: Watched,
}

/// All that a request needs. Tasks hold this, so that they do not keep the client alive.
#[derive(Clone)]
pub(super) struct Link {
    pub(super) transport: Arc<dyn Transport>,
    pub(super) version: Version,
}

impl Client {
    /// What the server sends besides responses.
    pub fn inbox(&self) -> &Arc<Inbox> {
        self.link.transport.inbox()
    }

    /// False once no further request can succeed.
    pub fn is_open(&self) -> bool {
        !self.inbox().closed.is_cancelled()
    }

    /// The revision that the handshake settled on.
    pub fn version(&self) -> Version {
        self.link.version
    }

    /// Whether the server has the capability at a path such as `resources.subscribe`.
    pub fn offers(&self, path: &str) -> bool {
        let found = path
            .split('.')
            .try_fold(self.capabilities.as_raw(), Raw::get);
        found.is_some_and(|value| value.is_object() || value.is_true())
    }

    /// Whether one client has the connection to itself.
    pub(crate) fn is_owned(&self) -> bool {
        self.inbox().owner.is_some()
    }

    pub(crate) async fn notify(&self, method: &str, params: impl WriteJson) {
        self.link
            .transport
            .send(Message::call(None, method, params), self.version())
            .await;
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.inbox().closed.cancel();
    }
}
