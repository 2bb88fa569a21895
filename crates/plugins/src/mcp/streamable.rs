//! The streamable HTTP transport, as a client.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Request, StatusCode};
use interlock_json::{EventStream, ObjectWriter, RawJson};
use interlock_mcp::client::{Outgoing, Reply, Transport, answer_server, cancellation};
use interlock_mcp::{Message, Version, headers};
use interlock_web::{Body, Failure, Origin, retry_after};
use scopeguard::ScopeGuard;
use tokio::time::timeout;

/// For messages whose answer does not matter.
const COURTESY_WAIT: Duration = Duration::from_secs(5);
const LONGEST_ERROR: usize = 64 << 10;
const TOO_LARGE: &str = "the reply is over the size limit";

pub(super) struct Streamable {
    origin: Arc<Origin>,
    max_reply_bytes: usize,
    next_id: AtomicU64,
    /// An old-style session, if the server began one.
    session: OnceLock<HeaderValue>,
    session_lost: AtomicBool,
}

impl Streamable {
    pub fn new(origin: Arc<Origin>, max_reply_bytes: usize) -> Self {
        Streamable {
            origin,
            max_reply_bytes,
            next_id: AtomicU64::new(1),
            session: OnceLock::new(),
            session_lost: AtomicBool::new(false),
        }
    }

    pub async fn end_session(&self) {
        if self.session.get().is_some() {
            timeout(Duration::from_secs(1), self.courtesy("DELETE", None, None)).await.ok();
        }
    }

    fn http_request(
        &self,
        method: &str,
        message: Option<RawJson>,
        version: Option<Version>,
        extra: HeaderMap,
    ) -> Result<Request<Bytes>, String> {
        let mut request =
            self.origin.request(method, "", message.map(RawJson::into_string).unwrap_or_default().into())?;
        let sent = request.headers_mut();
        sent.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        sent.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        sent.extend(
            version.map(|version| (headers::PROTOCOL_VERSION, HeaderValue::from_static(version.as_str()))),
        );
        sent.extend(self.session.get().map(|session| (headers::SESSION_ID, session.clone())));
        sent.extend(extra);
        Ok(request)
    }

    fn courtesy(
        &self,
        method: &str,
        message: Option<RawJson>,
        version: Option<Version>,
    ) -> impl Future<Output = ()> + use<> {
        let (origin, request) =
            (self.origin.clone(), self.http_request(method, message, version, HeaderMap::new()));
        let sending = async move {
            origin.send(request.ok()?, false, &|| {}).await.ok()?.body_mut().collect(LONGEST_ERROR).await.ok()
        };
        async move { drop(timeout(COURTESY_WAIT, sending).await) }
    }

    async fn exchange(&self, id: u64, outgoing: Outgoing<'_>) -> Result<Reply, Failure> {
        let Outgoing { method, params, version, headers: extra, care } = outgoing;
        let request = self
            .http_request("POST", Some(Message::call(Some(id), method, params)), version, extra)
            .map_err(Failure::NotSent)?;
        let (head, mut body) = self.origin.send(request, care.has_effect, care.sending).await?.into_parts();
        if head.status == StatusCode::NOT_FOUND && self.session.get().is_some() {
            self.session_lost.store(true, Ordering::Relaxed);
            return Ok(Reply::NotSent(
                "the server has forgotten the session, and the next call begins a new one".into(),
            ));
        }
        if !head.status.is_success() {
            let body =
                String::from_utf8_lossy(&body.collect(LONGEST_ERROR).await?.unwrap_or_default()).into_owned();
            let error = if let Ok(Message::Response { outcome, .. }) = Message::parse(&body) {
                outcome.err()
            } else {
                None
            };
            return Ok(Reply::Http {
                status: head.status.as_u16(),
                body,
                error,
                retry_after: retry_after(&head.headers),
            });
        }
        if let Some(session) = head.headers.get(headers::SESSION_ID).filter(|_| method == "initialize") {
            self.session.get_or_init(|| session.clone());
        }
        if head
            .headers
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
        {
            return self.read_stream(id, body, version).await;
        }
        let whole = body.collect(self.max_reply_bytes).await?.ok_or(Failure::NoAnswer(TOO_LARGE.into()))?;
        self.take(id, &String::from_utf8_lossy(&whole), version)
            .await
            .ok_or(Failure::NoAnswer("the reply is not an MCP response".into()))
    }

    async fn read_stream(&self, id: u64, mut body: Body, version: Option<Version>) -> Result<Reply, Failure> {
        let mut events = EventStream::new(self.max_reply_bytes);
        while let Some(chunk) = body.chunk().await? {
            events.push(&chunk);
            while let Some(event) = events.next_event().map_err(|_| Failure::NoAnswer(TOO_LARGE.into()))? {
                if let Some(reply) = self.take(id, &event.data().unwrap_or_default(), version).await {
                    // Read to its end, so that the connection can be used again.
                    tokio::spawn(async move {
                        timeout(Duration::from_secs(1), body.collect(LONGEST_ERROR)).await.is_ok()
                    });
                    return Ok(reply);
                }
            }
        }
        Err(Failure::NoAnswer("the stream ended before the response".into()))
    }

    /// The reply, if `text` is the response to request `id`.
    async fn take(&self, id: u64, text: &str, version: Option<Version>) -> Option<Reply> {
        match Message::parse(text).ok()? {
            Message::Response { id: answered, outcome }
                if answered.is_none_or(|answered| answered.text() == id.to_string()) =>
            {
                Some(Reply::of(outcome))
            }
            Message::Request(request) => {
                self.courtesy("POST", Some(answer_server(&request)), version).await;
                None
            }
            _ => None,
        }
    }
}

#[async_trait]
impl Transport for Streamable {
    async fn request(&self, outgoing: Outgoing<'_>) -> Reply {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        // A modern server takes a closed stream as the cancellation. An old one must be told.
        let told_as =
            outgoing.version.filter(|version| !version.is_modern() && outgoing.method == "tools/call");
        let unanswered = scopeguard::guard((), |()| {
            if let (Some(version), Ok(runtime)) = (told_as, tokio::runtime::Handle::try_current()) {
                runtime.spawn(self.courtesy("POST", Some(cancellation(id)), Some(version)));
            }
        });
        let reply = self.exchange(id, outgoing).await;
        ScopeGuard::into_inner(unanswered);
        reply.unwrap_or_else(|failure| match failure {
            Failure::NotSent(reason) => Reply::NotSent(reason),
            Failure::NoAnswer(reason) => Reply::NoAnswer(reason),
        })
    }

    async fn notify(&self, method: &str, version: Version) {
        self.courtesy("POST", Some(Message::call(None, method, ObjectWriter::new())), Some(version)).await;
    }

    fn is_open(&self) -> bool {
        !self.session_lost.load(Ordering::Relaxed)
    }

    fn may_stay_silent(&self) -> bool {
        false
    }
}
