//! `/v1/agents/{agent}/runs`.

use axum::body::Body;
use axum::extract::State;
use interlock_engine::{AfterFinish, RunName};

use crate::body;
use crate::caller::Authenticated;
use crate::doors::Doors;
use crate::fields::Fields;
use crate::labels::run_id;
use crate::rejection::{Handled, InPath, Rejection, json};

pub(crate) async fn finish(
    State(doors): State<Doors>,
    Authenticated(caller): Authenticated,
    InPath((_, run)): InPath<(String, String)>,
    body: Body,
) -> Handled {
    let run = RunName::Named(run_id(run).map_err(Rejection::bad_request)?);
    let body = body::text(body, doors.max_message_bytes()).await?;
    let fields = Fields::parse(&body, &["message", "close"])?;
    let message = fields.required_string("message")?;
    let after = match fields.boolean("close")? {
        Some(false) => AfterFinish::StayOpen,
        Some(true) | None => AfterFinish::Close,
    };
    let finished = doors.engine().finish(&caller, &run, &message, after).await;
    Ok(json(finished.map_err(Rejection::store)?.to_json()))
}
