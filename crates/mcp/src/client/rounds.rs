//! One request, through as many rounds as the server has questions for the client.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderValue};
use interlock_json::{Members, ObjectWriter, Raw, RawJson};
use tokio::time::{sleep, timeout};

use super::connection::{Client, Link};
use super::reply::Reply;
use super::transport::{Outgoing, SendOptions};
use crate::identity::own_info;
use crate::peer::Peer;
use crate::sync::lock;
use crate::task::with_tasks;
use crate::{headers, meta};

const MAX_ROUNDS: usize = 64;
/// Before a round for which nothing was asked.
const PAUSE: Duration = Duration::from_millis(100);
/// A server may finish a request although it was cancelled.
const AFTER_CANCELLING: Duration = Duration::from_secs(10);

/// A request for [`Client::call`], and whom it is made for.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// Such as `tools/call`.
    pub method: &'a str,
    /// Without `_meta`.
    pub params: &'a RawJson,
    /// The part of `_meta` that does not belong to one hop.
    pub meta: Option<&'a RawJson>,
    /// The MCP client that gets the server's questions, progress and logs, if there is one.
    pub peer: Option<&'a Arc<Peer>>,
    /// `None` for a request of our own.
    pub tenant: Option<&'a str>,
    /// They hold for every round.
    pub options: SendOptions<'a>,
    /// The client's cancellation is passed on, although the reply is still awaited.
    pub follows_cancellation: bool,
}

impl<'a> Call<'a> {
    /// A request of the gateway's own, with no client behind it.
    pub fn new(method: &'a str, params: &'a RawJson) -> Self {
        Call {
            method,
            params,
            meta: None,
            peer: None,
            tenant: None,
            options: SendOptions::NONE,
            follows_cancellation: false,
        }
    }
}

impl Client {
    /// The reply is never `input_required`: such a question is put to the client, and its answer sent on.
    pub async fn call(&self, call: Call<'_>) -> Reply {
        let params = call.params.as_raw().members().unwrap_or_default();
        let first_answers = call
            .peer
            .and_then(|peer| peer.first_answers.clone())
            .filter(|_| self.version().is_modern());
        let (mut answers, mut state, mut has_asked) = (first_answers, None::<RawJson>, false);
        for _ in 0..MAX_ROUNDS {
            let fields = params
                .without(&[])
                .optional("inputResponses", answers.as_ref())
                .optional("requestState", state);
            let reply = self
                .link
                .round(call, fields, self.headers(call.method, &params))
                .await;
            let question = match &reply {
                Reply::Result(result) if self.version().is_modern() => {
                    result.as_raw().members().filter(is_question)
                }
                Reply::Error(error)
                | Reply::Http {
                    error: Some(error), ..
                } => {
                    let is_for_client = error.asks_for_a_precondition() || answers.is_some();
                    call.peer
                        .filter(|_| is_for_client)
                        .into_iter()
                        .for_each(|peer| peer.set_client_error(error));
                    None
                }
                _ => None,
            };
            let Some(question) = question else {
                return match reply {
                    Reply::Result(_) => reply,
                    Reply::NotSent(why) if has_asked => failed_later(&why),
                    // It says nothing about what the earlier rounds did.
                    failed if has_asked && call.options.has_effect => {
                        failed_later(&failed.into_result().err().unwrap_or_default())
                    }
                    failed => failed,
                };
            };
            (state, has_asked) = (
                question
                    .given("requestState")
                    .map(|state| interlock_json::WriteJson::to_raw(&state)),
                true,
            );
            answers = match Box::pin(answer(
                call.peer,
                question.given("inputRequests"),
                state.is_some(),
            ))
            .await
            {
                Ok(answers) => answers,
                Err(why) => {
                    return Reply::NoAnswer(format!("the server asked for more input, and {why}"));
                }
            };
        }
        Reply::NoAnswer(format!(
            "the server asked for more input {MAX_ROUNDS} times"
        ))
    }

    fn headers(&self, method: &str, params: &Members) -> HeaderMap {
        let mut headers = HeaderMap::new();
        let named = headers::named_by(method).filter(|_| self.version().is_modern());
        if let Some(name) = named.and_then(|member| params.string(member)) {
            if let Some((mirrored, arguments)) = lock(&self.mirrored)
                .get(&*name)
                .zip(params.get("arguments"))
                .filter(|_| method == "tools/call")
            {
                headers = mirrored.headers(arguments);
            }
            headers.insert(headers::NAME, headers::encode(&name));
        }
        headers
    }
}

