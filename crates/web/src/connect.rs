//! Opening a connection, with TLS for `https`, and through any proxy.

use std::sync::{Arc, LazyLock};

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

pub(crate) struct Connection {
    pub sender: http1::SendRequest<Full<Bytes>>,
    /// The runtime that drives it.
    pub home: runtime::Id,
}

/// The system's roots, or those in `SSL_CERT_FILE`. Read only once a URL needs them.
static TLS: LazyLock<Result<Arc<rustls::ClientConfig>, rustls::Error>> = LazyLock::new(|| {
    let mut roots = rustls::RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let builder = rustls::ClientConfig::builder_with_provider(Arc::new(
        rustls::crypto::aws_lc_rs::default_provider(),
    ));
    Ok(Arc::new(
        builder
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth(),
    ))
});

/// A proxy is asked for a tunnel to an `https` URL, and is itself sent the requests for an `http` one.
pub(crate) async fn open(url: &Uri, proxy: Option<&Intercept>) -> Result<Connection, String> {
    let Some(proxy) = proxy else {
        return open_directly(url).await;
    };
    let opened = match (proxy.uri().scheme_str(), url.scheme_str()) {
        (Some("http" | "https"), Some("http")) => open_directly(proxy.uri()).await,
        (Some("http" | "https"), _) => open_tunnel(url, proxy).await,
        _ => Err("only HTTP proxies can be used, and no SOCKS".into()),
    };
    let address = proxy
        .uri()
        .authority()
        .map_or("", |address| address.as_str());
    opened.map_err(|why| format!("{why}, at the proxy {address} that the environment names"))
}

async fn open_directly(url: &Uri) -> Result<Connection, String> {
    if url.scheme_str() == Some("http") {
        let stream = tcp().call(url.clone()).await;
        return handshake(stream.map_err(|error| root_cause(&error))?).await;
    }
    let stream = with_tls(tcp())?.call(url.clone()).await;
    handshake(stream.map_err(|error| root_cause(&*error))?).await
}

async fn open_tunnel(url: &Uri, proxy: &Intercept) -> Result<Connection, String> {
    let mut tunnel = Tunnel::new(proxy.uri().clone(), with_tls(tcp())?);
    if let Some(credential) = proxy.basic_auth() {
        tunnel = tunnel.with_auth(credential.clone());
    }
    let stream = with_tls(tunnel)?.call(url.clone()).await;
    handshake(stream.map_err(|error| root_cause(&*error))?).await
}

fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.enforce_http(false);
    tcp
}

/// It adds TLS for an `https` URL alone.
fn with_tls<T>(connector: T) -> Result<HttpsConnector<T>, String> {
    let settings = TLS.clone().map_err(|error| error.to_string())?;
    Ok(HttpsConnector::from((connector, settings)))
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
