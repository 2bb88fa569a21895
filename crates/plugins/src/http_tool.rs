//! A tool that is one HTTP request.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, Request};
use interlock_contract::{Forward, HttpRoute, Tool};
use interlock_engine::{Attempt, Capability, Output, Reply, Report, Signal, Trace};
use interlock_web::{Failure, Origin, retry_after};

pub(crate) struct HttpTool {
    origin: Arc<Origin>,
    route: HttpRoute,
    /// Carries the call's id.
    id_header: Option<String>,
    is_write: bool,
}

impl HttpTool {
    pub fn new(origin: Arc<Origin>, route: HttpRoute, tool: &Tool) -> Self {
        let id_header = if let Some(Forward::Header(name)) = &tool.idempotency.forward {
            Some(name.clone())
        } else {
            None
        };
        HttpTool {
            origin,
            route,
            id_header,
            is_write: tool.is_write(),
        }
    }

    fn request(&self, attempt: &Attempt) -> Result<Request<Bytes>, String> {
        let arguments = &attempt.arguments;
        let target = self
            .route
            .target(arguments)
            .ok_or("an argument of the path is missing")?;
        let (content_type, body) = self.route.body(arguments).unzip();
        let mut request =
            self.origin
                .request(&self.route.method, &target, body.unwrap_or_default().into())?;
        let headers = request.headers_mut();
        headers
            .entry(ACCEPT)
            .or_insert(HeaderValue::from_static("application/json, */*;q=0.8"));
        if let Some(content_type) = content_type.and_then(|kind| HeaderValue::try_from(kind).ok()) {
            headers.entry(CONTENT_TYPE).or_insert(content_type);
        }
        let trace = attempt
            .meta
            .as_ref()
            .and_then(|meta| Trace::parse(&meta.as_raw().get("traceparent")?.string()?));
        if let Some(traceparent) = trace.and_then(|trace| trace.traceparent().parse().ok()) {
            headers.insert("traceparent", traceparent);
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
        let request = self.request(attempt).map_err(Failure::NotSent)?;
        let (head, mut body) = self
            .origin
            .send(request, self.is_write, &|| attempt.wire.may_send())
            .await?
            .into_parts();
        let whole = body.collect(attempt.max_reply_bytes).await?;
        if body.permit.is_held() {
            attempt.wire.keep(std::mem::take(&mut body.permit));
        }
        Ok(Reply {
            signal: Signal::HttpStatus(head.status.as_u16()),
            output: whole.as_deref().map(Output::from_body),
            retry_after: retry_after(&head.headers),
        })
    }
}

#[async_trait]
impl Capability for HttpTool {
    fn destination(&self) -> String {
        self.origin.url()
    }

    async fn attempt(&self, attempt: Attempt) -> Report {
        match self.exchange(&attempt).await {
            Ok(reply) => Report::Answered(reply),
            Err(Failure::NotSent(reason)) => Report::NotSent { reason },
            Err(Failure::NoAnswer(reason)) => Report::NoAnswer { reason },
        }
    }
}
