//! Where a streamable HTTP server is reached, and the headers that go with every request to it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Request, Response, Uri};
use interlock_json::RawJson;
use interlock_mcp::{Version, headers};
use interlock_web::{Body, Failure};

use crate::remote::Remote;
use crate::sync::lock;

const MOST_REDIRECTS: usize = 3;

pub(super) struct Endpoint {
    remote: Remote,
    /// Where the server has redirected us to.
    moved_to: Mutex<Option<Uri>>,
    /// Set if a legacy server began one.
    session: OnceLock<HeaderValue>,
    is_session_ended: AtomicBool,
}

pub(super) struct HttpRequest {
    pub method: &'static str,
    pub body: Bytes,
    pub version: Option<Version>,
    pub headers: HeaderMap,
}

impl HttpRequest {
    pub fn new(method: &'static str, message: Option<RawJson>, version: Option<Version>) -> Self {
        HttpRequest {
            method,
            body: message.map(RawJson::into_string).unwrap_or_default().into(),
            version,
            headers: HeaderMap::new(),
        }
    }
}

impl Endpoint {
    pub fn new(remote: Remote) -> Self {
        Endpoint {
            remote,
            moved_to: Mutex::default(),
            session: OnceLock::new(),
            is_session_ended: AtomicBool::new(false),
        }
    }

    pub fn begin_session(&self, id: &HeaderValue) {
        self.session.get_or_init(|| id.clone());
    }

    pub fn has_session(&self) -> bool {
        self.session.get().is_some()
    }

    /// True once, if there is a session.
    pub fn take_session_to_end(&self) -> bool {
        self.has_session() && !self.is_session_ended.swap(true, Ordering::Relaxed)
    }

    /// A 307 or a 308 says that the request was not taken, so it is followed. It is never followed to
    /// another origin, which would get the plugin's credentials.
    pub async fn send(
        &self,
        request: HttpRequest,
        has_effect: bool,
        may_send: &(dyn Fn() -> bool + Sync),
    ) -> Result<Response<Body>, Failure> {
        let mut redirects = 0;
        loop {
            let addressed = self.addressed(&request).map_err(Failure::NotSent)?;
            let response = self.remote.send(addressed, has_effect, may_send).await?;
            match self.redirect_in(&response) {
                Some(target) if redirects < MOST_REDIRECTS => *lock(&self.moved_to) = Some(target),
                _ => return Ok(response),
            }
            redirects += 1;
        }
    }

    fn redirect_in(&self, response: &Response<Body>) -> Option<Uri> {
        if !matches!(response.status().as_u16(), 307 | 308) {
            return None;
        }
        let location = response.headers().get(LOCATION)?.to_str().ok()?;
        self.remote.origin.own_target(location)
    }

    fn addressed(&self, request: &HttpRequest) -> Result<Request<Bytes>, String> {
        let mut addressed = self
            .remote
            .origin
            .request(request.method, "", request.body.clone())?;
        if let Some(target) = &*lock(&self.moved_to) {
            *addressed.uri_mut() = target.clone();
        }
        let sent = addressed.headers_mut();
        sent.reserve(6);
        sent.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let accepted = HeaderValue::from_static("application/json, text/event-stream");
        sent.insert(ACCEPT, accepted);
        if let Some(version) = request.version {
            let version = HeaderValue::from_static(version.as_str());
            sent.insert(headers::PROTOCOL_VERSION, version);
        }
        if let Some(session) = self.session.get() {
            sent.insert(headers::SESSION_ID, session.clone());
        }
        for (name, value) in &request.headers {
            sent.insert(name, value.clone());
        }
        Ok(addressed)
    }
}
