//! Metrics and traces. Neither has an argument or a result.

mod metrics;
mod otlp;
mod spans;

use std::sync::Arc;

use axum::extract::State;
use http::{HeaderMap, StatusCode};
use interlock_engine::{
    CallRequest, Filter, Observation, Observer, RealWorld, Status, Trace, World,
};
use interlock_json::RawJson;

pub(crate) use self::metrics::Metrics;
pub use self::otlp::Exporter;
use crate::Doors;
use crate::auth::{Credential, bearer};
use crate::rejection::{Handled, Rejection};

/// The gauge of waiting calls counts up to this.
const MOST_COUNTED: usize = 1000;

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
        let (status, code) = (
            answer.status.name(),
            answer.error.as_ref().map(|error| error.code.as_str()),
        );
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
        self.exporter.iter().for_each(|exporter| exporter.add(seen));
    }
}

pub(crate) fn traceparent(headers: &HeaderMap) -> Option<Trace> {
    Trace::parse(headers.get("traceparent")?.to_str().ok()?)
}

impl Doors {
    /// The upstream's span goes below ours if we export one, and below the caller's if not.
    pub(crate) fn follow_trace(&self, request: &mut CallRequest, parent: Option<Trace>) {
        request.trace = self
            .0
            .host
            .exporter
            .as_ref()
            .map(|_| Trace::below(parent, RealWorld.random()));
        if let Some(trace) = request.trace.or(parent) {
            let given = request
                .meta
                .as_ref()
                .map(RawJson::as_raw)
                .and_then(|meta| meta.members())
                .unwrap_or_default();
            request.meta = Some(
                given
                    .without(&["traceparent"])
                    .field("traceparent", trace.traceparent())
                    .finish(),
            );
        }
    }
}

/// `/metrics`.
pub(crate) async fn page(State(doors): State<Doors>, headers: HeaderMap) -> Handled {
    let (access, wanted) = (
        doors.access(),
        "the key of a monitor or an operator, as Authorization: Bearer KEY",
    );
    if access.is_on
        && matches!(
            doors.identify(&access, bearer(&headers), wanted).await?,
            Credential::Caller(_)
        )
    {
        return Err(Rejection::new(
            StatusCode::FORBIDDEN,
            "The metrics are of all tenants. Use a key of auth.monitors.",
        ));
    }
    let (metrics, ledger) = (&doors.0.metrics, doors.engine().ledger());
    let counting = async {
        let ledger = ledger.await;
        for status in [Status::Pending, Status::Unknown] {
            let filter = Filter {
                status: Some(status),
                unsettled: true,
                limit: MOST_COUNTED,
                ..Filter::default()
            };
            let waiting = ledger.list(filter).await.ok()?.len();
            metrics
                .waiting
                .get_or_create(&[("status", status.name())])
                .set(waiting as i64);
        }
        Some(())
    };
    let counted = tokio::time::timeout(std::time::Duration::from_secs(2), counting).await;
    metrics.ledger_up.set(i64::from(counted == Ok(Some(()))));
    metrics
        .in_flight
        .set(doors.engine().calls_in_flight() as i64);
    Ok(metrics.page())
}
