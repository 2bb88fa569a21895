//! What an exchange with a model needs in both directions.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use interlock_contract::Limits;
use interlock_web::Origin;

use crate::capacity::Capacity;
use crate::rejection::Rejection;
use crate::telemetry::Metrics;

/// How long a model may be silent. One that reasons can take many minutes over a plain reply.
pub(super) const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// One model's guard.
#[derive(Clone)]
pub(crate) struct Proxy {
    pub name: Arc<str>,
    pub origin: Arc<Origin>,
    pub limits: Limits,
    pub capacity: Arc<Capacity>,
    pub metrics: Arc<Metrics>,
}

pub(super) fn bad_gateway(what: &str) -> Rejection {
    Rejection::new(
        StatusCode::BAD_GATEWAY,
        format!("Interlock's guard: the model's API {what}."),
    )
}
