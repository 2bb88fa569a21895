//! Asking a model again, after a cut turn.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method};
use interlock_contract::OnCut;
use interlock_dialects::{Api, Repeatable, offers_tools};
use interlock_web::Origin;

use super::headers;
use super::proxy::{Chunks, Proxy, answer_of, chunks};

/// A client's request, kept so that it can be made again.
#[derive(Clone)]
pub(super) struct SecondTry {
    origin: Arc<Origin>,
    target: String,
    headers: HeaderMap,
    /// Decoded.
    body: Bytes,
}

impl SecondTry {
    pub fn of(proxy: &Proxy, head: &Parts, target: &str, body: &Bytes) -> Option<Self> {
        if proxy.on_cut != OnCut::Retry || head.method != Method::POST || !offers_tools(body) {
            return None;
        }
        let mut headers = headers::of_request(&head.headers);
        // With the same key, a provider would give the cut reply again.
        headers.remove("idempotency-key");
        headers.remove(CONTENT_ENCODING);
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Some(SecondTry {
            origin: proxy.origin.clone(),
            target: target.into(),
            headers,
            body: body.clone(),
        })
    }

    /// Whether a second request can cost nothing but tokens.
    pub fn is_harmless(&self, api: Api) -> bool {
        Repeatable::of(api, &self.body).is_some()
    }

    /// The request is sent once the reply is read. Any failure is a reply that broke off.
    pub fn reply(&self, api: Api, notice: &str) -> Chunks {
        let body = Repeatable::of(api, &self.body).and_then(|request| request.telling(notice));
        let sending = self.clone().send(body.unwrap_or_default().into_string());
        let sending = async {
            sending.await.map_err(|why| {
                tracing::warn!("the model could not be asked again after a cut turn: {why}");
                io::Error::other(why)
            })
        };
        stream::once(sending).try_flatten().boxed()
    }

    async fn send(self, body: String) -> Result<Chunks, String> {
        let mut request = self.origin.request("POST", &self.target, body.into())?;
        request.headers_mut().extend(self.headers);
        let reply = answer_of(self.origin.send(request, false, &|| true)).await;
        let reply = reply.map_err(|failure| failure.detail)?;
        if !reply.status().is_success() {
            return Err(format!("it answered HTTP {}", reply.status().as_u16()));
        }
        Ok(chunks(reply.into_body()))
    }
}
