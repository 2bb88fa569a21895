//! What a transport does with one body or line: take it in, then answer it.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::HeaderMap;
use interlock_json::{Members, Raw, WriteJson};
use tokio::sync::mpsc;

use super::continuation::Conversation;
use super::envelope::check_envelope;
use super::hub::Hub;
use super::in_flight::Slot;
use super::serving::Serving;
use super::tasks::{call_or_hand_over, undelivered};
use super::tools::Outcome;
use super::tools::Tools;
use crate::message::{Message, Request, RpcError};
use crate::peer::Peer;
use crate::profile::Profile;
use crate::response::{BACKLOG, ClientSender, Response};
use crate::session::Session;
use crate::sync::lock;
use crate::task;

/// Only 2025-03-26 has batches. Their requests are answered in turn.
const LARGEST_BATCH: usize = 64;

/// One body or line. Its requests can be cancelled from when it is taken in.
pub struct Exchange {
    hub: Arc<Hub>,
    tools: Arc<dyn Tools>,
    session: Option<Arc<Session>>,
    text: String,
    slots: Vec<Option<Slot>>,
}

impl Exchange {
    /// Does what must be done before the client's next message is read.
    pub async fn begin(
        hub: Arc<Hub>,
        tools: Arc<dyn Tools>,
        session: Option<Arc<Session>>,
        text: String,
    ) -> Self {
        let mut slots = Vec::new();
        if let Some(session) = &session {
            for part in batch(&text).unwrap_or_else(|| vec![&text]) {
                let mut slot = None;
                match Message::parse(part) {
                    Ok(Message::Request(request)) => {
                        slot = Some(hub.in_flight.register(&session.name, request.id))
                    }
                    Ok(Message::Response { id, outcome }) => session.answered(id, outcome),
                    Ok(Message::Notification { method, params }) => {
                        Box::pin(notified(&hub, &tools, session, &method, &params)).await
                    }
                    Err(_) => {}
                }
                slots.push(slot);
            }
        }
        Exchange {
            hub,
            tools,
            session,
            text,
            slots,
        }
    }

    /// Where the messages go that come before the response.
    pub fn channel() -> (mpsc::Sender<Response>, mpsc::Receiver<Response>) {
        mpsc::channel(BACKLOG)
    }

    /// `None` if nothing is to be sent back. `http` has the headers, if the text came by HTTP.
    pub async fn answer(
        mut self,
        sender: mpsc::WeakSender<Response>,
        http: Option<HeaderMap>,
    ) -> Option<Response> {
        let (mut slots, http) = (std::mem::take(&mut self.slots).into_iter(), http.as_ref());
        let Some(parts) = batch(&self.text) else {
            return self
                .answer_one(&self.text, sender, http, slots.next().flatten())
                .await;
        };
        let (mut texts, mut receipts) = (Vec::new(), Vec::new());
        for part in parts {
            if let Some(response) =
                Box::pin(self.answer_one(part, sender.clone(), http, slots.next().flatten())).await
            {
                texts.push(response.text);
                receipts.extend(response.receipts);
            }
        }
        (!texts.is_empty()).then(|| Response {
            receipts,
            ..Response::message(texts.to_raw())
        })
    }

    async fn answer_one(
        &self,
        text: &str,
        sender: ClientSender,
        http: Option<&HeaderMap>,
        mut slot: Option<Slot>,
    ) -> Option<Response> {
        let request = match Message::parse(text) {
            Ok(Message::Request(request)) => request,
            Ok(_) => return None,
            Err((id, error)) => return Some(Response::error(id, error, 400)),
        };
        let id = Some(request.id);
        let profile = match self.profile(&request, http) {
            Ok(profile) => profile,
            Err(error) => return Some(Response::error(id, error, 400)),
        };
        let is_modern = profile.version.is_modern();
        let resumed = if is_modern {
            Conversation::resume(&self.hub.parked, &*self.tools, &request, &sender)
        } else {
            Ok(None)
        };
        let resumed = match resumed {
            Ok(resumed) => resumed,
            Err(error) => return Some(Response::error(id, error, 200)),
        };
        let takes_tasks =
            task::is_taken_by(&request, profile.version) && self.tools.offer().relays_tasks;
        let session = self.session.clone();
        let new_peer = || Arc::new(Peer::of(&request, profile, session, sender, takes_tasks));
        let peer = resumed
            .as_ref()
            .map_or_else(new_peer, |resumed| resumed.peer.clone());
        let Hub {
            parked, closing, ..
        } = &*self.hub;
        let work = async {
            match resumed {
                Some(conversation) => Box::pin(conversation.run(parked, closing)).await,
                None if is_modern && peer.can_ask => {
                    Box::pin(self.converse(text, &request, &peer).run(parked, closing)).await
                }
                None if peer.handover.is_some() => self.lasting_work(text, &peer).await,
                None => serve(&self.hub, &self.tools, &request, &peer).await,
            }
        };
        let work = std::pin::pin!(work);
        let outcome = match &mut slot {
            Some(slot) => slot.run(work, || peer.cancelled.cancel()).await,
            None => Some(work.await),
        };
        match outcome {
            Some(Ok((result, receipt))) => {
                slot.into_iter()
                    .for_each(|slot| slot.answered(receipt.as_ref()));
                let response = Response::message(Message::response(id, &Ok(result)));
                Some(Response {
                    receipts: receipt.into_iter().collect(),
                    ..response
                })
            }
            Some(Err(error)) => Some(match error.code {
                RpcError::METHOD_NOT_FOUND if is_modern => Response::error(id, error, 404),
                RpcError::MISSING_CAPABILITY if is_modern => Response::error(id, error, 400),
                _ => Response::error(id, error, 200),
            }),
            // On stdio a cancelled request gets no response, but a POST must end with one.
            None => http.map(|_| {
                Response::error(
                    id,
                    RpcError::new(RpcError::CANCELLED, "The request was cancelled."),
                    200,
                )
            }),
        }
    }

