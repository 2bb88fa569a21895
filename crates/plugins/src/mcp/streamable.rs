//! The streamable HTTP transport, as a client.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::header::{CONTENT_TYPE, LOCATION};
use http::response::Parts;
use http::{HeaderName, HeaderValue, StatusCode};
use interlock_json::{EventStream, ObjectWriter, RawJson};
use interlock_mcp::client::{Inbox, Outgoing, Reply, Transport, cancellation};
use interlock_mcp::{Message, Version, headers};
use interlock_web::{Body, Failure, retry_after};
use scopeguard::ScopeGuard;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::endpoint::{Endpoint, HttpRequest};
use crate::remote::Remote;

/// For messages whose answer does not matter.
const BEST_EFFORT_TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_ERROR: usize = 64 << 10;
const TOO_LARGE: &str = "the reply is over the size limit";

const RESUME_PAUSE: Duration = Duration::from_millis(500);
const RESUME_TRIES: u32 = 3;

/// How far a stream was read, and how long its server wants to be left alone.
#[derive(Default)]
struct StreamPosition {
    event: Option<HeaderValue>,
    pause: Option<Duration>,
}

#[derive(Clone)]
pub(super) struct Streamable {
    endpoint: Arc<Endpoint>,
    max_reply_bytes: usize,
    inbox: Arc<Inbox>,
}

impl Streamable {
    pub fn new(remote: Remote, max_reply_bytes: usize, inbox: Arc<Inbox>) -> Self {
        Streamable {
            endpoint: Arc::new(Endpoint::new(remote)),
            max_reply_bytes,
            inbox,
        }
    }

    pub fn end_session(&self) -> impl Future<Output = ()> + use<> {
        self.inbox.closed.cancel();
        let is_due = self.endpoint.take_session_to_end();
        let ending = is_due.then(|| self.best_effort("DELETE", None, None));
        async move {
            if let Some(ending) = ending {
                timeout(Duration::from_secs(1), ending).await.ok();
            }
        }
    }

    fn best_effort(
        &self,
        method: &'static str,
        message: Option<RawJson>,
        version: Option<Version>,
    ) -> impl Future<Output = ()> + use<> {
        let endpoint = self.endpoint.clone();
        let request = HttpRequest::new(method, message, version);
        let sending = async move {
            let mut response = endpoint.send(request, false, &|| true).await.ok()?;
            response.body_mut().collect(LONGEST_ERROR).await.ok()
        };
        async move { drop(timeout(BEST_EFFORT_TIMEOUT, sending).await) }
    }

    async fn exchange(&self, outgoing: Outgoing<'_>) -> Result<Reply, Failure> {
        let Outgoing {
            id,
            method,
            params,
            version,
            headers: extra,
            options,
        } = outgoing;
        let message = Message::call(Some(id), method, params);
        let request = HttpRequest {
            headers: extra,
            ..HttpRequest::new("POST", Some(message), version)
        };
        let may_send = || options.may_send.is_none_or(|may_send| may_send());
        let (head, mut body) = self
            .endpoint
            .send(request, options.has_effect, &may_send)
            .await?
            .into_parts();
        if !head.status.is_success() {
            return Ok(Box::pin(self.refusal(head, body, version)).await);
        }
        if method == "initialize"
            && let Some(session) = head.headers.get(headers::SESSION_ID)
        {
            self.endpoint.begin_session(session);
        }
        if is_event_stream(&head) {
            return Box::pin(self.read_to_response(id, body, version)).await;
        }
        let whole = body
            .collect(self.max_reply_bytes)
            .await?
            .ok_or(Failure::NoAnswer(TOO_LARGE.into()))?;
        self.take(Some(id), &String::from_utf8_lossy(&whole), version)
            .ok_or(Failure::NoAnswer("the reply is not an MCP response".into()))
    }

    async fn refusal(&self, head: Parts, mut body: Body, version: Option<Version>) -> Reply {
        if self.is_for_lost_session(head.status, version).await {
            self.inbox.closed.cancel();
            return Reply::NotSent(
                "the server has forgotten the session, and the next call begins a new one".into(),
            );
        }
        // The status is an answer even if its body breaks off.
        let said = body.collect(LONGEST_ERROR).await.ok().flatten();
        let mut body = String::from_utf8_lossy(&said.unwrap_or_default()).into_owned();
        if let Some(location) = head.headers.get(LOCATION) {
            let location = String::from_utf8_lossy(location.as_bytes());
            body = format!("It redirects to {location}, which is not followed.");
        }
        let error = match Message::parse(&body) {
            Ok(Message::Response { outcome, .. }) => outcome.err(),
            _ => None,
        };
        Reply::Http {
            status: head.status.as_u16(),
            body,
            error,
            retry_after: retry_after(&head.headers),
        }
    }

    /// Many servers say 400 where 404 is due, each in its own words. A ping tells that from a bad request.
    async fn is_for_lost_session(&self, status: StatusCode, version: Option<Version>) -> bool {
        if !self.endpoint.has_session() || status != StatusCode::BAD_REQUEST {
            return self.endpoint.has_session() && status == StatusCode::NOT_FOUND;
        }
        // No other request has the id 0.
        let ping = Message::call(Some(0), "ping", ObjectWriter::new());
        let ping = HttpRequest::new("POST", Some(ping), version);
        let answer = timeout(
            BEST_EFFORT_TIMEOUT,
            self.endpoint.send(ping, false, &|| true),
        )
        .await;
        matches!(answer, Ok(Ok(answer)) if matches!(answer.status().as_u16(), 400 | 404))
    }

