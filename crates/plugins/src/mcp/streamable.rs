//! The streamable HTTP transport, as a client.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode};
use interlock_json::{EventStream, RawJson};
use interlock_mcp::client::{Inbox, Outgoing, Reply, Transport, cancellation};
use interlock_mcp::{Message, Version, headers};
use interlock_web::{Body, Failure, Origin, retry_after};
use scopeguard::ScopeGuard;
use tokio::sync::oneshot;
use tokio::time::timeout;

/// For messages whose answer does not matter.
const COURTESY_WAIT: Duration = Duration::from_secs(5);
const LONGEST_ERROR: usize = 64 << 10;
const TOO_LARGE: &str = "the reply is over the size limit";

const RESUME_PAUSE: Duration = Duration::from_millis(500);
const RESUME_TRIES: u32 = 3;

/// How far a stream was read, and how long its server wants to be left alone.
#[derive(Default)]
struct Mark {
    event: Option<HeaderValue>,
    pause: Option<Duration>,
}

#[derive(Clone)]
pub(super) struct Streamable {
    origin: Arc<Origin>,
    max_reply_bytes: usize,
    inbox: Arc<Inbox>,
    /// An old-style session, if the server began one, and whether we have ended it.
    session: Arc<(OnceLock<HeaderValue>, AtomicBool)>,
}

impl Streamable {
    pub fn new(origin: Arc<Origin>, max_reply_bytes: usize, inbox: Arc<Inbox>) -> Self {
        Streamable {
            origin,
            max_reply_bytes,
            inbox,
            session: Arc::default(),
        }
    }

    pub fn end_session(&self) -> impl Future<Output = ()> + use<> {
        self.inbox.closed.cancel();
        let is_due =
            self.session.0.get().is_some() && !self.session.1.swap(true, Ordering::Relaxed);
        let ending = is_due.then(|| self.courtesy("DELETE", None, None));
        async move {
            if let Some(ending) = ending {
                timeout(Duration::from_secs(1), ending).await.ok();
            }
        }
    }

