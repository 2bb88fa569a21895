//! Metrics and traces. Neither has an argument or a result.

mod metrics;
mod otlp;
mod spans;

use std::sync::Arc;

use http::HeaderMap;
use interlock_engine::{Observation, Observer, Trace};

pub(crate) use self::metrics::Metrics;
pub use self::otlp::Exporter;

pub(crate) struct Telemetry {
    pub metrics: Arc<Metrics>,
    pub exporter: Option<Exporter>,
}

impl Observer for Telemetry {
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

pub(crate) fn traceparent(headers: &HeaderMap) -> Option<Trace> {
    Trace::parse(headers.get("traceparent")?.to_str().ok()?)
}
