//! Tokens that an identity provider has signed.

use http::{HeaderMap, StatusCode};
use interlock_contract::{Fault, Jwt};
use interlock_engine::{Caller, Clock, SystemClock};
use interlock_json::Json;
use interlock_web::Origin;

use super::claims::{claim, names_in};
use super::credential::Grant;
use super::jwks::KeySet;
use super::public_key::SignedToken;
use crate::rejection::Rejection;

/// For clocks that differ.
const LEEWAY_SECONDS: f64 = 5.0;

pub(crate) struct Verifier {
    pub issuer: String,
    pub audience: String,
    tenant_claim: Option<String>,
    agents_claim: Option<String>,
    keys: std::sync::Arc<KeySet>,
}

impl Verifier {
    pub fn new(
        settings: &Jwt,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Fault> {
        let unusable = |why| {
            Fault::new(
                &settings.jwks_url.at,
                format!("This URL cannot be used: {why}."),
                "Write your provider's jwks_uri.",
            )
        };
        let text = |setting: &interlock_contract::Template| setting.resolve_filled(environment);
        Ok(Verifier {
            issuer: text(&settings.issuer)?,
            audience: text(&settings.audience)?,
            tenant_claim: settings.tenant_claim.clone(),
            agents_claim: settings.agents_claim.clone(),
            keys: KeySet::at(
                Origin::new(&text(&settings.jwks_url)?, HeaderMap::new()).map_err(unusable)?,
            ),
        })
    }

    /// Whether the agents that a token may use are its scopes.
    pub fn has_scopes(&self) -> bool {
        matches!(self.agents_claim.as_deref(), Some("scope" | "scp"))
    }

    /// A token may also be for one of `resources`, the URLs of what it is shown to.
    pub async fn verify(&self, token: &str, resources: &[String]) -> Result<Grant, Rejection> {
        let refused = |why: &str| {
            Rejection::new(
                StatusCode::UNAUTHORIZED,
                format!("The token {why}. Get a new one."),
            )
        };
        let token = SignedToken::parse(token).ok_or_else(|| refused("is not a signed JWT"))?;
        let unreachable = || {
            Rejection::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The identity provider's keys cannot be fetched. Try again shortly.",
            )
        };
        let keys = self
            .keys
            .find(token.key_id.as_deref())
            .await
            .ok_or_else(unreachable)?;
        let claims = keys
            .iter()
            .find_map(|key| key.verified_claims(&token))
            .ok_or_else(|| refused("is not signed by a key of the identity provider"))?;
        if let Some(why) = self.problem(&claims, resources) {
            return Err(refused(why));
        }
        self.grant(claims).map_err(|why| refused(&why))
    }

    fn problem(&self, claims: &Json, resources: &[String]) -> Option<&'static str> {
        let time = |name| {
            if let Json::Number(seconds) = claims.get(name)? {
                seconds.as_f64()
            } else {
                None
            }
        };
        let now = SystemClock.now() as f64 / 1000.0;
        let audiences = claims.list("aud").iter().chain(claims.get("aud"));
        let is_ours = |audience: &str| {
            audience == self.audience || resources.iter().any(|url| url == audience)
        };
        let rules = [
            (
                claims.text("iss") == Some(&self.issuer),
                "is from another issuer",
            ),
            (
                audiences.filter_map(Json::as_str).any(is_ours),
                "is for another audience",
            ),
            (
                time("exp").is_some_and(|end| now < end + LEEWAY_SECONDS),
                "has expired, or has no exp",
            ),
            (
                claims.get("nbf").is_none()
                    || time("nbf").is_some_and(|start| start - LEEWAY_SECONDS <= now),
                "is not valid yet",
            ),
        ];
        rules
            .into_iter()
            .find(|(holds, _)| !holds)
            .map(|(_, why)| why)
    }

    fn grant(&self, claims: Json) -> Result<Grant, String> {
        let claim = |name: &str| claim(&claims, name);
        let label = |name: &str| {
            let text = claim(name)
                .filter(|value| matches!(value, Json::String(_) | Json::Number(_)))
                .map(Json::to_plain_text);
            text.filter(|text| Caller::check_label(text).is_ok())
                .map(String::from)
                .ok_or_else(|| format!("has no usable claim {name}"))
        };
        let agents = |name: &str| match claim(name) {
            Some(Json::String(names)) => names.split_whitespace().map(String::from).collect(),
            other => names_in(other),
        };
        Ok(Grant {
            tenant: self
                .tenant_claim
                .as_deref()
                .map_or(Ok(Caller::DEFAULT_TENANT.into()), label)?,
            subject: label("sub").or_else(|why| label("client_id").map_err(|_| why))?,
            agents: self.agents_claim.as_deref().map(agents),
            claims: claims.as_object().cloned().unwrap_or_default(),
            is_delegate: false,
            may_name_tenant: false,
        })
    }
}
