//! What the admin routes and the console share.

use axum::body::Body;
use axum::extract::FromRequestParts;
use http::StatusCode;
use http::request::Parts;
use interlock_engine::{CallView, Redaction, Refusal, Via, no_such_call};

use crate::auth::{Credential, Operator, bearer};
use crate::body;
use crate::doors::Doors;
use crate::rejection::Rejection;
use crate::vouched::Vouched;

impl FromRequestParts<Doors> for Operator {
    type Rejection = Rejection;

    async fn from_request_parts(parts: &mut Parts, doors: &Doors) -> Result<Self, Rejection> {
        match Vouched::of(parts) {
            Some(vouched) => Ok(Operator::new(&vouched.subject, Via::Program)),
            None => doors.operator(bearer(&parts.headers)).await,
        }
    }
}

impl Doors {
    /// The operator whose token this is.
    pub(crate) async fn operator(&self, token: Option<&str>) -> Result<Operator, Rejection> {
        let wanted = "an operator's token, as Authorization: Bearer TOKEN: your key from auth.operators, or else the shared token, whose place the gateway logs at its start";
        match self
            .identify(&self.current().parts.access, token, wanted)
            .await?
        {
            Credential::Operator(operator) => Ok(operator),
            _ => Err(Rejection::new(
                StatusCode::FORBIDDEN,
                "This credential is no operator's.",
            )),
        }
    }

    /// Another tenant's call is as absent as one that does not exist.
    pub(crate) async fn find_for(
        &self,
        operator: &Operator,
        id: &str,
    ) -> Result<CallView, Refusal> {
        let call = self.engine().find(id).await?;
        if !operator.sees(&call.tenant) {
            return Err(no_such_call(id));
        }
        Ok(call)
    }

    /// The call as an operator may see it: `sensitive` arguments show only while it awaits approval.
    pub(crate) fn redacted(&self, call: &CallView) -> CallView {
        call.redacted(&self.engine().generation(), Redaction::ButForApproval)
    }
}

pub(super) async fn read(doors: &Doors, body: Body) -> Result<String, Rejection> {
    body::text(body, doors.max_message_bytes()).await
}

/// Sees an action through even if the operator's client leaves.
pub(crate) async fn run_detached<T: Send + 'static>(
    action: impl Future<Output = Result<T, Refusal>> + Send + 'static,
) -> Result<T, Rejection> {
    let stopping = |_| {
        Rejection::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "The gateway is stopping. Look at the ledger before you try again.",
        )
    };
    Ok(tokio::spawn(action).await.map_err(stopping)??)
}
