//! Tokens that an identity provider has signed.

use http::{HeaderMap, StatusCode};
use interlock_contract::{Fault, Jwt};
use interlock_engine::Caller;
use interlock_json::{Json, RawJson};
use interlock_web::Origin;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Validation, decode, decode_header};

use super::jwks::KeySet;
use super::{Environment, Grant};
use crate::rejection::Rejection;

/// For clocks that differ.
const LEEWAY_SECONDS: u64 = 5;

pub(super) struct Verifier {
    pub issuer: String,
    pub audience: String,
    tenant_claim: Option<String>,
    agents_claim: Option<String>,
    keys: KeySet,
}

impl Verifier {
    pub fn new(settings: &Jwt, environment: Environment) -> Result<Self, Fault> {
        let unusable = |why| {
            Fault::new(
                &settings.jwks_url.at,
                format!("This URL cannot be used: {why}."),
                "Write your provider's jwks_uri.",
            )
        };
        let text = |setting: &interlock_contract::Template| {
            let empty =
                || Fault::new(&setting.at, "This is empty.", "Set the environment variable that it reads.");
            Some(setting.resolve(environment)?.trim().to_owned())
                .filter(|text| !text.is_empty())
                .ok_or_else(empty)
        };
        Ok(Verifier {
            issuer: text(&settings.issuer)?,
            audience: text(&settings.audience)?,
            tenant_claim: settings.tenant_claim.clone(),
            agents_claim: settings.agents_claim.clone(),
            keys: KeySet::new(Origin::new(&text(&settings.jwks_url)?, HeaderMap::new()).map_err(unusable)?),
        })
    }

    pub async fn verify(&self, token: &str) -> Result<Grant, Rejection> {
        let refused =
            |why: &str| Rejection::new(StatusCode::UNAUTHORIZED, format!("The token {why}. Get a new one."));
        let header = decode_header(token).map_err(|_| refused("is not a signed JWT"))?;
        let unreachable = || {
            Rejection::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The identity provider's keys cannot be fetched. Try again shortly.",
            )
        };
        let keys = self.keys.find(header.kid.as_deref()).await.ok_or_else(unreachable)?;
        let mut rules = Validation::new(header.alg);
        (rules.leeway, rules.validate_nbf) = (LEEWAY_SECONDS, true);
        rules.set_issuer(&[&self.issuer]);
        rules.set_audience(&[&self.audience]);
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        let mut why = "is not signed by a key of the identity provider";
        let fitting = keys.iter().filter(|key| {
            key.algorithm.is_none_or(|only| only == header.alg)
                && key.key.family().algorithms().contains(&header.alg)
        });
        for key in fitting {
            match decode::<RawJson>(token, &key.key, &rules).map_err(jsonwebtoken::errors::Error::into_kind) {
                Ok(verified) => {
                    return self
                        .grant(verified.claims.parse().unwrap_or_default())
                        .map_err(|why| refused(&why));
                }
                Err(ErrorKind::ExpiredSignature) => why = "has expired",
                Err(ErrorKind::ImmatureSignature) => why = "is not valid yet",
                Err(ErrorKind::InvalidAudience) => why = "is for another audience",
                Err(ErrorKind::InvalidIssuer) => why = "is from another issuer",
                Err(ErrorKind::MissingRequiredClaim(_)) => why = "lacks one of exp, iss and aud",
                Err(_) => {}
            }
        }
        Err(refused(why))
    }

    fn grant(&self, claims: Json) -> Result<Grant, String> {
        // A name with dots is a claim of its own, as in a URL, or else a path.
        let claim = |name: &str| claims.get(name).or_else(|| name.split('.').try_fold(&claims, Json::get));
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
            other => other
                .and_then(Json::as_array)
                .unwrap_or_default()
                .iter()
                .filter_map(Json::as_str)
                .map(String::from)
                .collect(),
        };
        Ok(Grant {
            tenant: self.tenant_claim.as_deref().map_or(Ok(Caller::DEFAULT_TENANT.into()), label)?,
            subject: label("sub").or_else(|why| label("client_id").map_err(|_| why))?,
            agents: self.agents_claim.as_deref().map(agents),
            claims: claims.as_object().cloned().unwrap_or_default(),
        })
    }
}
