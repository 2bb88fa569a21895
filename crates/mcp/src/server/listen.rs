//! Telling a client of changes. What it follows outlives a server's restart and a reload of the catalog.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use futures_util::{FutureExt, Stream, stream};
use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};
use tokio::sync::{mpsc, watch};
use tokio::time::sleep;

use super::merge::owner_of_resource;
use super::serving::Serving;
use super::tools::{ToolResult, Tools, Upstream};
use crate::client::Changes;
use crate::message::{Message, RpcError};
use crate::meta;
use crate::peer::Peer;
use crate::profile::Profile;
use crate::response::BACKLOG;
use crate::session::Session;
use crate::sync::lock;

const MAX_SUBSCRIPTIONS: usize = 1024;
const PAUSE: Duration = Duration::from_millis(500);
const LISTS: [&str; 3] = ["tools", "prompts", "resources"];

#[derive(Clone)]
struct Listener {
    tools: Arc<dyn Tools>,
    peer: Arc<Peer>,
    /// The id of a modern client's request. A legacy client is told through its session.
    subscription: Option<RawJson>,
}

/// `subscriptions/listen`, until the client or the gateway leaves.
pub(super) async fn serve(serving: &Serving<'_>) -> Result<ToolResult, RpcError> {
    let Serving {
        tools,
        request,
        peer,
        hub,
        ..
    } = serving;
    let listener = Listener {
        tools: (*tools).clone(),
        peer: (*peer).clone(),
        subscription: Some(request.id.to_raw()),
    };
    let wanted = request.params.object("notifications");
    let (mut honoured, mut uris, mut followers) = (ObjectWriter::new(), Vec::new(), Vec::new());
    for list in LISTS {
        let flag = format!("{list}ListChanged");
        if wanted.get(&flag).is_some_and(Raw::is_true)
            && (list == "tools" || !listener.sources(list).is_empty())
        {
            followers.push(listener.clone().follow_list(list).await);
            honoured = honoured.field(&flag, true);
        }
    }
    let asked: Vec<_> = wanted
        .list("resourceSubscriptions")
        .into_iter()
        .filter_map(Raw::string)
        .collect();
    for uri in asked.into_iter().take(MAX_SUBSCRIPTIONS) {
        if let Ok(follower) = listener.clone().follow_resource(uri.to_string()).await {
            followers.push(follower);
            uris.push(uri);
        }
    }
    let honoured = honoured.optional(
        "resourceSubscriptions",
        Some(uris).filter(|uris| !uris.is_empty()),
    );
    listener.tell(
        "notifications/subscriptions/acknowledged",
        &ObjectWriter::new()
            .field("notifications", honoured)
            .finish(),
    );
    let following = async {
        (
            join_all(followers).await,
            std::future::pending::<()>().await,
        )
    };
    peer.session
        .as_ref()
        .map_or(&hub.closing, |session| &session.ended)
        .run_until_cancelled(following)
        .await;
    Ok(ToolResult {
        meta: ObjectWriter::new().field(meta::SUBSCRIPTION_ID, request.id),
        ..ToolResult::default()
    })
}

/// `resources/subscribe`.
pub(super) async fn subscribe(serving: &Serving<'_>, uri: String) -> Result<ToolResult, RpcError> {
    let session = serving
        .peer
        .session
        .as_ref()
        .ok_or_else(|| RpcError::invalid_params("Begin a session with initialize first."))?;
    if lock(&session.subscriptions).len() >= MAX_SUBSCRIPTIONS {
        return Err(RpcError::invalid_params(format!(
            "A session may follow {MAX_SUBSCRIPTIONS} resources. Unsubscribe from one."
        )));
    }
    let (follower, end) = (
        Listener::of(serving.tools, session)
            .follow_resource(uri.clone())
            .await?,
        session.ended.child_token(),
    );
    lock(&session.subscriptions).insert(uri, end.clone().drop_guard());
    tokio::spawn(end.run_until_cancelled_owned(follower));
    Ok(ToolResult::default())
}

/// Tells a legacy client of changes to every list, until its session ends.
pub(super) async fn follow_lists(tools: Arc<dyn Tools>, session: Arc<Session>) {
    let listener = Listener::of(&tools, &session);
    let follow = async |list| listener.clone().follow_list(list).await.await;
    session
        .ended
        .run_until_cancelled(join_all(LISTS.map(follow)))
        .await;
}

/// What a legacy HTTP client gets on its GET stream. It ends with the session, or when another opens.
pub fn session_stream(
    tools: Arc<dyn Tools>,
    session: Arc<Session>,
) -> impl Stream<Item = RawJson> + Send {
    let (sender, mut messages) = mpsc::channel(BACKLOG);
    *lock(&session.sender) = Some(sender.downgrade());
    let mut following = Some(Box::pin(async move {
        let is_current = || {
            lock(&session.sender)
                .as_ref()
                .and_then(|own| own.upgrade())
                .is_some_and(|own| own.same_channel(&sender))
        };
        let replaced = async {
            while is_current() {
                sleep(10 * PAUSE).await;
            }
        };
        let following = async {
            (
                follow_lists(tools, session.clone()).await,
                session.ended.cancelled().await,
            )
        };
        tokio::select! {
            () = replaced => {}
            _ = following => {}
        }
    }));
    stream::poll_fn(move |context| {
        following.take_if(|following| following.poll_unpin(context).is_ready());
        messages
            .poll_recv(context)
            .map(|message| Some(message?.text))
    })
}

