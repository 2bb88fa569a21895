//! Who is calling, by a request's path and headers.

use std::sync::Arc;

use http::StatusCode;
use http::request::Parts;
use interlock_engine::{Caller, Generation};
use interlock_json::clip;

use crate::auth::{Access, Credential, Grant, bearer};
use crate::delegation::caller_of;
use crate::doors::Doors;
use crate::rejection::Rejection;
use crate::vouched::Vouched;

impl Doors {
    /// `agent` is `None` where the catalog's only one is meant.
    pub(crate) async fn caller(
        &self,
        agent: Option<String>,
        head: &Parts,
    ) -> Result<Caller, Rejection> {
        let current = self.current();
        if let Some(vouched) = Vouched::of(head) {
            let agent = agent_of(&current.generation, agent.as_deref(), None)?;
            return Ok(Caller {
                subject: vouched.subject.clone(),
                claims: vouched.claims.clone(),
                ..Caller::anonymous(&vouched.tenant, agent)
            });
        }
        let headers = &head.headers;
        let access = &current.parts.access;
        let resource = Some(head.uri.path()).filter(|path| path.starts_with("/mcp"));
        let grant = self
            .grant(
                access,
                bearer(headers),
                "a caller's key or token, as Authorization: Bearer KEY",
                resource,
            )
            .await;
        let wanted = agent.as_deref().or(current.generation.catalog.only_agent());
        let challenge = |rejection| access.challenge(head, wanted, rejection);
        let grant = grant.map_err(challenge)?;
        let permitted = grant.as_ref().and_then(|grant| grant.agents.as_deref());
        let agent = agent_of(&current.generation, wanted, permitted).map_err(challenge)?;
        caller_of(access, grant.as_deref(), agent, headers)
    }

    /// `None` if callers need no credential.
    pub(crate) async fn grant(
        &self,
        access: &Access,
        token: Option<&str>,
        wanted: &str,
        resource: Option<&str>,
    ) -> Result<Option<Arc<Grant>>, Rejection> {
        if !access.is_on {
            return Ok(None);
        }
        let own = self.host().operator.as_ref();
        match access.identify(own, token, wanted, resource).await? {
            Credential::Caller(grant) => Ok(Some(grant)),
            _ => Err(Rejection::new(
                StatusCode::FORBIDDEN,
                "This credential is no caller's. Use one of auth.keys, or a token.",
            )),
        }
    }
}

/// A credential learns nothing of the agents that it may not use.
fn agent_of(
    generation: &Generation,
    wanted: Option<&str>,
    permitted: Option<&[String]>,
) -> Result<String, Rejection> {
    let catalog = &generation.catalog;
    let may_use = |agent: &String| permitted.is_none_or(|permitted| permitted.contains(agent));
    let known = || {
        catalog
            .agents
            .keys()
            .filter(|agent| may_use(agent))
            .cloned()
            .collect::<Vec<_>>()
            .join(", ")
    };
    match wanted.map(String::from) {
        None => Err(Rejection::not_found(format!(
            "Use /mcp/AGENT: the catalog has the agents {}.",
            known()
        ))),
        Some(agent) if !may_use(&agent) => Err(Rejection::new(
            StatusCode::FORBIDDEN,
            format!(
                "This credential may not use the agent {:?}.",
                clip(&agent, 128)
            ),
        )),
        Some(agent) if catalog.agents.contains_key(&agent) => Ok(agent),
        Some(agent) => Err(Rejection::not_found(format!(
            "There is no agent {:?}. The catalog has: {}.",
            clip(&agent, 128),
            known()
        ))),
    }
}

/// An agent's request, once its credential has been judged. It comes before all that could say more than 401.
pub(crate) struct Authenticated(pub Caller);

impl axum::extract::FromRequestParts<Doors> for Authenticated {
    type Rejection = Rejection;

    async fn from_request_parts(head: &mut Parts, doors: &Doors) -> Result<Self, Rejection> {
        let steps = head
            .uri
            .path()
            .strip_prefix("/v1/agents/")
            .or_else(|| head.uri.path().strip_prefix("/mcp/"));
        let agent = steps
            .and_then(|steps| steps.split('/').next())
            .map(|agent| {
                percent_encoding::percent_decode_str(agent)
                    .decode_utf8_lossy()
                    .into()
            });
        doors.caller(agent, head).await.map(Authenticated)
    }
}
