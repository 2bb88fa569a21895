//! Who is calling, by a request's path and headers.

use std::sync::Arc;

use http::request::Parts;
use http::{HeaderMap, StatusCode};
use interlock_engine::{Caller, Generation, RunName};
use interlock_json::clip;

use crate::auth::{Access, Credential, Grant, bearer};
use crate::doors::Doors;
use crate::rejection::Rejection;
use crate::vouched::Vouched;

pub(crate) const RUN_HEADER: &str = "Interlock-Run";
const TENANT_HEADER: &str = "Interlock-Tenant";

impl Doors {
    /// `agent` is `None` where the catalog's only one is meant.
    pub(crate) async fn caller(
        &self,
        agent: Option<String>,
        head: &Parts,
    ) -> Result<Caller, Rejection> {
        let current = self.current();
        if let Some(vouched) = Vouched::of(head) {
            return Ok(Caller {
                tenant: vouched.tenant.clone(),
                agent: agent_of(&current.generation, agent.as_deref(), None)?,
                subject: vouched.subject.clone(),
                claims: vouched.claims.clone(),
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
        let is_ours = |name: &str| {
            [RUN_HEADER, TENANT_HEADER, "Interlock-Key"]
                .iter()
                .any(|ours| ours.eq_ignore_ascii_case(name))
        };
        if let Some(name) = headers
            .keys()
            .find(|name| name.as_str().starts_with("interlock-") && !is_ours(name.as_str()))
        {
            return Err(Rejection::bad_request(format!(
                "There is no header {name}. Ours are {TENANT_HEADER} and {RUN_HEADER}."
            )));
        }
        Ok(match grant.as_deref() {
            Some(Grant {
                tenant,
                subject,
                claims,
                ..
            }) => Caller {
                tenant: tenant.clone(),
                agent,
                subject: subject.clone(),
                claims: claims.clone(),
            },
            None => Caller::anonymous(
                label(headers, TENANT_HEADER)?.unwrap_or(Caller::DEFAULT_TENANT),
                agent,
            ),
        })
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

/// A header in which a caller names something. It is never guessed at: a wrong tenant or key would
/// make a retry a new operation.
pub(crate) fn label<'a>(headers: &'a HeaderMap, name: &str) -> Result<Option<&'a str>, Rejection> {
    let mut values = headers.get_all(name).iter();
    let Some(value) = values.next() else {
        return Ok(None);
    };
    if values.next().is_some() {
        return Err(Rejection::bad_request(format!(
            "The header {name} is given twice."
        )));
    }
    let text = std::str::from_utf8(value.as_bytes()).unwrap_or_default();
    Caller::check_label(text)
        .map_err(|rule| Rejection::bad_request(format!("The header {name} {rule}.")))?;
    Ok(Some(text))
}

/// The run that a request names in its body or, failing that, in its header.
pub(crate) fn named_run(
    in_body: Option<String>,
    in_header: Option<&str>,
) -> Result<Option<RunName>, String> {
    in_body
        .or(in_header.map(String::from))
        .map(|id| run_id(id).map(RunName::Named))
        .transpose()
}

pub(crate) fn run_id(id: String) -> Result<String, String> {
    Caller::check_label(&id)
        .map(|()| id)
        .map_err(|rule| format!("A run's id {rule}."))
}
