//! Finds an MCP server's authorization server, by RFC 9728 and RFC 8414.

use http::Request;
use http::header::{ACCEPT, CONTENT_TYPE, WWW_AUTHENTICATE};
use interlock_web::{Tls, fetch};
use oauth2::url::{Host, Url};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub(super) struct Discovered {
    /// What tokens are asked for.
    pub resource: String,
    pub scopes: Vec<String>,
    pub server: AuthorizationServer,
}

#[derive(Deserialize)]
pub(super) struct AuthorizationServer {
    pub issuer: Url,
    pub authorization_endpoint: Url,
    pub token_endpoint: Url,
    pub registration_endpoint: Option<Url>,
    #[serde(default)]
    pub code_challenge_methods_supported: Vec<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct ProtectedResource {
    resource: String,
    authorization_servers: Vec<Url>,
    scopes_supported: Option<Vec<String>>,
}

pub(super) async fn discover(url: &str, tls: &Tls) -> Result<Discovered, String> {
    let url = Url::parse(url).map_err(|_| "its URL cannot be used")?;
    let challenge = challenge_of(&url, tls).await?;
    let mut places = Vec::from_iter(parameter(&challenge, "resource_metadata").map(String::from));
    places.push(well_known(&url, "oauth-protected-resource", url.path()));
    places.push(well_known(&url, "oauth-protected-resource", ""));
    let protected = match first_document::<ProtectedResource>(&places, tls).await {
        Some(protected) => protected,
        // A server from before that metadata is its own authorization server.
        None => ProtectedResource {
            resource: url.to_string(),
            authorization_servers: url.join("/").into_iter().collect(),
            scopes_supported: None,
        },
    };
    if !Url::parse(&protected.resource).is_ok_and(|resource| covers(&resource, &url)) {
        return Err("its metadata describes another server, which its token would be for".into());
    }
    let issuer = protected.authorization_servers.first();
    let issuer = issuer.ok_or("its metadata names no authorization server")?;
    let asked_for = parameter(&challenge, "scope");
    let asked_for = asked_for.map(|all| all.split_whitespace().map(String::from).collect());
    Ok(Discovered {
        server: authorization_server(issuer, tls).await?,
        scopes: asked_for.or(protected.scopes_supported).unwrap_or_default(),
        resource: protected.resource,
    })
}

async fn authorization_server(issuer: &Url, tls: &Tls) -> Result<AuthorizationServer, String> {
    let trimmed = issuer.as_str().trim_end_matches('/');
    let places = [
        well_known(issuer, "oauth-authorization-server", issuer.path()),
        well_known(issuer, "openid-configuration", issuer.path()),
        format!("{trimmed}/.well-known/openid-configuration"),
    ];
    let found = first_document::<AuthorizationServer>(&places, tls).await;
    let server =
        found.ok_or("it publishes no OAuth metadata. If it takes a key, send that in a header")?;
    if server.issuer.as_str().trim_end_matches('/') != trimmed {
        return Err("its authorization server's metadata names another issuer".into());
    }
    if !server
        .code_challenge_methods_supported
        .iter()
        .any(|method| method == "S256")
    {
        return Err("its authorization server does not offer PKCE".into());
    }
    let endpoints = [&server.authorization_endpoint, &server.token_endpoint];
    if !endpoints
        .into_iter()
        .chain(&server.registration_endpoint)
        .all(is_private)
    {
        return Err("its authorization server is neither on HTTPS nor on this machine".into());
    }
    Ok(server)
}

/// What the server says to a request with no token.
async fn challenge_of(url: &Url, tls: &Tls) -> Result<String, String> {
    let ping = Request::post(url.as_str())
        .header(CONTENT_TYPE, "application/json")
        .header(ACCEPT, "application/json, text/event-stream")
        .body(br#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#.to_vec())
        .map_err(|error| error.to_string())?;
    let reply = fetch(ping, tls.clone()).await;
    let reply = reply.map_err(|why| format!("it could not be reached: {why}"))?;
    let lines = reply.headers().get_all(WWW_AUTHENTICATE).iter();
    Ok(Vec::from_iter(lines.filter_map(|line| line.to_str().ok())).join(", "))
}

fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let start = format!("{name}=");
    let mut places = challenge.match_indices(&start).map(|(at, _)| at);
    let at = places.find(|at| challenge[..*at].ends_with([' ', ',']))?;
    let value = &challenge[at + start.len()..];
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => value.split([',', ' ']).next(),
    }
}

async fn first_document<T: DeserializeOwned>(places: &[String], tls: &Tls) -> Option<T> {
    for place in places {
        if let Ok(request) = Request::get(place)
            .header(ACCEPT, "application/json")
            .body(Vec::new())
            && let Ok(reply) = fetch(request, tls.clone()).await
            && reply.status().is_success()
            && let Ok(document) = serde_json::from_slice(reply.body())
        {
            return Some(document);
        }
    }
    None
}

fn well_known(url: &Url, name: &str, path: &str) -> String {
    let origin = url.origin().ascii_serialization();
    format!("{origin}/.well-known/{name}{}", path.trim_end_matches('/'))
}

fn covers(resource: &Url, url: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    resource.origin() == url.origin() && folder(url).starts_with(&folder(resource))
}

/// Whether nobody on the way can read what is sent there.
fn is_private(url: &Url) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
}
