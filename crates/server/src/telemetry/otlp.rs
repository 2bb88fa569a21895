//! Spans on their way to a collector, by OTLP over HTTP, as OpenTelemetry's own environment variables have it.

use std::sync::Arc;
use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use interlock_engine::{Observation, Rng, SystemRng, Trace};
use interlock_web::Origin;
use percent_encoding::percent_decode_str;
use prost::Message;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::spans::{Export, Span};

/// Spans beyond this many are dropped: no call waits for a collector.
const QUEUE: usize = 4096;
const BATCH: usize = 512;
const GATHER: Duration = Duration::from_millis(200);
const TIMEOUT: Duration = Duration::from_secs(5);

/// Sends a span for each call, in batches, from a task of its own.
#[derive(Clone)]
pub struct Exporter(mpsc::Sender<Entry>);

enum Entry {
    Span(Box<Span>),
    Flushed(oneshot::Sender<()>),
}

struct Collector {
    origin: Arc<Origin>,
    takes_json: bool,
    resource: Vec<(String, String)>,
}

impl Exporter {
    /// `None` unless an endpoint is set. A setting that cannot be used is logged.
    pub fn start(environment: &dyn Fn(&str) -> Option<String>) -> Option<Self> {
        Exporter::of(environment).unwrap_or_else(|why| {
            tracing::warn!("no traces are exported. {why}");
            None
        })
    }

    fn of(environment: &dyn Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let set = |name: &str| {
            environment(&format!("OTEL_{name}")).filter(|value| !value.trim().is_empty())
        };
        let setting = |name: &str| {
            set(&format!("EXPORTER_OTLP_TRACES_{name}"))
                .or_else(|| set(&format!("EXPORTER_OTLP_{name}")))
        };
        let general = || {
            Some(format!(
                "{}/v1/traces",
                set("EXPORTER_OTLP_ENDPOINT")?.trim().trim_end_matches('/')
            ))
        };
        if set("TRACES_SAMPLER").is_some_and(|sampler| sampler != "parentbased_always_on") {
            tracing::warn!(
                "OTEL_TRACES_SAMPLER is not used: a call is traced unless its caller's trace is not sampled"
            );
        }
        let is_off = set("SDK_DISABLED").is_some_and(|off| off.eq_ignore_ascii_case("true"))
            || set("TRACES_EXPORTER").is_some_and(|kind| kind == "none");
        if is_off {
            return Ok(None);
        }
        let Some(url) = set("EXPORTER_OTLP_TRACES_ENDPOINT").or_else(general) else {
            return Ok(None);
        };
        let (takes_json, kind) = match setting("PROTOCOL").as_deref() {
            None | Some("http/protobuf") => (false, "application/x-protobuf"),
            Some("http/json") => (true, "application/json"),
            Some(_) => {
                let which = set("EXPORTER_OTLP_TRACES_PROTOCOL").map_or("", |_| "TRACES_");
                return Err(format!(
                    "They are sent over HTTP. Set OTEL_EXPORTER_OTLP_{which}PROTOCOL to http/protobuf or http/json."
                ));
            }
        };
        let header = |(name, value): (String, String)| name.parse().ok().zip(value.parse().ok());
        let headers: Option<HeaderMap> =
            pairs(setting("HEADERS")).into_iter().map(header).collect();
        let mut headers =
            headers.ok_or("OTEL_EXPORTER_OTLP_HEADERS is not a list of NAME=VALUE.")?;
        headers.insert(CONTENT_TYPE, HeaderValue::from_static(kind));
        let origin = Origin::new(url.trim(), headers)
            .map_err(|why| format!("OTEL_EXPORTER_OTLP_ENDPOINT cannot be used: {why}."))?;
        let mut resource = pairs(set("RESOURCE_ATTRIBUTES"));
        let named = resource
            .extract_if(.., |(key, _)| key == "service.name")
            .last()
            .map(|(_, name)| name);
        resource.push((
            "service.name".into(),
            set("SERVICE_NAME").or(named).unwrap_or("interlock".into()),
        ));
        let (queue, entries) = mpsc::channel(QUEUE);
        tokio::spawn(
            Collector {
                origin,
                takes_json,
                resource,
            }
            .serve(entries),
        );
        Ok(Some(Exporter(queue)))
    }

    pub(super) fn add(&self, seen: &Observation<'_>) {
        let trace = seen
            .trace
            .unwrap_or_else(|| Trace::below(None, SystemRng.random()));
        if trace.is_sampled {
            self.0
                .try_send(Entry::Span(Box::new(Span::new(seen, trace))))
                .ok();
        }
    }

    /// Waits up to a second for the last spans to be sent.
    pub async fn flush(&self) {
        let (flushed, done) = oneshot::channel();
        self.0.try_send(Entry::Flushed(flushed)).ok();
        timeout(Duration::from_secs(1), done).await.ok();
    }
}

impl Collector {
    async fn serve(self, mut entries: mpsc::Receiver<Entry>) {
        let mut batch = Vec::new();
        let mut was_failing = false;
        while entries.recv_many(&mut batch, BATCH).await > 0 {
            let mut spans = Vec::new();
            let mut flushes = Vec::new();
            for entry in batch.drain(..) {
                match entry {
                    Entry::Span(span) => spans.push(*span),
                    Entry::Flushed(flushed) => flushes.push(flushed),
                }
            }
            let pause = if spans.len() < BATCH {
                GATHER
            } else {
                Duration::ZERO
            };
            let sent = timeout(TIMEOUT, self.send(spans))
                .await
                .unwrap_or_else(|_| Err("it did not answer".into()));
            if !was_failing && let Err(why) = &sent {
                tracing::warn!(
                    "spans are being dropped, since the collector does not take them: {why}"
                );
            }
            was_failing = sent.is_err();
            drop(flushes);
            sleep(pause).await;
        }
    }

    async fn send(&self, spans: Vec<Span>) -> Result<(), String> {
        if spans.is_empty() {
            return Ok(());
        }
        let export = Export::new(&self.resource, spans);
        let body = if self.takes_json {
            serde_json::to_vec(&export).unwrap_or_default()
        } else {
            export.encode_to_vec()
        };
        let request = self.origin.request("POST", "", body.into())?;
        let mut reply = self
            .origin
            .send(request, true, &|| true)
            .await
            .map_err(|failure| failure.to_string())?;
        reply.body_mut().collect(64 << 10).await.ok();
        if !reply.status().is_success() {
            return Err(format!("it answered HTTP {}", reply.status().as_u16()));
        }
        Ok(())
    }
}

fn pairs(list: Option<String>) -> Vec<(String, String)> {
    let pair = |text: &str| {
        let (name, value) = text.split_once('=').unwrap_or_default();
        (
            name.trim().into(),
            percent_decode_str(value.trim()).decode_utf8_lossy().into(),
        )
    };
    list.iter()
        .flat_map(|list| list.split_terminator(','))
        .map(pair)
        .collect()
}
