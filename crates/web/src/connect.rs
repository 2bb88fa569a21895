//! Opening a connection, with TLS for `https`.

use std::sync::{Arc, LazyLock};

use bytes::Bytes;
use http::Uri;
use http_body_util::Full;
use hyper::client::conn::http1;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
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

pub(crate) async fn open(url: &Uri) -> Result<Connection, String> {
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.enforce_http(false);
    if url.scheme_str() == Some("http") {
        let stream = tcp.call(url.clone()).await;
        return handshake(stream.map_err(|error| root_cause(&error))?).await;
    }
    let mut secured = HttpsConnector::from((tcp, TLS.clone().map_err(|error| error.to_string())?));
    let stream = secured.call(url.clone()).await;
    handshake(stream.map_err(|error| root_cause(&*error))?).await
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