    /// A legacy server may end a stream early, and be asked for the rest. That sends no request again.
    async fn read_to_response(
        &self,
        id: u64,
        body: Body,
        version: Option<Version>,
    ) -> Result<Reply, Failure> {
        let mut position = StreamPosition::default();
        let mut stream = Ok(body);
        let mut failures = 0;
        loop {
            failures = if stream.is_ok() { 0 } else { failures + 1 };
            let read = match stream {
                Ok(body) => {
                    self.read_stream(Some(id), body, version, &mut position)
                        .await
                }
                Err(failure) => Err(failure),
            };
            let broken = match read {
                Ok(reply) => return Ok(reply),
                Err(Failure::NotSent(why) | Failure::NoAnswer(why)) => why,
            };
            let can_resume =
                position.event.is_some() && failures < RESUME_TRIES && broken != TOO_LARGE;
            let version = match version {
                Some(version) if can_resume && !version.is_modern() => version,
                _ => return Err(Failure::NoAnswer(broken)),
            };
            tokio::time::sleep(
                position
                    .pause
                    .unwrap_or(RESUME_PAUSE)
                    .max(RESUME_PAUSE / 10),
            )
            .await;
            stream = self
                .open_stream(version, position.event.clone())
                .await
                .ok_or(Failure::NoAnswer(broken))?;
        }
    }

    async fn read_stream(
        &self,
        id: Option<u64>,
        mut body: Body,
        version: Option<Version>,
        position: &mut StreamPosition,
    ) -> Result<Reply, Failure> {
        let mut events = EventStream::new(self.max_reply_bytes);
        while let Some(chunk) = body.chunk().await? {
            // A stream that belongs to no request never ends, and would never give its permit back.
            if id.is_some() {
                body.permit.grow_to(events.buffered_bytes()).await;
            }
            events.push(&chunk);
            while let Some(event) = events
                .next_event()
                .map_err(|_| Failure::NoAnswer(TOO_LARGE.into()))?
            {
                if let Some(id) = event.field("id").and_then(|id| id.parse().ok()) {
                    position.event = Some(id);
                }
                if let Some(millis) = event.field("retry").and_then(|ms| ms.parse().ok()) {
                    position.pause = Some(Duration::from_millis(millis));
                }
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
                let answering = self.inbox.take(message, id)?;
                let transport = self.clone();
                tokio::spawn(async move {
                    if let Some(response) = answering.await {
                        transport.best_effort("POST", Some(response), version).await;
                    }
                });
                None
            }
        }
    }

    /// Reads the stream that belongs to no request, and reopens it until it is refused. Drops `opened` after the first try.
    async fn follow_stream(self, version: Version, opened: oneshot::Sender<()>) {
        let mut opened = Some(opened);
        let mut has_been_open = false;
        while let Some(stream) = self.open_stream(version, None).await {
            drop(opened.take());
            if let Ok(body) = stream {
                has_been_open = true;
                let mut position = StreamPosition::default();
                self.read_stream(None, body, Some(version), &mut position)
                    .await
                    .ok();
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        // A stream that is now refused means a server that has restarted.
        if has_been_open && self.endpoint.has_session() {
            self.inbox.closed.cancel();
        }
    }

    /// `None` if the server has no such stream, or has forgotten the session.
    async fn open_stream(
        &self,
        version: Version,
        after: Option<HeaderValue>,
    ) -> Option<Result<Body, Failure>> {
        let resuming = after.map(|event| (HeaderName::from_static("last-event-id"), event));
        let request = HttpRequest {
            headers: resuming.into_iter().collect(),
            ..HttpRequest::new("GET", None, Some(version))
        };
        match self.endpoint.send(request, false, &|| true).await {
            Ok(response) if !response.status().is_success() => None,
            opened => Some(opened.map(http::Response::into_body)),
        }
    }
}

fn is_event_stream(head: &Parts) -> bool {
    const KIND: &[u8] = b"text/event-stream";
    let stated = head.headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    let start = stated.and_then(|kind| kind.get(..KIND.len()));
    start.is_some_and(|start| start.eq_ignore_ascii_case(KIND))
}

#[async_trait]
impl Transport for Streamable {
    async fn request(&self, outgoing: Outgoing<'_>) -> Reply {
        // A modern server takes a closed stream as the cancellation. An old one must be told.
        let id = outgoing.id;
        let old_version = outgoing.version.filter(|version| !version.is_modern());
        let unanswered = scopeguard::guard((), |()| {
            if let (Some(version), Ok(runtime)) =
                (old_version, tokio::runtime::Handle::try_current())
            {
                runtime.spawn(self.best_effort("POST", Some(cancellation(id)), Some(version)));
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
        self.best_effort("POST", Some(message), Some(version)).await;
    }

    async fn cancel(&self, id: u64, version: Version) -> bool {
        if !version.is_modern() {
            self.send(cancellation(id), version).await;
        }
        !version.is_modern()
    }

    async fn listen(&self, version: Version) {
        let (opened, is_open) = oneshot::channel();
        let following = self.clone().follow_stream(version, opened);
        tokio::spawn(
            self.inbox
                .closed
                .clone()
                .run_until_cancelled_owned(following),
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
