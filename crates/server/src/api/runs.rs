//! `/v1/agents/{agent}/runs`.

use axum::extract::{Request, State};
use interlock_engine::RunName;

use crate::caller::run_id;
use crate::fields::Fields;
use crate::rejection::{Handled, InPath, Rejection, json};
use crate::{Doors, body};

pub(crate) async fn finish(
    State(doors): State<Doors>,
    InPath((agent, run)): InPath<(String, String)>,
    request: Request,
) -> Handled {
    let (head, body) = request.into_parts();
    let (caller, run) =
        (doors.caller(agent, &head.headers)?, RunName::Named(run_id(run).map_err(Rejection::bad_request)?));
    let message = Fields::parse(&body::text(body, doors.max_message_bytes()).await?, &["message"])?
        .required_string("message")?;
    Ok(json(doors.engine().finish(&caller, &run, message).await.map_err(Rejection::store)?.to_json()))
}
