//! What a server sends of its own accord, and whose it is.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_json::{Members, ObjectWriter, RawJson};
use tokio::sync::broadcast;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::message::{Message, Request, RpcError};
use crate::meta;
use crate::peer::{ANSWER_TIMEOUT, Peer};
use crate::session::Session;
use crate::sync::lock;

const MAX_OPEN_QUESTIONS: usize = 256;

/// One connection's traffic that is not a response.
pub struct Inbox {
    /// Cancelled once no further request can succeed.
    pub closed: CancellationToken,
    pub(super) notices: broadcast::Sender<Notice>,
    /// The tools may not be those that were last listed.
    pub(super) tools_changed: AtomicBool,
    /// The one client of a connection that no other uses.
    pub(super) owner: Option<Arc<Session>>,
    is_output_suppressed: AtomicBool,
    next_id: AtomicU64,
    state: Mutex<State>,
}

/// A notification that belongs to no request.
#[derive(Clone, Debug)]
pub(crate) struct Notice {
    pub method: String,
    pub params: RawJson,
    pub subscription: Option<u64>,
}

#[derive(Default)]
struct State {
    /// Our requests that are made for somebody, each with its client if that speaks MCP.
    calls: BTreeMap<u64, Option<Arc<Peer>>>,
    /// The server's requests, each with what withdraws it.
    questions: HashMap<String, CancellationToken>,
    tenant: Option<String>,
    has_many_tenants: bool,
}

impl Inbox {
    /// `owner` is the one client that uses the connection, unless it is shared.
    pub fn new(owner: Option<Arc<Session>>) -> Arc<Self> {
        Arc::new(Inbox {
            closed: CancellationToken::new(),
            notices: broadcast::Sender::new(256),
            tools_changed: AtomicBool::new(true),
            owner,
            is_output_suppressed: AtomicBool::new(false),
            next_id: AtomicU64::new(1),
            state: Mutex::default(),
        })
    }

    /// The server is about to learn something sensitive. What it prints is not repeated from now on.
    pub fn suppress_output(&self) {
        self.is_output_suppressed.store(true, Ordering::SeqCst);
    }

    /// Whether [`Inbox::suppress_output`] has been called.
    pub fn is_output_suppressed(&self) -> bool {
        self.is_output_suppressed.load(Ordering::SeqCst)
    }

    pub(super) fn new_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// Notes whose the request `id` is, until the result is dropped.
    pub(super) fn expect(&self, id: u64, peer: Option<&Arc<Peer>>, tenant: &str) -> impl Drop {
        let mut state = lock(&self.state);
        let is_another = state.tenant.get_or_insert_with(|| tenant.into()) != tenant;
        state.has_many_tenants |= is_another;
        state.calls.insert(id, peer.cloned());
        scopeguard::guard((), move |()| drop(lock(&self.state).calls.remove(&id)))
    }

