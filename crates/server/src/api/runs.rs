//! `/v1/agents/{agent}/runs`.

use axum::body::Body;
use axum::extract::State;
use interlock_engine::RunName;

use crate::caller::{Known, run_id};
use crate::fields::Fields;
use crate::rejection::{Handled, InPath, Rejection, json};
use crate::{Doors, body};

pub(crate) async fn finish(
    State(doors): State<Doors>,
    Known(caller): Known,
    InPath((_, run)): InPath<(String, String)>,
    body: Body,
) -> Handled {
    let run = RunName::Named(run_id(run).map_err(Rejection::bad_request)?);
    let message = Fields::parse(
        &body::text(body, doors.max_message_bytes()).await?,
        &["message"],
    )?
    .required_string("message")?;
    Ok(json(
        doors
            .engine()
            .finish(&caller, &run, message)
            .await
            .map_err(Rejection::store)?
            .to_json(),
    ))
}
