//! `/v1/admin/events`.

use axum::extract::State;
use serde::Deserialize;

use crate::auth::Operator;
use crate::doors::Doors;
use crate::fields::wait_of;
use crate::rejection::{Handled, InQuery, Rejection, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Options {
    after: Option<String>,
    wait: Option<String>,
}

pub(crate) async fn list(
    operator: Operator,
    State(doors): State<Doors>,
    InQuery(options): InQuery<Options>,
) -> Handled {
    let engine = doors.engine();
    let patience = wait_of(options.wait.as_deref())?;
    let cursor = match options.after.as_deref() {
        None | Some("") => 0,
        Some("latest") => engine.latest_cursor().await.map_err(Rejection::store)?,
        Some(cursor) => cursor.parse().map_err(|_| {
            Rejection::bad_request("after must be the `next` of an earlier answer, or `latest`.")
        })?,
    };
    let page = match &operator.tenants {
        Some(tenants) => engine.events_of(tenants, cursor, patience).await,
        None => engine.events(cursor, patience).await,
    };
    Ok(json(page.map_err(Rejection::store)?.to_json()))
}