/// An earlier round has left, so the call as a whole was sent.
fn failed_later(why: &str) -> Reply {
    Reply::NoAnswer(format!("the server asked for more input, and then {why}"))
}

fn is_question(result: &Members) -> bool {
    result
        .string("resultType")
        .is_some_and(|kind| kind == "input_required")
}

async fn answer(
    peer: Option<&Arc<Peer>>,
    requests: Option<Raw<'_>>,
    has_state: bool,
) -> Result<Option<RawJson>, String> {
    match (
        requests.filter(|all| all.members().is_some_and(|all| all.iter().next().is_some())),
        peer,
    ) {
        (None, _) if has_state => {
            sleep(PAUSE).await;
            Ok(None)
        }
        (None, _) => Err("did not say which".into()),
        (Some(_), None) => Err("only an MCP client could give it".into()),
        (Some(requests), Some(peer)) => peer
            .ask_all(requests)
            .await
            .map(Some)
            .map_err(|error| error.message),
    }
}

impl Link {
    pub(super) async fn round(
        &self,
        call: Call<'_>,
        params: ObjectWriter,
        headers: HeaderMap,
    ) -> Reply {
        let (inbox, request) = (self.transport.inbox(), self.outgoing(call, params, headers));
        let (id, _known) = (
            request.id,
            call.tenant
                .map(|tenant| inbox.expect(request.id, call.peer, tenant)),
        );
        let Some(peer) = call.peer.filter(|_| call.follows_cancellation) else {
            return self.transport.request(request).await;
        };
        if peer.cancelled.is_cancelled() {
            return Reply::NotSent("its client cancelled it".into());
        }
        let mut replying = self.transport.request(request);
        tokio::select! {
            biased;
            reply = &mut replying => return reply,
            () = peer.cancelled.cancelled() => {}
        }
        let grace = if self.transport.cancel(id, self.version).await {
            AFTER_CANCELLING
        } else {
            Duration::ZERO
        };
        timeout(grace, replying)
            .await
            .unwrap_or_else(|_| Reply::NoAnswer("its client cancelled it".into()))
    }

    pub(super) fn outgoing<'a>(
        &self,
        call: Call<'a>,
        params: ObjectWriter,
        mut headers: HeaderMap,
    ) -> Outgoing<'a> {
        let (id, extra) = (
            self.transport.inbox().new_id(),
            call.meta.and_then(|extra| extra.as_raw().members()),
        );
        // Two clients may choose the same token, and our ids are never the same.
        let token = call.peer.filter(|peer| peer.wants_progress()).map(|_| id);
        let mut meta = extra
            .unwrap_or_default()
            .without(&[])
            .optional(meta::PROGRESS_TOKEN, token);
        if self.version.is_modern() {
            let profile = call.peer.map(|peer| &peer.profile);
            let mut capabilities = profile.and_then(|profile| profile.capabilities.clone());
            let takes_task = call.peer.is_some_and(|peer| peer.takes_modern_tasks);
            if takes_task || (call.peer.is_none() && call.method.starts_with("tasks/")) {
                let others = capabilities.as_ref().and_then(|all| all.as_raw().members());
                capabilities = Some(with_tasks(&others.unwrap_or_default()).finish());
            }
            meta = meta
                .field(meta::PROTOCOL_VERSION, self.version.as_str())
                .field(
                    meta::CLIENT_CAPABILITIES,
                    capabilities.unwrap_or_else(|| ObjectWriter::new().finish()),
                )
                .field(
                    meta::CLIENT_INFO,
                    profile
                        .and_then(|profile| profile.info.clone())
                        .unwrap_or_else(own_info),
                )
                .optional(
                    meta::LOG_LEVEL,
                    call.peer
                        .and_then(|peer| peer.log_level())
                        .map(|level| level.name()),
                );
            headers.extend(
                HeaderValue::from_str(call.method)
                    .ok()
                    .map(|method| (headers::METHOD, method)),
            );
        }
        let params = params.optional("_meta", Some(meta).filter(|meta| !meta.is_empty()));
        Outgoing {
            id,
            method: call.method,
            params,
            version: Some(self.version),
            headers,
            options: call.options,
        }
    }

    /// A request of our own.
    pub(super) fn own<'a>(&self, method: &'a str, params: ObjectWriter) -> Outgoing<'a> {
        static NONE: std::sync::LazyLock<RawJson> = std::sync::LazyLock::new(RawJson::default);
        self.outgoing(Call::new(method, &NONE), params, HeaderMap::new())
    }
}
