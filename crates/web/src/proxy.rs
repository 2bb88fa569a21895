//! The proxies that the environment names: `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY`.

use std::sync::atomic::{AtomicBool, Ordering};

use http::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

static IS_OFF: AtomicBool = AtomicBool::new(false);

/// For a process that talks only to servers of its own. It must come before any [`crate::Origin`] is made.
pub fn use_no_proxy() {
    IS_OFF.store(true, Ordering::Relaxed);
}

/// Fails rather than go round a proxy that cannot be read.
pub(crate) fn proxy_for(url: &Uri) -> Result<Option<Intercept>, &'static str> {
    let is_secure = url.scheme_str() == Some("https");
    let own = variable(if is_secure {
        "https_proxy"
    } else {
        "http_proxy"
    });
    let proxy = own.or_else(|| variable("all_proxy"));
    let Some(proxy) = proxy.filter(|_| !IS_OFF.load(Ordering::Relaxed)) else {
        return Ok(None);
    };
    let port = url.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
    let exceptions = exceptions_for(port);
    let through = |proxy: &str| {
        Matcher::builder()
            .all(proxy)
            .no(&exceptions)
            .build()
            .intercept(url)
    };
    if through("http://any").is_none() {
        return Ok(None);
    }
    let unreadable = "the proxy that the environment names for it is not a URL";
    through(&proxy).map(Some).ok_or(unreadable)
}

/// In either letter case. An empty one is not set.
fn variable(name: &str) -> Option<String> {
    let values = [name.to_owned(), name.to_uppercase()].map(std::env::var);
    let mut values = values.iter().flatten().map(|value| value.trim());
    values.find(|value| !value.is_empty()).map(String::from)
}

/// The matcher knows no ports, and its `*` covers no IP address.
fn exceptions_for(port: u16) -> String {
    let (list, own_port) = (variable("no_proxy").unwrap_or_default(), format!(":{port}"));
    let entries = list.split(',').map(|entry| match entry.trim() {
        "*" => "*,0.0.0.0/0,::/0",
        entry => entry
            .strip_suffix(&own_port)
            .unwrap_or(entry)
            .trim_matches(['[', ']']),
    });
    entries.collect::<Vec<_>>().join(",")
}