    /// Takes a request or a notification, which came on the stream of our request `within` if of any.
    /// Gives the work that ends in the response, if one is due.
    pub fn take(
        self: &Arc<Self>,
        message: Message,
        within: Option<u64>,
    ) -> Option<BoxFuture<'static, Option<RawJson>>> {
        match message {
            Message::Request(request) => return Some(self.answer(&request, within)),
            Message::Notification { method, params } => self.pass_on(&method, &params, within),
            Message::Response { .. } => {}
        }
        None
    }

    /// The clients of the requests that a message may be about, newest first. Nothing on stdio says which
    /// that is, so there are none unless all in flight are one client's.
    fn peers(&self, within: Option<u64>, is_wanted: fn(&Peer) -> bool) -> Vec<Arc<Peer>> {
        let state = lock(&self.state);
        if let Some(id) = within {
            return state
                .calls
                .get(&id)
                .into_iter()
                .flatten()
                .cloned()
                .collect();
        }
        let session_of =
            |peer: &Option<Arc<Peer>>| peer.as_ref()?.session.as_ref().map(Arc::as_ptr);
        let session = state.calls.values().next().and_then(session_of);
        let is_same = |peer| session.is_some() && session_of(peer) == session;
        // A server may go on with a request that has ended here, and another tenant's be the only one left.
        let is_plain = !state.has_many_tenants
            && (state.calls.len() == 1 || state.calls.values().all(is_same));
        state
            .calls
            .values()
            .rev()
            .flatten()
            .filter(|peer| is_plain && is_wanted(peer))
            .cloned()
            .collect()
    }

    fn pass_on(&self, method: &str, params: &Members, within: Option<u64>) {
        match method.strip_prefix("notifications/").unwrap_or_default() {
            "progress" => {
                let id = params
                    .get(meta::PROGRESS_TOKEN)
                    .and_then(|token| token.text().trim_matches('"').parse().ok());
                id.into_iter()
                    .flat_map(|id| self.peers(Some(id), |_| true))
                    .for_each(|peer| peer.notify(method, params));
            }
            "cancelled" => {
                let id = params
                    .get("requestId")
                    .map(|id| id.text())
                    .unwrap_or_default();
                lock(&self.state)
                    .questions
                    .get(id)
                    .into_iter()
                    .for_each(CancellationToken::cancel);
            }
            kind if kind.ends_with("/list_changed")
                || matches!(kind, "resources/updated" | "subscriptions/acknowledged") =>
            {
                self.tools_changed
                    .fetch_or(kind == "tools/list_changed", Ordering::Relaxed);
                let their_meta = params.object("_meta");
                let kept = Some(their_meta.without(&[meta::SUBSCRIPTION_ID]))
                    .filter(|kept| !kept.is_empty());
                let params = params.without(&["_meta"]).optional("_meta", kept).finish();
                let subscription = their_meta.count(meta::SUBSCRIPTION_ID);
                self.notices
                    .send(Notice {
                        method: method.into(),
                        params,
                        subscription,
                    })
                    .ok();
            }
            _ => match (
                self.peers(within, |peer| peer.log_level().is_some())
                    .first(),
                self.legacy_owner(),
            ) {
                (Some(peer), _) => peer.notify(method, params),
                (None, owner) => owner
                    .into_iter()
                    .for_each(|owner| owner.notify(method, params)),
            },
        }
    }

    fn answer(
        self: &Arc<Self>,
        request: &Request,
        within: Option<u64>,
    ) -> BoxFuture<'static, Option<RawJson>> {
        let (id, method) = (
            interlock_json::WriteJson::to_raw(&request.id),
            request.method.to_string(),
        );
        let (params, withdrawn) = (
            request.params.without(&[]).finish(),
            self.closed.child_token(),
        );
        let (inbox, peers) = (self.clone(), self.peers(within, |peer| peer.can_ask));
        let has_capacity = {
            let questions = &mut lock(&self.state).questions;
            questions.len() < MAX_OPEN_QUESTIONS
                && questions
                    .insert(id.to_string(), withdrawn.clone())
                    .is_none()
        };
        async move {
            let asking = async {
                match (peers.first(), inbox.legacy_owner()) {
                    _ if method == "ping" => Ok(ObjectWriter::new().finish()),
                    _ if !has_capacity => Err(RpcError::internal("too many requests await the client")),
                    (Some(_), _) => ask_any(&peers, &method, &params).await,
                    (None, Some(owner)) => timeout(ANSWER_TIMEOUT, owner.ask(None, &method, &params))
                        .await
                        .unwrap_or_else(|_| Err(RpcError::internal("the client did not answer within 10 minutes"))),
                    (None, None) => Err(RpcError::new(
                        RpcError::METHOD_NOT_FOUND,
                        format!("there is no one client that takes {method} and that this request could be meant for"),
                    )),
                }
            };
            let outcome = withdrawn.run_until_cancelled(asking).await;
            lock(&inbox.state).questions.remove(id.as_str());
            Some(Message::response(Some(id.as_raw()), &outcome?))
        }
        .boxed()
    }

    fn legacy_owner(&self) -> Option<&Arc<Session>> {
        self.owner.as_ref().filter(|owner| owner.is_legacy())
    }
}

/// The question may be for any of these requests. Each counts as waiting for its client, and it stands while one does.
async fn ask_any(peers: &[Arc<Peer>], method: &str, params: &RawJson) -> Result<RawJson, RpcError> {
    let _waiting: Vec<_> = peers.iter().map(|peer| peer.waiting()).collect();
    for peer in peers.iter().filter(|peer| !peer.cancelled.is_cancelled()) {
        match peer.ask(method, params).await {
            Err(_) if peer.cancelled.is_cancelled() => {}
            answer => return answer,
        }
    }
    Err(RpcError::new(
        RpcError::CANCELLED,
        "the client cancelled its request",
    ))
}
