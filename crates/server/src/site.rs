//! Keeps web pages out. A page can reach loopback, but not with a local `Host` and `Origin`.

use std::net::IpAddr;

use axum::extract::Request;
use http::header::{HOST, ORIGIN};
use http::uri::Authority;
use http::{StatusCode, Uri};

use crate::rejection::Rejection;

pub(crate) async fn only_local(request: Request) -> Result<Request, Rejection> {
    let headers = request.headers();
    let foreign = |header: &str| {
        Rejection::new(
            StatusCode::FORBIDDEN,
            format!("The {header} is not this machine. Use localhost or 127.0.0.1."),
        )
    };
    if !headers
        .get_all(HOST)
        .iter()
        .all(|host| Authority::try_from(host.as_bytes()).is_ok_and(|host| is_local(host.host())))
    {
        return Err(foreign("Host"));
    }
    if !headers.get_all(ORIGIN).iter().all(|origin| {
        Uri::try_from(origin.as_bytes()).is_ok_and(|origin| origin.host().is_some_and(is_local))
    }) {
        return Err(foreign("Origin"));
    }
    Ok(request)
}

fn is_local(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}
