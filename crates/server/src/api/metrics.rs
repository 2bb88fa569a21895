//! `/metrics`.

use std::time::Duration;

use axum::extract::State;
use http::{HeaderMap, StatusCode};
use tokio::time::timeout;

use crate::auth::{Credential, bearer};
use crate::doors::Doors;
use crate::rejection::{Handled, Rejection};

const COUNT_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) async fn page(State(doors): State<Doors>, headers: HeaderMap) -> Handled {
    let current = doors.current();
    let access = &current.parts.access;
    let wanted = "the key of a monitor or an operator, as Authorization: Bearer KEY";
    if access.is_on {
        match doors.identify(access, bearer(&headers), wanted).await? {
            Credential::Caller(_) => {
                let detail = "The metrics are of all tenants. Use a key of auth.monitors.";
                return Err(Rejection::new(StatusCode::FORBIDDEN, detail));
            }
            Credential::Operator(operator) => operator.require_all_tenants("The metrics are of")?,
            Credential::Monitor => {}
        }
    }
    let engine = doors.engine();
    let metrics = doors.metrics();
    let counts = timeout(COUNT_TIMEOUT, engine.counts(None)).await;
    metrics
        .ledger_up
        .set(i64::from(matches!(counts, Ok(Ok(_)))));
    if let Ok(Ok(counts)) = counts {
        metrics.set_counts(counts);
    }
    if let Ok(Ok(pauses)) = timeout(COUNT_TIMEOUT, engine.pauses()).await {
        metrics.pauses.set(pauses.len() as i64);
    }
    metrics.set_load(engine);
    Ok(metrics.page())
}
