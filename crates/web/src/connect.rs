//! Opening a connection, with TLS for `https`, and through any proxy.

use bytes::Bytes;
use http::Uri;
use http_body_util::Full;
use hyper::client::conn::http1;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::Intercept;
use tokio::runtime::{self, Handle};
use tower_service::Service;

use crate::failure::root_cause;
use crate::tls::Tls;

pub(crate) struct Connection {
    pub sender: http1::SendRequest<Full<Bytes>>,
    /// The runtime that drives it.
    pub home: runtime::Id,
}

/// A proxy is asked for a tunnel to an `https` URL, and is itself sent the requests for an `http` one.
pub(crate) async fn open(
    url: &Uri,
    proxy: Option<&Intercept>,
    tls: &Tls,
) -> Result<Connection, String> {
    let Some(proxy) = proxy else {
        return open_directly(url, tls).await;
    };
    let opened = match (proxy.uri().scheme_str(), url.scheme_str()) {
        (Some("http" | "https"), Some("http")) => open_directly(proxy.uri(), &Tls::default()).await,
        (Some("http" | "https"), _) => open_tunnel(url, proxy, tls).await,
        _ => Err("only HTTP proxies can be used, and no SOCKS".into()),
    };
    let address = proxy
        .uri()
        .authority()
        .map_or("", |address| address.as_str());
    opened.map_err(|why| format!("{why}, at the proxy {address} that the environment names"))
}

async fn open_directly(url: &Uri, tls: &Tls) -> Result<Connection, String> {
    if url.scheme_str() == Some("http") {
        let stream = tcp().call(url.clone()).await;
        return handshake(stream.map_err(|error| root_cause(&error))?).await;
    }
    let stream = with_tls(tcp(), tls)?.call(url.clone()).await;
    handshake(stream.map_err(|error| root_cause(&*error))?).await
}

async fn open_tunnel(url: &Uri, proxy: &Intercept, tls: &Tls) -> Result<Connection, String> {
    let mut tunnel = Tunnel::new(proxy.uri().clone(), with_tls(tcp(), &Tls::default())?);
    if let Some(credential) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credential.clone());
    }
    let stream = with_tls(tunnel, tls)?.call(url.clone()).await;
    handshake(stream.map_err(|error| root_cause(&*error))?).await
}

fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.enforce_http(false);
    tcp
}

/// It adds TLS for an `https` URL alone.
fn with_tls<T>(connector: T, tls: &Tls) -> Result<HttpsConnector<T>, String> {
    Ok(HttpsConnector::from((connector, tls.config()?)))
}

async fn handshake(
    stream: impl hyper::rt::Read + hyper::rt::Write + Unpin + Send + 'static,
) -> Result<Connection, String> {
    let (sender, driver) = http1::handshake(stream)
        .await
        .map_err(|error| root_cause(&error))?;
    tokio::spawn(driver);
    Ok(Connection {
        sender,
        home: Handle::current().id(),
    })
}