impl Listener {
    fn of(tools: &Arc<dyn Tools>, session: &Arc<Session>) -> Self {
        let profile = lock(&session.profile).clone().unwrap_or(Profile::PLAIN);
        Listener {
            tools: tools.clone(),
            peer: Arc::new(Peer::new(profile, Some(session.clone()))),
            subscription: None,
        }
    }

    /// The upstreams whose own changes to a list are the client's too.
    fn sources(&self, list: &str) -> Vec<Arc<dyn Upstream>> {
        let offer = self.tools.offer();
        match list {
            "tools" => offer.wrapped.into_iter().collect(),
            "prompts" => offer.prompts,
            _ => offer.resources,
        }
    }

    /// Differs between two generations if the catalog has changed the list.
    fn state_of(&self, list: &str) -> (Option<RawJson>, Vec<usize>) {
        let sources: Vec<_> = self
            .sources(list)
            .iter()
            .map(|source| Arc::as_ptr(source).addr())
            .collect();
        (
            (list == "tools" && sources.is_empty()).then(|| self.tools.list()),
            sources,
        )
    }

    /// Begins to hear of changes, and gives the work that passes them on.
    async fn follow_list(self, list: &'static str) -> BoxFuture<'static, ()> {
        let (mut generations, mut state) = (self.tools.generations(), self.state_of(list));
        let (method, mut followers) = (
            format!("notifications/{list}/list_changed"),
            self.follow_sources(list).await,
        );
        Box::pin(async move {
            loop {
                tokio::select! {
                    () = &mut followers => {}
                    () = next_generation(&mut generations) => {}
                }
                let before = std::mem::replace(&mut state, self.state_of(list));
                if before != state {
                    followers = self.follow_sources(list).await;
                    self.tell(&method, &ObjectWriter::new().finish());
                }
            }
        })
    }

    async fn follow_sources(&self, list: &'static str) -> BoxFuture<'static, ()> {
        let mut followers = Vec::new();
        for source in self.sources(list) {
            let (listener, method) = (self.clone(), format!("notifications/{list}/list_changed"));
            // A server that is still starting is not waited for.
            let connected = tokio::time::timeout(PAUSE, source.connect(&self.peer)).await;
            let mut changes = connected
                .ok()
                .and_then(Result::ok)
                .map(|server| server.changes());
            let source = Arc::downgrade(&source);
            followers.push(async move {
                loop {
                    listener
                        .pass_on(changes.take(), |notice, _| notice == method)
                        .await;
                    sleep(PAUSE).await;
                    let Some(source) = source.upgrade() else {
                        return;
                    };
                    changes = source
                        .connect(&listener.peer)
                        .await
                        .ok()
                        .map(|server| server.changes());
                    // It has started anew, perhaps with other things.
                    changes
                        .iter()
                        .for_each(|_| listener.tell(&method, &ObjectWriter::new().finish()));
                }
            });
        }
        Box::pin(async { (join_all(followers).await, std::future::pending().await).1 })
    }

    /// Subscribes, and gives the work that passes updates on.
    async fn follow_resource(self, uri: String) -> Result<BoxFuture<'static, ()>, RpcError> {
        let mut generations = self.tools.generations();
        let mut changes = Some(self.subscribe(&uri).await?);
        Ok(Box::pin(async move {
            let is_update = |method: &str, params: Raw| {
                let below = params
                    .get("uri")
                    .and_then(Raw::string)
                    .and_then(|updated| Some(updated.strip_prefix(&uri)?.to_owned()));
                let is_within = |below: String| {
                    below.is_empty() || uri.ends_with('/') || below.starts_with(['/', '#', '?'])
                };
                method == "notifications/resources/updated" && below.is_some_and(is_within)
            };
            let mut state = self.state_of("resources");
            loop {
                let grants_changed = async {
                    while state == self.state_of("resources") {
                        next_generation(&mut generations).await;
                    }
                };
                tokio::select! {
                    () = self.pass_on(changes.take(), is_update) => sleep(PAUSE).await,
                    () = grants_changed => {}
                }
                (state, changes) = (self.state_of("resources"), self.subscribe(&uri).await.ok());
            }
        }))
    }

    async fn subscribe(&self, uri: &str) -> Result<Changes, RpcError> {
        owner_of_resource(&self.sources("resources"), uri, &self.peer)
            .await?
            .follow_resource(uri)
            .await
    }

    async fn pass_on(&self, changes: Option<Changes>, is_wanted: impl Fn(&str, Raw) -> bool) {
        let Some(mut changes) = changes else { return };
        while let Some(notice) = changes.next().await {
            if is_wanted(&notice.method, notice.params.as_raw()) {
                self.tell(&notice.method, &notice.params);
            }
        }
    }

    fn tell(&self, method: &str, params: &RawJson) {
        let params = params.as_raw().members().unwrap_or_default();
        match (&self.subscription, &self.peer.session) {
            (Some(id), _) => {
                let meta = params
                    .object("_meta")
                    .without(&[])
                    .field(meta::SUBSCRIPTION_ID, id);
                self.peer.send(Message::call(
                    None,
                    method,
                    params.without(&["_meta"]).field("_meta", meta),
                ));
            }
            (None, session) => session
                .iter()
                .for_each(|session| session.notify(method, &params)),
        }
    }
}

async fn next_generation(generations: &mut watch::Receiver<()>) {
    if generations.changed().await.is_err() {
        std::future::pending::<()>().await;
    }
}
