//! A tool that is one HTTP request.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use http::response::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, Request};
use interlock_contract::{Forward, HttpRoute, RequestBody, Tool};
use interlock_engine::{Attempt, Capability, Output, Reply, Report, Signal, Trace};
use interlock_json::{Object, ObjectWriter, RawJson};
use interlock_web::{Body, Failure, retry_after};
use tokio::time::timeout;

use super::{multipart, output};
use crate::remote::Remote;

pub(crate) struct HttpTool {
    remote: Remote,
    route: HttpRoute,
    /// Carries the call's id.
    id_header: Option<String>,
    is_write: bool,
    wants_headers: bool,
    /// How long an error's body is waited for. Its status is an answer without it.
    error_patience: Duration,
}

impl HttpTool {
    pub fn new(remote: Remote, route: HttpRoute, tool: &Tool) -> Self {
        let id_header = if let Some(Forward::Header(name)) = &tool.idempotency.forward {
            Some(name.clone())
        } else {
            None
        };
        HttpTool {
            remote,
            route,
            id_header,
            is_write: tool.is_write(),
            wants_headers: tool.wants_headers(),
            error_patience: tool.timeout / 2,
        }
    }

    async fn request(&self, attempt: &Attempt) -> Result<Request<Bytes>, String> {
        let arguments = &attempt.arguments;
        let target = self
            .route
            .target(arguments)
            .ok_or("an argument of the path is missing")?;
        let (content_type, body) = match self.route.body(arguments) {
            None => (None, Vec::new()),
            Some(RequestBody::Text { content_type, text }) => {
                (Some(HeaderValue::from_static(content_type)), text.into())
            }
            Some(RequestBody::Multipart(parts)) => {
                let (content_type, body) = Box::pin(multipart::encode(parts)).await?;
                (content_type.try_into().ok(), body)
            }
        };
        let mut request = self
            .remote
            .origin
            .request(&self.route.method, &target, body.into())?;

        let headers = request.headers_mut();
        headers
            .entry(ACCEPT)
            .or_insert(HeaderValue::from_static("application/json, */*;q=0.8"));
        match content_type {
            // No other names the boundary.
            Some(kind) if self.route.is_multipart() => drop(headers.insert(CONTENT_TYPE, kind)),
            Some(kind) => drop(headers.entry(CONTENT_TYPE).or_insert(kind)),
            None => {}
        }
        if let Some(meta) = &attempt.meta {
            add_trace(meta, headers);
        }
        let id = self
            .id_header
            .as_deref()
            .map(|name| (name, attempt.call_id.clone()));
        for (name, value) in self.route.headers(arguments).chain(id) {
            let unfit = || format!("the header {name} cannot carry its value");
            headers.insert(
                HeaderName::try_from(name).map_err(|_| unfit())?,
                HeaderValue::from_bytes(value.as_bytes()).map_err(|_| unfit())?,
            );
        }
        Ok(request)
    }

    async fn exchange(&self, attempt: &Attempt) -> Result<Reply, Failure> {
        attempt.wire.connecting();
        let request = self.request(attempt).await.map_err(Failure::NotSent)?;
        let of_user = self
            .remote
            .user_of(&attempt.caller)
            .map(|user| self.remote.as_user(Some(user)));
        let (head, mut body) = of_user
            .as_ref()
            .unwrap_or(&self.remote)
            .send(request, self.is_write, &|| attempt.wire.may_send())
            .await?
            .into_parts();
        let (output, remark) = if head.status.is_success() {
            let whole = body.collect(attempt.max_reply_bytes).await?;
            success(&head, whole.as_deref())
        } else {
            Box::pin(self.error(&head, &mut body, attempt.max_reply_bytes)).await
        };
        if body.permit.is_held() {
            attempt.wire.keep(std::mem::take(&mut body.permit));
        }
        Ok(Reply {
            signal: Signal::HttpStatus(head.status.as_u16()),
            output,
            remark,
            headers: if self.wants_headers {
                by_name(&head.headers)
            } else {
                Object::default()
            },
            retry_after: retry_after(&head.headers),
        })
    }

    async fn error(
        &self,
        head: &Parts,
        body: &mut Body,
        max_bytes: usize,
    ) -> (Option<Output>, Option<String>) {
        let redirect = location(head).filter(|_| head.status.is_redirection());
        let redirect = redirect.map(|to| format!("It redirects to {to}, which is not followed."));
        match timeout(self.error_patience, body.collect(max_bytes)).await {
            Ok(Ok(whole)) => {
                let output = whole.map(|whole| output::of_body(&head.headers, &whole));
                (output, redirect)
            }
            _ => (
                None,
                redirect.or(Some("Its body could not be read.".into())),
            ),
        }
    }
}

/// The result, and a remark. Of all headers only `Location` is passed on: others may hold a session.
fn success(head: &Parts, body: Option<&[u8]>) -> (Option<Output>, Option<String>) {
    let Some(body) = body else {
        return (None, None);
    };
    let output = output::of_body(&head.headers, body);
    let Some(location) = location(head) else {
        return (Some(output), None);
    };
    if body.trim_ascii().is_empty() {
        let result = ObjectWriter::new().field("location", location).finish();
        return (Some(Output::Value(result)), None);
    }
    let result = output.result();
    let id = result
        .as_raw()
        .get("id")
        .map(|id| id.text().trim_matches('"'));
    let is_told = id == location.rsplit('/').next() || result.as_str().contains(&location);
    let remark = (!is_told).then(|| format!("The reply gives the location {location}."));
    (Some(output), remark)
}

/// The lines of a repeated header are joined, as HTTP allows.
fn by_name(headers: &HeaderMap) -> Object {
    let member = |name: &HeaderName| {
        let lines = headers.get_all(name).iter();
        let lines: Vec<_> = lines
            .map(|line| String::from_utf8_lossy(line.as_bytes()))
            .collect();
        (name.to_string(), lines.join(", ").into())
    };
    headers.keys().map(member).collect()
}

fn location(head: &Parts) -> Option<String> {
    let location = head.headers.get(LOCATION)?;
    Some(String::from_utf8_lossy(location.as_bytes()).into())
}

fn add_trace(meta: &RawJson, headers: &mut HeaderMap) -> Option<()> {
    let meta = meta.as_raw().members()?;
    let trace = Trace::parse(&meta.string("traceparent")?)?;
    headers.insert("traceparent", trace.traceparent().parse().ok()?);
    headers.insert("tracestate", meta.string("tracestate")?.parse().ok()?);
    Some(())
}

#[async_trait]
impl Capability for HttpTool {
    fn destination(&self) -> String {
        self.remote.origin.url()
    }

    async fn attempt(&self, attempt: Attempt) -> Report {
        match self.exchange(&attempt).await {
            Ok(reply) => Report::Answered(reply),
            Err(Failure::NotSent(reason)) => Report::NotSent { reason },
            Err(Failure::NoAnswer(reason)) => Report::NoAnswer { reason },
        }
    }
}
