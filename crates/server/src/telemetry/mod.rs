//! Metrics and traces. Neither has an argument or a result.

mod metrics;
mod otlp;
mod runs;
mod spans;

use std::sync::Arc;

use http::HeaderMap;
use interlock_engine::{Observation, Observer, Trace};

use interlock_json::Members;

pub(crate) use self::metrics::Metrics;
pub use self::otlp::Exporter;

pub(crate) struct Telemetry {
    pub metrics: Arc<Metrics>,
    pub exporter: Option<Exporter>,
}

impl Observer for Telemetry {
    fn note(&self, happening: interlock_engine::Happening<'_>) {
        self.metrics.note(happening);
    }

    fn observe(&self, seen: &Observation<'_>) {
        let Observation {
            answer,
            tool,
            agent,
            tenant,
            took,
            ..
        } = *seen;
        let status = answer.status.name();
        let code = answer.error.as_ref().map(|error| error.code.as_str());
        tracing::debug!(
            call = answer.id,
            tool,
            agent,
            tenant,
            status,
            code,
            ms = took.as_secs_f64() * 1000.0,
            "a call was answered"
        );
        self.metrics.count(seen);
        if let Some(exporter) = &self.exporter {
            exporter.add(seen);
        }
    }
}

/// A caller's `traceparent`, and the `tracestate` that goes with it.
#[derive(Clone)]
pub(crate) struct TraceContext {
    pub parent: Trace,
    pub state: Option<String>,
}

impl TraceContext {
    pub fn of_headers(headers: &HeaderMap) -> Option<Self> {
        let parent = Trace::parse(headers.get("traceparent")?.to_str().ok()?)?;
        let lines = headers.get_all("tracestate").iter();
        let lines: Vec<_> = lines.filter_map(|line| line.to_str().ok()).collect();
        let state = (!lines.is_empty()).then(|| lines.join(","));
        Some(TraceContext { parent, state })
    }

    /// From an MCP request's `_meta`.
    pub fn of_meta(meta: &Members) -> Option<Self> {
        Some(TraceContext {
            parent: Trace::parse(&meta.string("traceparent")?)?,
            state: meta.string("tracestate").map(String::from),
        })
    }
}