    fn http_request(
        &self,
        method: &str,
        message: Option<RawJson>,
        version: Option<Version>,
        extra: HeaderMap,
    ) -> Result<Request<Bytes>, String> {
        let mut request = self.origin.request(
            method,
            "",
            message.map(RawJson::into_string).unwrap_or_default().into(),
        )?;
        let sent = request.headers_mut();
        sent.reserve(6);
        sent.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        sent.insert(
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        sent.extend(version.map(|version| {
            (
                headers::PROTOCOL_VERSION,
                HeaderValue::from_static(version.as_str()),
            )
        }));
        sent.extend(
            self.session
                .0
                .get()
                .map(|session| (headers::SESSION_ID, session.clone())),
        );
        sent.extend(extra);
        Ok(request)
    }

    fn courtesy(
        &self,
        method: &str,
        message: Option<RawJson>,
        version: Option<Version>,
    ) -> impl Future<Output = ()> + use<> {
        let (origin, request) = (
            self.origin.clone(),
            self.http_request(method, message, version, HeaderMap::new()),
        );
        let sending = async move {
            origin
                .send(request.ok()?, false, &|| true)
                .await
                .ok()?
                .body_mut()
                .collect(LONGEST_ERROR)
                .await
                .ok()
        };
        async move { drop(timeout(COURTESY_WAIT, sending).await) }
    }

    async fn exchange(&self, outgoing: Outgoing<'_>) -> Result<Reply, Failure> {
        let Outgoing {
            id,
            method,
            params,
            version,
            headers: extra,
            care,
        } = outgoing;
        let request = self
            .http_request(
                "POST",
                Some(Message::call(Some(id), method, params)),
                version,
                extra,
            )
            .map_err(Failure::NotSent)?;
        let may_send = || care.may_send.is_none_or(|may_send| may_send());
        let (head, mut body) = self
            .origin
            .send(request, care.has_effect, &may_send)
            .await?
            .into_parts();
        if head.status == StatusCode::NOT_FOUND && self.session.0.get().is_some() {
            self.inbox.closed.cancel();
            return Ok(Reply::NotSent(
                "the server has forgotten the session, and the next call begins a new one".into(),
            ));
        }
        if !head.status.is_success() {
            let body =
                String::from_utf8_lossy(&body.collect(LONGEST_ERROR).await?.unwrap_or_default())
                    .into_owned();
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
        if let Some(session) = head
            .headers
            .get(headers::SESSION_ID)
            .filter(|_| method == "initialize")
        {
            self.session.0.get_or_init(|| session.clone());
        }
        if head
            .headers
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
        {
            return Box::pin(self.read_to_response(id, body, version)).await;
        }
        let whole = body
            .collect(self.max_reply_bytes)
            .await?
            .ok_or(Failure::NoAnswer(TOO_LARGE.into()))?;
        self.take(Some(id), &String::from_utf8_lossy(&whole), version)
            .ok_or(Failure::NoAnswer("the reply is not an MCP response".into()))
    }

    /// An old-style server may end a stream early, and be asked for the rest. That sends no request again.
    async fn read_to_response(
        &self,
        id: u64,
        body: Body,
        version: Option<Version>,
    ) -> Result<Reply, Failure> {
        let (mut mark, mut stream, mut failures) = (Mark::default(), Ok(body), 0);
        loop {
            failures = if stream.is_ok() { 0 } else { failures + 1 };
            let broken = match async {
                self.read_stream(Some(id), stream?, version, &mut mark)
                    .await
            }
            .await
            {
                Ok(reply) => return Ok(reply),
                Err(Failure::NotSent(why) | Failure::NoAnswer(why)) => why,
            };
            let can_resume = mark.event.is_some() && failures < RESUME_TRIES && broken != TOO_LARGE;
            let Some(version) = version.filter(|version| can_resume && !version.is_modern()) else {
                return Err(Failure::NoAnswer(broken));
            };
            tokio::time::sleep(mark.pause.unwrap_or(RESUME_PAUSE).max(RESUME_PAUSE / 10)).await;
            stream = self
                .open_stream(version, mark.event.clone())
                .await
                .ok_or(Failure::NoAnswer(broken))?;
        }
    }

    async fn read_stream(
        &self,
        id: Option<u64>,
        mut body: Body,
        version: Option<Version>,
        mark: &mut Mark,
    ) -> Result<Reply, Failure> {
        let mut events = EventStream::new(self.max_reply_bytes);
        while let Some(chunk) = body.chunk().await? {
            // A stream that belongs to no request never ends, and would never give its permit back.
            body.permit
                .grow_to(id.map_or(0, |_| events.buffered_bytes()))
                .await;
            events.push(&chunk);
            while let Some(event) = events
                .next_event()
                .map_err(|_| Failure::NoAnswer(TOO_LARGE.into()))?
            {
                mark.event = event
                    .field("id")
                    .and_then(|id| id.parse().ok())
                    .or(mark.event.take());
                mark.pause = event
                    .field("retry")
                    .and_then(|ms| ms.parse().ok())
                    .map(Duration::from_millis)
                    .or(mark.pause);
                if let Some(reply) = self.take(id, &event.data().unwrap_or_default(), version) {
                    // Read to its end, so that the connection can be used again.
                    tokio::spawn(async move {
                        timeout(Duration::from_secs(1), body.collect(LONGEST_ERROR))
                            .await
                            .is_ok()
                    });
                    return Ok(reply);
                }
                body.permit.release();
            }
        }
        Err(Failure::NoAnswer(
            "the stream ended before the response".into(),
        ))
    }

    /// The reply, if `text` is the response to request `id`.
    fn take(&self, id: Option<u64>, text: &str, version: Option<Version>) -> Option<Reply> {
        match Message::parse(text).ok()? {
            Message::Response {
                id: answered,
                outcome,
            } => {
                let is_ours =
                    |id: u64| answered.is_none_or(|answered| answered.text() == id.to_string());
                id.is_some_and(is_ours).then(|| Reply::of(outcome))
            }
            message => {
                let (answering, transport) = (self.inbox.take(message, id)?, self.clone());
                tokio::spawn(async move {
                    if let Some(response) = answering.await {
                        transport.courtesy("POST", Some(response), version).await;
                    }
                });
                None
            }
        }
    }

    /// `None` if the server has no such stream, or has forgotten the session.
    async fn open_stream(
        &self,
        version: Version,
        after: Option<HeaderValue>,
    ) -> Option<Result<Body, Failure>> {
        let resuming = after.map(|event| (HeaderName::from_static("last-event-id"), event));
        let request = self
            .http_request("GET", None, Some(version), resuming.into_iter().collect())
            .ok()?;
        match self.origin.send(request, false, &|| true).await {
            Ok(response) if !response.status().is_success() => None,
            opened => Some(opened.map(http::Response::into_body)),
        }
    }
}

#[async_trait]
impl Transport for Streamable {
    async fn request(&self, outgoing: Outgoing<'_>) -> Reply {
        // A modern server takes a closed stream as the cancellation. An old one must be told.
        let (id, told_as) = (
            outgoing.id,
            outgoing.version.filter(|version| !version.is_modern()),
        );
        let unanswered = scopeguard::guard((), |()| {
            if let (Some(version), Ok(runtime)) = (told_as, tokio::runtime::Handle::try_current()) {
                runtime.spawn(self.courtesy("POST", Some(cancellation(id)), Some(version)));
            }
        });
        let reply = self.exchange(outgoing).await;
        ScopeGuard::into_inner(unanswered);
        reply.unwrap_or_else(|failure| match failure {
            Failure::NotSent(reason) => Reply::NotSent(reason),
            Failure::NoAnswer(reason) => Reply::NoAnswer(reason),
        })
    }

    async fn send(&self, message: RawJson, version: Version) {
        self.courtesy("POST", Some(message), Some(version)).await;
    }

    async fn cancel(&self, id: u64, version: Version) -> bool {
        if !version.is_modern() {
            self.send(cancellation(id), version).await;
        }
        !version.is_modern()
    }

    async fn listen(&self, version: Version) {
        let (transport, (opened, is_open)) = (self.clone(), oneshot::channel::<()>());
        tokio::spawn(
            self.inbox
                .closed
                .clone()
                .run_until_cancelled_owned(async move {
                    let (mut opened, mut has_been_open) = (Some(opened), false);
                    while let Some(stream) = transport.open_stream(version, None).await {
                        drop(opened.take());
                        if let Ok(body) = stream {
                            has_been_open = true;
                            transport
                                .read_stream(None, body, Some(version), &mut Mark::default())
                                .await
                                .ok();
                        }
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                    // A stream that is now refused means a server that has restarted.
                    if has_been_open && transport.session.0.get().is_some() {
                        transport.inbox.closed.cancel();
                    }
                }),
        );
        timeout(Duration::from_millis(250), is_open).await.ok();
    }

    fn inbox(&self) -> &Arc<Inbox> {
        &self.inbox
    }

    fn may_stay_silent(&self) -> bool {
        false
    }
}
