//! `/metrics`, in Prometheus's text format. Every label has few values, and none comes from a caller.

use axum::response::{IntoResponse, Response};
use http::header::CONTENT_TYPE;
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Metrics {
    registry: Registry,
    pub guarded_replies: Family<Labels<1>, Counter>,
    pub withheld_calls: Family<Labels<2>, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("interlock");
        let (guarded_replies, withheld_calls) = (Family::default(), Family::default());
        registry.register("guard_replies", "Replies that the model guard has read", guarded_replies.clone());
        registry.register(
            "guard_withheld_calls",
            "Tool calls that the model guard left out",
            withheld_calls.clone(),
        );
        Metrics { registry, guarded_replies, withheld_calls }
    }
}

impl Metrics {
    pub fn page(&self) -> Response {
        let mut text = String::new();
        encode(&mut text, &self.registry).ok();
        ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
    }
}
