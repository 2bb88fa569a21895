//! `/healthz` says that the process serves, and `/readyz` that it could record a write.

use axum::extract::State;
use axum::response::Response;
use http::StatusCode;
use interlock_json::ObjectWriter;

use crate::doors::Doors;
use crate::rejection::{Handled, Rejection, json};

pub(crate) async fn health() -> Response {
    json(ObjectWriter::new().field("status", "ok").finish())
}

pub(crate) async fn readiness(State(doors): State<Doors>) -> Handled {
    doors.engine().readiness().await.map_err(|reason| {
        Rejection::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("Not ready: {reason}."),
        )
    })?;
    // It stays ready: every gateway has the same records, and serves all the others.
    let damaged = doors
        .engine()
        .counts(None)
        .await
        .map_err(Rejection::store)?
        .damaged;
    if damaged == 0 {
        return Ok(health().await);
    }
    let status = ObjectWriter::new()
        .field("status", "degraded")
        .field("damaged_calls", damaged);
    Ok(json(status.finish()))
}
