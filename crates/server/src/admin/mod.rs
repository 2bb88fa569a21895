//! The admin routes. Each needs an operator; no agent's request is one.

pub(crate) mod calls;
pub(crate) mod runs;

use axum::body::Body;
use axum::extract::{FromRequestParts, State};
use http::StatusCode;
use http::header::AUTHORIZATION;
use http::request::Parts;
use interlock_contract::Digest;
use interlock_engine::Decision;
use interlock_json::ObjectWriter;

use crate::fields::Fields;
use crate::rejection::{Handled, Rejection, json};
use crate::{Doors, body};

/// Who may use the admin routes.
#[derive(Clone)]
pub struct Operator {
    name: String,
    /// Comparing digests tells an observer of the time taken nothing about the token.
    token: Digest,
}

impl Operator {
    pub fn new(name: &str, token: &str) -> Self {
        Operator { name: name.into(), token: Digest::of(&[token]) }
    }

    fn decision(self, fields: &Fields) -> Result<Decision, Rejection> {
        Ok(Decision { by: self.name, reason: fields.string("reason")? })
    }
}

impl FromRequestParts<Doors> for Operator {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, doors: &Doors) -> Result<Self, Rejection> {
        let credential =
            parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let offered = credential
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| Digest::of(&[token.trim()]));
        let detail = "This route needs the operator's token, as Authorization: Bearer TOKEN. The gateway logs at its start where the token is.";
        doors
            .0
            .host
            .operator
            .clone()
            .filter(|operator| Some(operator.token) == offered)
            .ok_or_else(|| Rejection::new(StatusCode::UNAUTHORIZED, detail))
    }
}

/// `/v1/admin/reload`.
pub(crate) async fn reload(_: Operator, State(doors): State<Doors>) -> Handled {
    let no_file = || Rejection::new(StatusCode::CONFLICT, "This gateway has no catalog file to read again.");
    let reloading = doors.0.host.reload.as_ref().ok_or_else(no_file)?();
    let refused =
        |why| Rejection::new(StatusCode::UNPROCESSABLE_ENTITY, format!("The old catalog stays. {why}"));
    to_the_end(async { Ok(reloading.await) }).await?.map_err(refused)?;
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
async fn to_the_end<T: Send + 'static>(
    action: impl Future<Output = Result<T, interlock_engine::Refusal>> + Send + 'static,
) -> Result<T, Rejection> {
    Ok(tokio::spawn(action).await.map_err(|_| {
        Rejection::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "The gateway is stopping. Look at the ledger before you try again.",
        )
    })??)
}
