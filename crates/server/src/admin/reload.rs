//! `/v1/admin/reload`.

use axum::extract::State;
use http::StatusCode;
use interlock_json::ObjectWriter;

use super::action::run_detached;
use crate::auth::Operator;
use crate::doors::Doors;
use crate::rejection::{Handled, Rejection, json};

pub(crate) async fn reload(operator: Operator, State(doors): State<Doors>) -> Handled {
    operator.require_all_tenants("A reload is for")?;
    let no_file = || {
        Rejection::new(
            StatusCode::CONFLICT,
            "This gateway has no catalog file to read again.",
        )
    };
    let reloading = doors.host().reload.as_ref().ok_or_else(no_file)?();
    let refused = |why| {
        Rejection::new(
            StatusCode::UNPROCESSABLE_ENTITY,
            format!("The old catalog stays. {why}"),
        )
    };
    run_detached(async { Ok(reloading.await) })
        .await?
        .map_err(refused)?;
    let tools = doors.engine().generation().catalog.tools.len();
    Ok(json(
        ObjectWriter::new()
            .field("reloaded", true)
            .field("tools", tools)
            .finish(),
    ))
}
