//! What is done with a model's reply: it is judged, passed on as it is, or refused.

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::response::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use interlock_contract::OnCut;
use interlock_dialects::{Endpoint, Guard, Recogniser, RequestInfo, Shape, Unusable, offers_tools};

use super::headers;
use super::proxy::{Chunks, Proxy, bad_gateway, chunks};
use super::relay::{Relay, Relayed, explain};
use super::second_try::SecondTry;
use crate::capacity::Permit;
use crate::rejection::{Handled, Rejection, json};

const UNJUDGED: &str = "The request has tools, and the guard does not know the shape of its reply. \
    Any call in it has not been judged.";

type Reply = http::Response<interlock_web::Body>;

/// A request whose reply is to be judged.
pub(super) struct Exchange {
    pub proxy: Proxy,
    pub endpoint: Endpoint,
    /// Its body, decoded.
    pub request: Bytes,
    pub permit: Permit,
    /// Set under `on_cut: retry`.
    pub second_try: Option<SecondTry>,
}

pub(super) fn untouched(reply: Reply, permit: Permit) -> Response {
    let (head, body) = reply.into_parts();
    let headers = headers::of_reply(&head.headers);
    passed_on(head.status, headers, chunks(body), permit)
}

impl Exchange {
    /// A refusal keeps the provider's request id and rate limits.
    pub async fn answer(self, reply: Reply) -> Response {
        let (head, body) = reply.into_parts();
        let answered = self.judge(&head, chunks(body)).await;
        answered.unwrap_or_else(|refusal| {
            let mut response = refusal.into_response();
            response
                .headers_mut()
                .extend(headers::of_refused_reply(&head.headers));
            response
        })
    }

    async fn judge(mut self, head: &Parts, mut chunks: Chunks) -> Handled {
        let mut headers = headers::of_guarded_reply(&head.headers);
        if head.status.is_redirection() {
            return Err(Rejection::new(
                head.status,
                "The model's API redirects. A client that followed would go round the guard: give the guard the final URL.",
            ));
        }
        if !head.status.is_success() {
            return Ok(passed_on(head.status, headers, chunks, self.permit));
        }
        if is_binary_stream(head) && offers_tools(&self.request) {
            return Err(bad_gateway(
                "answered in a binary event stream, in which no call can be judged. Turn streaming off",
            ));
        }
        let shape = match self.endpoint {
            Endpoint::Of(api) => Shape::Known(api),
            _ => self.recognise(&mut chunks).await?,
        };
        let Shape::Known(api) = shape else {
            if offers_tools(&self.request) {
                self.warn_of_unjudged(&mut headers);
            }
            return Ok(passed_on(head.status, headers, chunks, self.permit));
        };

        let request = self.request;
        let read_request = move || RequestInfo::of(&request);
        let mut guard = Guard::new(api, self.proxy.limits.reply_bytes, read_request);
        let second_try = self.second_try.filter(|again| again.is_harmless(api));
        if second_try.is_some() {
            guard = guard.retrying();
        } else if self.proxy.on_cut == OnCut::Error {
            guard = guard.raising();
        }
        let relay = Relay::new(self.proxy, chunks, guard, self.permit, second_try);
        Ok(match relay.start().await? {
            Relayed::Body(body) => response(head.status, headers, body),
            Relayed::CutError(error) => {
                let own = [
                    ("x-should-retry", "false"),
                    ("x-amzn-errortype", "ValidationException"),
                ];
                let kept = headers::of_refused_reply(&head.headers);
                (StatusCode::BAD_REQUEST, kept, own, json(error)).into_response()
            }
        })
    }

    /// What it has read is put back.
    async fn recognise(&mut self, chunks: &mut Chunks) -> Result<Shape, Rejection> {
        let mut recogniser = Recogniser::start();
        let mut read = Vec::new();
        let mut bytes = 0;
        let shape = loop {
            let Some(next) = chunks.next().await else {
                break recogniser.finish();
            };
            let Ok(chunk) = &next else {
                read.push(next);
                break recogniser.finish();
            };
            bytes += chunk.len();
            let fits = self.permit.hold(self.request.len() + 2 * bytes);
            let shape = recogniser.push(chunk);
            read.push(next);
            match shape {
                Some(shape) => break shape,
                None if fits && bytes <= self.proxy.limits.reply_bytes => {}
                None if offers_tools(&self.request) => {
                    return Err(bad_gateway(explain(Unusable::TooLarge)));
                }
                None => break Shape::Unknown,
            }
        };
        self.permit.hold(self.request.len());
        let rest = std::mem::replace(chunks, stream::empty().boxed());
        *chunks = stream::iter(read).chain(rest).boxed();
        Ok(shape)
    }

    fn warn_of_unjudged(&self, headers: &mut HeaderMap) {
        let Proxy { name, metrics, .. } = &self.proxy;
        headers.insert("interlock-warning", HeaderValue::from_static(UNJUDGED));
        let labels = [("model", name.to_string())];
        metrics.unjudged_replies.get_or_create(&labels).inc();
        tracing::warn!(
            model = &**name,
            "a request with tools was not guarded, since its reply is of no shape that the guard can judge"
        );
    }
}

fn is_binary_stream(head: &Parts) -> bool {
    let kind = head.headers.get(CONTENT_TYPE);
    kind.is_some_and(|kind| {
        kind.as_bytes()
            .starts_with(b"application/vnd.amazon.eventstream")
    })
}

fn passed_on(
    status: StatusCode,
    headers: HeaderMap,
    chunks: Chunks,
    mut permit: Permit,
) -> Response {
    let chunks = chunks.inspect(move |_| {
        permit.hold(0);
    });
    response(status, headers, Body::from_stream(chunks))
}

fn response(status: StatusCode, headers: HeaderMap, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}
