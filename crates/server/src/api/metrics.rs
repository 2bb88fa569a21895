//! `/metrics`.

use std::time::Duration;

use axum::extract::State;
use http::{HeaderMap, StatusCode};
use interlock_engine::{Filter, Status};

use crate::auth::{Credential, bearer};
use crate::doors::Doors;
use crate::rejection::{Handled, Rejection};

/// The gauge of waiting calls counts up to this.
const MAX_COUNTED: usize = 1000;

pub(crate) async fn page(State(doors): State<Doors>, headers: HeaderMap) -> Handled {
    let access = doors.access();
    let wanted = "the key of a monitor or an operator, as Authorization: Bearer KEY";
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
    let metrics = doors.metrics();
    let ledger = doors.engine().ledger();
    let counting = async {
        let ledger = ledger.await;
        for status in [Status::Pending, Status::Unknown] {
            let filter = Filter {
                status: Some(status),
                unsettled: true,
                limit: MAX_COUNTED,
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
    let counted = tokio::time::timeout(Duration::from_secs(2), counting).await;
    metrics.ledger_up.set(i64::from(counted == Ok(Some(()))));
    metrics
        .in_flight
        .set(doors.engine().calls_in_flight() as i64);
    Ok(metrics.page())
}
