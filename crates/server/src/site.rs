//! Keeps web pages out. A page can reach the gateway, but not with one of its own names as `Host` and `Origin`.

use std::net::IpAddr;

use http::header::{HOST, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, HeaderValue, StatusCode, Uri};

use crate::auth::Access;
use crate::rejection::Rejection;

/// `is_page_named` says that `cors` lets the request's origin use its route.
pub(crate) fn check(
    access: &Access,
    headers: &HeaderMap,
    is_page_named: bool,
) -> Result<(), Rejection> {
    let foreign = |header: &str| {
        let detail = if header == "Origin" {
            "The Origin is not this gateway's. A catalog's cors.origins lets a page use the agents' routes, and never the operators'."
                .into()
        } else if access.is_on {
            format!("The {header} is not this gateway's. Add its URL to auth.public_urls.")
        } else {
            format!("The {header} is not this machine. Use localhost or 127.0.0.1.")
        };
        Rejection::new(StatusCode::FORBIDDEN, detail)
    };
    let is_public = |host: &str| {
        access.public_urls.iter().any(|url| {
            url.host()
                .is_some_and(|known| known.eq_ignore_ascii_case(host))
        })
    };
    // An address cannot be rebound, as a name can.
    let is_own =
        |host: &str| is_local(host) || is_public(host) || (access.is_on && address(host).is_some());
    let is_own_host = |host: &HeaderValue| {
        Authority::try_from(host.as_bytes()).is_ok_and(|host| is_own(host.host()))
    };
    if !headers.get_all(HOST).iter().all(is_own_host) {
        return Err(foreign("Host"));
    }
    let is_own_page = |origin: Uri| {
        let is_same = origin
            .authority()
            .zip(headers.get(HOST))
            .is_some_and(|(origin, host)| origin.as_str() == host);
        is_same
            || origin
                .host()
                .is_some_and(|host| is_local(host) || is_public(host))
    };
    let is_own_origin =
        |origin: &HeaderValue| Uri::try_from(origin.as_bytes()).is_ok_and(is_own_page);
    if !is_page_named && !headers.get_all(ORIGIN).iter().all(is_own_origin) {
        return Err(foreign("Origin"));
    }
    Ok(())
}

fn is_local(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || address(host).is_some_and(|address| address.is_loopback())
}

fn address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}