    fn converse(&self, text: &str, request: &Request, peer: &Arc<Peer>) -> Conversation {
        let secret = self.hub.new_secret();
        let work = self.lasting_work(text, peer);
        Conversation::begin(secret, &*self.tools, request, peer.clone(), work)
    }

    /// Work that can outlive its request: it may wait for an answer, or go on as a task.
    fn lasting_work(&self, text: &str, peer: &Arc<Peer>) -> BoxFuture<'static, Outcome> {
        let hub = self.hub.clone();
        let tools = self.tools.clone();
        let text = text.to_owned();
        let own_peer = peer.clone();
        let work = async move {
            match Message::parse(&text) {
                Ok(Message::Request(request)) => serve(&hub, &tools, &request, &own_peer).await,
                _ => Err(RpcError::internal("The request cannot be read.")),
            }
        };
        match peer.handover.clone() {
            Some(handover) => call_or_hand_over(self.hub.clone(), handover, work.boxed()).boxed(),
            None => work.boxed(),
        }
    }

    /// Checks the envelope, and gives what is known of the client.
    fn profile(&self, request: &Request, http: Option<&HeaderMap>) -> Result<Profile, RpcError> {
        let version = check_envelope(&*self.tools, request, http)?;
        let (stated, session) = (Profile::stated_in(request), self.session.as_ref());
        let known = || {
            session
                .and_then(|session| lock(&session.profile).clone())
                .filter(|known| !known.version.is_modern())
        };
        let profile = stated.or_else(known).unwrap_or(Profile {
            version,
            ..Profile::PLAIN
        });
        // On stdio the gateway has one client, and the servers are to see that one.
        if let Some(session) = session.filter(|_| http.is_none())
            && (request.method == "initialize" || lock(&session.profile).is_none())
        {
            *lock(&session.profile) = Some(profile.clone());
            self.tools
                .offer()
                .all
                .iter()
                .for_each(|upstream| upstream.set_only_client(session, &profile));
        }
        Ok(profile)
    }
}

async fn serve(
    hub: &Hub,
    tools: &Arc<dyn Tools>,
    request: &Request<'_>,
    peer: &Arc<Peer>,
) -> Outcome {
    Serving {
        tools,
        request,
        peer,
        offer: tools.offer(),
        hub,
    }
    .respond()
    .await
}

async fn notified(
    hub: &Hub,
    tools: &Arc<dyn Tools>,
    session: &Arc<Session>,
    method: &str,
    params: &Members<'_>,
) {
    match method {
        "notifications/initialized" => session.ready.cancel(),
        "notifications/cancelled" => {
            hub.in_flight
                .cancel(&session.name, params)
                .await
                .iter()
                .for_each(|receipt| undelivered(hub, tools, receipt));
        }
        // Only a server that has this client alone, and in the old generation, can be told.
        _ if method.starts_with("notifications/") => {
            let (offer, method, params) = (
                tools.offer(),
                method.to_owned(),
                params.without(&[]).finish(),
            );
            let told = if method == "notifications/roots/list_changed" {
                offer.all
            } else {
                offer.wrapped.into_iter().collect()
            };
            let peer = Peer::new(
                lock(&session.profile).clone().unwrap_or(Profile::PLAIN),
                Some(session.clone()),
            );
            for upstream in told {
                let connected = tokio::time::timeout(
                    std::time::Duration::from_millis(100),
                    upstream.connect(&peer),
                )
                .await;
                if let Ok(Ok(server)) = connected
                    && server.is_owned()
                    && !server.version().is_modern()
                {
                    server.notify(&method, &params).await;
                }
            }
        }
        _ => {}
    }
}

fn batch(text: &str) -> Option<Vec<&str>> {
    let items = Raw::new(Some(text).filter(|text| text.trim_start().starts_with('['))?)
        .ok()?
        .items()?;
    (1..=LARGEST_BATCH)
        .contains(&items.len())
        .then(|| items.into_iter().map(Raw::text).collect())
}
