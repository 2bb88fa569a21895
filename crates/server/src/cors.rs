//! Letting the web pages of named origins use the agents' routes. The operators' routes are never shared.

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS,
    ACCESS_CONTROL_REQUEST_METHOD, ORIGIN, VARY,
};
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use interlock_contract::{Catalog, Fault, Template};

const SHARED_PATHS: [&str; 4] = ["/mcp", "/v1/agents/", "/models/", "/.well-known/"];

/// The origin of a web page, as a browser writes it.
#[derive(Clone, Debug)]
pub struct PageOrigin(String);

impl PageOrigin {
    /// Fails with what an origin must be.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        const RULE: &str = "Write a scheme, a host and any port, such as https://app.example, with no path and no *.";
        let url: Uri = text.trim().to_ascii_lowercase().parse().map_err(|_| RULE)?;
        let (scheme, authority) = url.scheme_str().zip(url.authority()).ok_or(RULE)?;
        if url.path() != "/" || url.query().is_some() || text.contains(['*', '@']) {
            return Err(RULE);
        }
        Ok(PageOrigin(match (scheme, authority.port_u16()) {
            ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{}", authority.host()),
            _ => format!("{scheme}://{authority}"),
        }))
    }

    pub(crate) fn all_of(
        catalog: &Catalog,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Vec<Self>, Fault> {
        let read = |setting: &Template| {
            PageOrigin::parse(&setting.resolve(environment)?)
                .map_err(|cure| Fault::new(&setting.at, "This is not an origin.", cure))
        };
        catalog.cors_origins.iter().map(read).collect()
    }
}

/// The request's `Origin`, if that is among `named` and may use the route.
pub(crate) fn named_page(named: &[PageOrigin], request: &Request) -> Option<HeaderValue> {
    if named.is_empty() {
        return None;
    }
    let origin = request.headers().get(ORIGIN)?;
    let path = request.uri().path();
    let is_shared = SHARED_PATHS.iter().any(|start| path.starts_with(start));
    let is_named = named.iter().any(|PageOrigin(known)| origin == known);
    (is_shared && is_named).then(|| origin.clone())
}

pub(crate) fn is_preflight(request: &Request) -> bool {
    request.method() == Method::OPTIONS
        && request
            .headers()
            .contains_key(ACCESS_CONTROL_REQUEST_METHOD)
}

pub(crate) fn preflight(page: HeaderValue, asked: &HeaderMap) -> Response {
    let mut response = shared_with(page, StatusCode::NO_CONTENT.into_response());
    let headers = response.headers_mut();
    let methods = HeaderValue::from_static("GET, POST, DELETE");
    headers.insert(ACCESS_CONTROL_ALLOW_METHODS, methods);
    headers.insert(ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600"));
    // A tool's schema names headers of its own, so no fixed list would do.
    if let Some(wanted) = asked.get(ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    // Chromium asks for this before a public page may reach a private address.
    headers.insert(
        "access-control-allow-private-network",
        HeaderValue::from_static("true"),
    );
    response
}

/// No cookies are allowed: a page shows a key or a token.
pub(crate) fn shared_with(page: HeaderValue, mut response: Response) -> Response {
    let headers = response.headers_mut();
    let exposed = HeaderValue::from_static("Mcp-Session-Id, WWW-Authenticate, Retry-After, *");
    headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, page);
    headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    headers.append(VARY, HeaderValue::from_static("Origin"));
    response
}
