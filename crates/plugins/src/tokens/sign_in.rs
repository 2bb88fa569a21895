//! A person's sign-in to an MCP server: registration, and the code flow with PKCE.

use std::collections::HashMap;
use std::path::PathBuf;

use http::Request;
use http::header::CONTENT_TYPE;
use interlock_json::clip;
use interlock_web::{Tls, fetch};
use oauth2::url::{Url, form_urlencoded};
use oauth2::{
    AuthUrl, AuthorizationCode, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
};
use serde::Deserialize;
use serde_json::json;

use super::discovery::{AuthorizationServer, discover};
use super::login::{Login, Saved, save, take_turn};
use super::oauth::{OAuthClient, explain};

/// A sign-in that waits for its person.
pub struct SignIn {
    /// The page that they must open.
    pub page: String,
    login: Login,
    client: OAuthClient,
    resource: String,
    issuer: Url,
    redirect: RedirectUrl,
    state: CsrfToken,
    verifier: PkceCodeVerifier,
}

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

impl SignIn {
    /// The browser will come back to `redirect`. Each error reads on from "The server cannot be
    /// signed in to:".
    pub async fn begin(login: Login, redirect: String) -> Result<Self, String> {
        let found = discover(&login.url, &login.tls).await?;
        let mut scopes = if login.scopes.is_empty() {
            found.scopes
        } else {
            login.scopes.clone()
        };
        // Some servers give no refresh token without it.
        let offline = "offline_access".to_owned();
        if found
            .server
            .scopes_supported
            .iter()
            .flatten()
            .any(|scope| *scope == offline)
            && !scopes.contains(&offline)
        {
            scopes.push(offline);
        }
        let client = register(&found.server, &redirect, &scopes, &login.tls).await?;
        let redirect = RedirectUrl::new(redirect).map_err(|error| error.to_string())?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (page, state) = client
            .build()?
            .set_auth_uri(AuthUrl::from_url(found.server.authorization_endpoint))
            .set_redirect_uri(redirect.clone())
            .authorize_url(CsrfToken::new_random)
            .add_scopes(scopes.into_iter().map(Scope::new))
            .add_extra_param("resource", &found.resource)
            .set_pkce_challenge(challenge)
            .url();
        Ok(SignIn {
            page: page.into(),
            login,
            client,
            resource: found.resource,
            issuer: found.server.issuer,
            redirect,
            state,
            verifier,
        })
    }

    /// Whether a browser that has come back with this query is the one that was sent.
    pub fn is_answered_by(&self, query: &str) -> bool {
        parameters(query).get("state") == Some(self.state.secret())
    }

    /// Gets the token, and gives the file that it is kept in.
    pub async fn finish(self, query: &str) -> Result<PathBuf, String> {
        let mut said = parameters(query);
        if said
            .get("iss")
            .is_some_and(|issuer| Url::parse(issuer).ok().as_ref() != Some(&self.issuer))
        {
            return Err("another authorization server answered than was asked".into());
        }
        let Some(code) = said.remove("code") else {
            let error = said.remove("error").unwrap_or_else(|| "no code".into());
            return Err(format!(
                "its authorization server answered {}",
                clip(&error, 64)
            ));
        };
        let client = self.client.build()?.set_redirect_uri(self.redirect);
        let http = |request| fetch(request, self.login.tls.clone());
        let issued = client
            .exchange_code(AuthorizationCode::new(code))
            .set_pkce_verifier(self.verifier)
            .add_extra_param("resource", &self.resource)
            .request_async(&http)
            .await
            .map_err(explain)?;
        let file = self.login.file()?;
        let _turn = take_turn(&file).await?;
        let saved = Saved {
            client: self.client,
            resource: self.resource,
            access_token: String::new(),
            good_until: 0,
            refresh_token: None,
        };
        save(&file, saved, &issued)?;
        Ok(file)
    }
}

/// By RFC 7591.
async fn register(
    server: &AuthorizationServer,
    redirect: &str,
    scopes: &[String],
    tls: &Tls,
) -> Result<OAuthClient, String> {
    let endpoint = server.registration_endpoint.as_ref().ok_or(
        "its authorization server lets no client register. Use `client_credentials`, or a token in a header",
    )?;
    let offered = server.token_endpoint_auth_methods_supported.as_ref();
    let is_offered = |method: &&str| offered.is_none_or(|all| all.iter().any(|one| one == method));
    let method = ["none", "client_secret_post"]
        .into_iter()
        .find(is_offered)
        .unwrap_or("client_secret_basic");
    let mut asked = json!({
        "client_name": "Interlock",
        "application_type": "native",
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    });
    if !scopes.is_empty() {
        asked["scope"] = scopes.join(" ").into();
    }
    let request = Request::post(endpoint.as_str())
        .header(CONTENT_TYPE, "application/json")
        .body(asked.to_string().into_bytes())
        .map_err(|error| error.to_string())?;
    let reply = fetch(request, tls.clone()).await;
    let reply =
        reply.map_err(|why| format!("its authorization server could not be reached: {why}"))?;
    let refused = |_| {
        format!(
            "its authorization server refused the registration, with HTTP {}",
            reply.status().as_u16()
        )
    };
    let registered: Registered = serde_json::from_slice(reply.body()).map_err(refused)?;
    let method = registered
        .token_endpoint_auth_method
        .as_deref()
        .unwrap_or(method);
    Ok(OAuthClient {
        token_url: server.token_endpoint.to_string(),
        id: registered.client_id,
        secret: registered.client_secret,
        is_secret_in_body: method != "client_secret_basic",
    })
}

fn parameters(query: &str) -> HashMap<String, String> {
    form_urlencoded::parse(query.as_bytes())
        .into_owned()
        .collect()
}
