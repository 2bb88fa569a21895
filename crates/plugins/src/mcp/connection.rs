//! One connection to an MCP server, from its start.

use std::sync::Arc;
use std::time::Duration;

use interlock_contract::format_duration;
use interlock_json::{RawJson, printable};
use interlock_mcp::client::{Client, Inbox};
use interlock_mcp::{Profile, Session, Version};
use tokio::time::timeout;

use super::child::Child;
use super::drift::Listing;
use super::settings::{Place, Settings};
use super::streamable::Streamable;
use crate::tokens::User;

const FIRST_LIST_TIMEOUT: Duration = Duration::from_secs(1);

/// Dropping it ends the server's process, or our session with it.
pub struct Connection {
    /// Makes requests on this connection.
    pub client: Arc<Client>,
    /// The server's definitions, as they were at the start.
    pub tools: Vec<RawJson>,
    listing: tokio::sync::Mutex<Arc<Listing>>,
    link: Link,
}

/// Whom a connection is for.
#[derive(Clone)]
pub(super) struct Downstream {
    pub profile: Profile,
    /// Set if no other client uses the connection.
    pub session: Option<Arc<Session>>,
    /// Set if it is made with one user's tokens.
    pub user: Option<User>,
}

enum Link {
    None,
    Child(Child),
    Http(Arc<Streamable>),
}

impl Connection {
    pub(super) async fn open(settings: Settings, downstream: Downstream) -> Result<Self, String> {
        let mut link = Link::None;
        let greeting = async {
            let client = link.connect(&settings, &downstream).await?;
            // A wrapped server's list is adopted by whoever uses the connection first.
            if !settings.is_wrapped {
                client.take_tools_changed();
            }
            // The server may first ask its client something, which cannot answer before we have started.
            let may_wait_for_client = settings.is_wrapped
                && downstream.session.is_some()
                && downstream.profile.can_be_asked();
            let wait = if may_wait_for_client {
                FIRST_LIST_TIMEOUT
            } else {
                Duration::MAX
            };
            let tools = timeout(wait, client.list_tools(None))
                .await
                .unwrap_or(Ok(Vec::new()));
            Ok((tools.map_err(|error| error.message)?, Arc::new(client)))
        };
        let late = || {
            format!(
                "it did not answer within {}",
                format_duration(settings.start_timeout)
            )
        };
        match timeout(settings.start_timeout, greeting)
            .await
            .unwrap_or_else(|_| Err(late()))
        {
            Ok((tools, client)) => Ok(Connection {
                listing: Listing::of(&tools).into(),
                client,
                tools,
                link,
            }),
            Err(mut reason) => {
                if let Place::Url(remote) = &settings.place {
                    reason = remote.as_user(downstream.user).secrets().mask(&reason);
                }
                Err(link.explain(&settings, &reason).await)
            }
        }
    }

    /// The server's tools, listed again if it has said that they changed.
    pub(super) async fn listing(&self) -> Result<Arc<Listing>, String> {
        let mut listing = self.listing.lock().await;
        if self.client.take_tools_changed() {
            let unless_listed = scopeguard::guard((), |()| self.client.mark_tools_changed());
            *listing = Listing::of(
                &self
                    .client
                    .list_tools(None)
                    .await
                    .map_err(|error| error.message)?,
            );
            scopeguard::ScopeGuard::into_inner(unless_listed);
        }
        Ok(listing.clone())
    }

    /// As [`Connection::listing`], if that needs no wait.
    pub(super) fn known_listing(&self) -> Option<Arc<Listing>> {
        let listing = self.listing.try_lock().ok()?.clone();
        let is_current = self.client.is_open() && !self.client.has_tools_changed();
        is_current.then_some(listing)
    }

    pub(super) async fn close(&self) {
        match &self.link {
            Link::Child(child) => child.stop().await,
            Link::Http(transport) => transport.end_session().await,
            Link::None => {}
        }
    }

    /// How the server's process ended, if it has.
    pub(super) async fn exit_report(&self) -> String {
        match &self.link {
            Link::Child(child) if !self.client.is_open() => child.exit_report().await,
            _ => String::new(),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if let (Link::Http(transport), Ok(runtime)) =
            (&self.link, tokio::runtime::Handle::try_current())
        {
            runtime.spawn(transport.end_session());
        }
    }
}

impl Link {
    async fn connect(
        &mut self,
        settings: &Settings,
        downstream: &Downstream,
    ) -> Result<Client, String> {
        let profile = &downstream.profile;
        let inbox = || Inbox::new(downstream.session.clone());
        let launch = match &settings.place {
            Place::Program(launch) => launch,
            Place::Url(remote) => {
                let transport = Arc::new(Streamable::new(
                    remote.as_user(downstream.user.clone()),
                    settings.max_reply_bytes,
                    inbox(),
                ));
                *self = Link::Http(transport.clone());
                return Client::connect(transport, profile).await;
            }
        };
        let mut spawn = |inbox| {
            let child = Child::spawn(settings, launch, inbox)?;
            let pipes = child.pipes.clone();
            *self = Link::Child(child);
            Ok::<_, String>(pipes)
        };
        let first = inbox();
        match Client::connect(spawn(first.clone())?, profile).await {
            // Some old servers die of a first request that is not `initialize`.
            Err(_) if first.closed.is_cancelled() && profile.version.is_modern() => {
                Client::connect(
                    spawn(inbox())?,
                    &Profile {
                        version: Version::LEGACY,
                        ..profile.clone()
                    },
                )
                .await
            }
            connected => connected,
        }
    }

    async fn explain(self, settings: &Settings, reason: &str) -> String {
        let label = &settings.label;
        let reason = printable(reason.trim_end());
        match (self, &settings.place) {
            (Link::Child(child), _) => format!(
                "{label} did not start: {reason}.{} Run its command alone to see why.",
                child.exit_report().await
            ),
            (_, Place::Program(_)) => format!(
                "{label} did not start: {reason}. Check its command, and that the program is installed."
            ),
            (_, Place::Url(remote))
                if remote.has_refused() || reason.contains("no token could be had") =>
            {
                format!("{label} could not be used: {reason}. Check its credentials.")
            }
            (_, Place::Url(_)) => format!(
                "{label} could not be reached: {reason}. Check its URL, and that it serves MCP over streamable HTTP."
            ),
        }
    }
}
