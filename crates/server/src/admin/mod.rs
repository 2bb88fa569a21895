//! The admin routes. Each needs an operator; no agent's request is one.

pub(crate) mod calls;
pub(crate) mod events;
pub(crate) mod runs;

use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use http::StatusCode;
use http::request::Parts;
use interlock_engine::{CallView, Decision, Redaction};
use interlock_json::ObjectWriter;

use crate::auth::{Credential, bearer};
use crate::body;
use crate::doors::Doors;
use crate::fields::Fields;
use crate::rejection::{Handled, Rejection, json};
use crate::vouched::Vouched;

/// A request's operator, by name.
pub(crate) struct Operator(pub String);

impl Operator {
    fn decision(self, fields: &Fields) -> Result<Decision, Rejection> {
        Ok(Decision {
            by: self.0,
            reason: fields.string("reason")?,
        })
    }

    pub async fn of(doors: &Doors, token: Option<&str>) -> Result<Self, Rejection> {
        let wanted = "an operator's token, as Authorization: Bearer TOKEN; the gateway logs at its start where it is";
        match doors
            .identify(&doors.current().parts.access, token, wanted)
            .await?
        {
            Credential::Operator(name) => Ok(Operator(name)),
            _ => Err(Rejection::new(
                StatusCode::FORBIDDEN,
                "This credential is no operator's.",
            )),
        }
    }
}

impl FromRequestParts<Doors> for Operator {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, doors: &Doors) -> Result<Self, Rejection> {
        match Vouched::of(parts) {
            Some(vouched) => Ok(Operator(vouched.subject.clone())),
            None => Operator::of(doors, bearer(&parts.headers)).await,
        }
    }
}

impl Doors {
    /// The call as an operator may see it: `sensitive` arguments show only while it awaits approval.
    pub(crate) fn redacted(&self, call: &CallView) -> CallView {
        call.redacted(&self.engine().generation(), Redaction::ButForApproval)
    }
}

/// `/v1/admin/reload`.
pub(crate) async fn reload(_: Operator, State(doors): State<Doors>) -> Handled {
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
    Ok(json(
        ObjectWriter::new()
            .field("reloaded", true)
            .field("tools", doors.engine().generation().catalog.tools.len())
            .finish(),
    ))
}

async fn read(doors: &Doors, body: Body) -> Result<String, Rejection> {
    body::text(body, doors.max_message_bytes()).await
}

/// Sees an action through even if the operator's client leaves.
pub(crate) async fn run_detached<T: Send + 'static>(
    action: impl Future<Output = Result<T, interlock_engine::Refusal>> + Send + 'static,
) -> Result<T, Rejection> {
    Ok(tokio::spawn(action).await.map_err(|_| {
        Rejection::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "The gateway is stopping. Look at the ledger before you try again.",
        )
    })??)
}
