//! Which headers pass through the guard: all but those of one hop, and the gateway's own.

use http::header::CONNECTION;
use http::{HeaderMap, HeaderValue};

const ONE_HOP: [&str; 10] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "expect",
];

pub(super) fn of_request(headers: &HeaderMap) -> HeaderMap {
    without(headers, |name| {
        matches!(name, "host" | "content-length") || name.starts_with("interlock-")
    })
}

pub(super) fn of_reply(headers: &HeaderMap) -> HeaderMap {
    unbuffered(without(headers, |_| false))
}

/// The body may be rewritten, and is no longer compressed.
pub(super) fn of_guarded_reply(headers: &HeaderMap) -> HeaderMap {
    unbuffered(without(headers, |name| {
        matches!(
            name,
            "content-length" | "content-encoding" | "content-digest" | "etag"
        )
    }))
}

/// The body is the guard's own, and nothing may lead the client round it.
pub(super) fn of_refused_reply(headers: &HeaderMap) -> HeaderMap {
    without(headers, |name| {
        name.starts_with("content-") || matches!(name, "etag" | "location" | "refresh")
    })
}

/// nginx would otherwise gather a stream before it passes it on.
fn unbuffered(mut headers: HeaderMap) -> HeaderMap {
    headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    headers
}

fn without(headers: &HeaderMap, is_dropped: fn(&str) -> bool) -> HeaderMap {
    let named = headers
        .get_all(CONNECTION)
        .iter()
        .filter_map(|value| value.to_str().ok());
    let named: Vec<_> = named
        .flat_map(|list| list.split(','))
        .map(|name| name.trim().to_ascii_lowercase())
        .collect();
    let passes = |name: &str| {
        !ONE_HOP.contains(&name) && !is_dropped(name) && named.iter().all(|hop| hop != name)
    };
    headers
        .iter()
        .filter(|(name, _)| passes(name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}
