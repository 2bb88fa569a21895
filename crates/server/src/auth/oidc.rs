//! People's sign-in with an identity provider: OpenID Connect's code flow, with PKCE.

use std::collections::HashMap;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use interlock_contract::{Fault, Oidc};
use interlock_engine::{Person, Via};
use interlock_json::{Json, MAX_DEPTH, clip, parse};
use interlock_web::{Failure, Tls, fetch};
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreProviderMetadata,
};
use openidconnect::{
    AccessToken, AdditionalClaims, AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce,
    OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    SubjectIdentifier, TokenResponse, UserInfoClaims,
};
use serde::{Deserialize, Serialize};

use super::claims::{claim, names_in};
use super::operator::Operator;

const USUAL_SCOPES: [&str; 3] = ["profile", "email", "groups"];

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub(crate) struct Provider {
    pub issuer: IssuerUrl,
    client_id: ClientId,
    client_secret: Option<ClientSecret>,
    settings: Oidc,
}

/// What ties a browser's return to its departure. The browser keeps it meanwhile.
#[derive(Serialize, Deserialize)]
pub(crate) struct Departure {
    pub state: String,
    nonce: String,
    verifier: String,
    redirect: String,
}

#[derive(Debug, Serialize, Deserialize)]
struct AnyClaims(HashMap<String, serde_json::Value>);

impl AdditionalClaims for AnyClaims {}

impl Provider {
    pub fn new(
        settings: &Oidc,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Fault> {
        let issuer =
            IssuerUrl::new(settings.issuer.resolve_filled(environment)?).map_err(|_| {
                Fault::new(
                    &settings.issuer.at,
                    "This is not a URL.",
                    "Write your provider's issuer.",
                )
            })?;
        let secret = settings.client_secret.as_ref();
        let secret = secret
            .map(|secret| secret.resolve_filled(environment))
            .transpose()?;
        Ok(Provider {
            issuer,
            client_id: ClientId::new(settings.client_id.resolve_filled(environment)?),
            client_secret: secret.map(ClientSecret::new),
            settings: settings.clone(),
        })
    }

    /// Whether a person of these groups is an operator.
    pub fn admits(&self, person: &Person) -> bool {
        person
            .groups
            .iter()
            .any(|group| self.settings.operators.contains(group))
    }

    /// The provider's page for signing in, which sends the browser back to `redirect`.
    pub async fn depart(&self, redirect: String) -> Result<(String, Departure), String> {
        let metadata = self.discover().await?;
        let scopes = self
            .settings
            .scopes
            .clone()
            .unwrap_or_else(|| usual_scopes(&metadata));
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (page, state, nonce) = self
            .client(metadata, &redirect)?
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                CsrfToken::new_random,
                Nonce::new_random,
            )
            .add_scopes(
                scopes
                    .into_iter()
                    .filter(|scope| scope != "openid")
                    .map(Scope::new),
            )
            .set_pkce_challenge(challenge)
            .url();
        let departure = Departure {
            state: state.into_secret(),
            nonce: nonce.secret().clone(),
            verifier: verifier.into_secret(),
            redirect,
        };
        Ok((page.into(), departure))
    }

    /// Who has come back with this code. They may be no operator.
    pub async fn identify(&self, departure: Departure, code: String) -> Result<Operator, String> {
        let client = self.client(self.discover().await?, &departure.redirect)?;
        let issued = client
            .exchange_code(AuthorizationCode::new(code))
            .map_err(|error| in_words(&error))?
            .set_pkce_verifier(PkceCodeVerifier::new(departure.verifier))
            .request_async(&http)
            .await
            .map_err(|error| in_words(&error))?;
        let token = issued.id_token().ok_or("it gave no ID token")?;
        let verified = token.claims(&client.id_token_verifier(), &Nonce::new(departure.nonce));
        let subject = verified
            .map_err(|error| in_words(&error))?
            .subject()
            .clone();
        let mut claims = payload_of(&token.to_string()).ok_or("its ID token cannot be read")?;
        // Some providers keep all but the subject for their userinfo.
        let mut wanted = self
            .settings
            .tenants_claim
            .iter()
            .chain([&self.settings.groups_claim]);
        if wanted.any(|name| claim(&claims, name).is_none()) && client.user_info_url().is_some() {
            let more = user_info(&client, issued.access_token(), subject.clone()).await?;
            if let (Some(claims), Some(more)) = (claims.as_object_mut(), more.as_object()) {
                more.members()
                    .iter()
                    .for_each(|(name, value)| claims.insert(name, value.clone()));
            }
        }
        Ok(self.operator(&subject, &claims))
    }

    fn operator(&self, subject: &str, claims: &Json) -> Operator {
        let names = ["email", "preferred_username"]
            .into_iter()
            .filter_map(|name| claims.text(name));
        let ids: Vec<String> = [subject]
            .into_iter()
            .chain(names)
            .map(String::from)
            .collect();
        let listed = |name: &String| names_in(claim(claims, name));
        Operator {
            person: Person {
                name: clip(ids.get(1).map_or(subject, String::as_str), 256).into(),
                via: Via::Oidc,
                groups: listed(&self.settings.groups_claim),
                ids,
            },
            tenants: self.settings.tenants_claim.as_ref().map(listed),
        }
    }

    /// Asked anew for each sign-in, so that a rotated key is known at once.
    async fn discover(&self) -> Result<CoreProviderMetadata, String> {
        let found = CoreProviderMetadata::discover_async(self.issuer.clone(), &http).await;
        found.map_err(|error| in_words(&error))
    }

    fn client(&self, metadata: CoreProviderMetadata, redirect: &str) -> Result<Client, String> {
        let redirect = RedirectUrl::new(redirect.into()).map_err(|error| in_words(&error))?;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_header =
            methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let client = CoreClient::from_provider_metadata(
            metadata,
            self.client_id.clone(),
            self.client_secret.clone(),
        );
        let auth_type = if takes_header {
            AuthType::BasicAuth
        } else {
            AuthType::RequestBody
        };
        Ok(client.set_redirect_uri(redirect).set_auth_type(auth_type))
    }
}

fn usual_scopes(metadata: &CoreProviderMetadata) -> Vec<String> {
    let is_offered = |scope: &&str| match metadata.scopes_supported() {
        Some(offered) => offered.iter().any(|one| one.as_str() == *scope),
        None => *scope != "groups",
    };
    USUAL_SCOPES
        .into_iter()
        .filter(is_offered)
        .map(String::from)
        .collect()
}

async fn user_info(
    client: &Client,
    token: &AccessToken,
    subject: SubjectIdentifier,
) -> Result<Json, String> {
    let request = client
        .user_info(token.clone(), Some(subject))
        .map_err(|error| in_words(&error))?;
    let claims: UserInfoClaims<AnyClaims, CoreGenderClaim> = request
        .request_async(&http)
        .await
        .map_err(|error| in_words(&error))?;
    let text = serde_json::to_string(&claims).map_err(|error| in_words(&error))?;
    parse(&text, MAX_DEPTH).map_err(|error| error.to_string())
}

fn payload_of(token: &str) -> Option<Json> {
    let payload = BASE64_URL_SAFE_NO_PAD
        .decode(token.split('.').nth(1)?)
        .ok()?;
    parse(std::str::from_utf8(&payload).ok()?, MAX_DEPTH).ok()
}

async fn http(request: HttpRequest) -> Result<HttpResponse, Failure> {
    fetch(request, Tls::default()).await
}

fn in_words(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}
