//! Making and sending requests.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, HOST, PROXY_AUTHORIZATION, USER_AGENT};
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderValue, Method, Request, Response, Uri};
use http_body_util::Full;
use hyper_util::client::proxy::matcher::Intercept;

use crate::body::{Body, Wire};
use crate::coding::Codings;
use crate::connect;
use crate::failure::{Failure, root_cause};
use crate::pool::Pool;
use crate::proxy::proxy_for;
use crate::tls::Tls;

/// A base URL, with its own headers and idle connections. Two are equal if their settings are.
pub struct Origin {
    base: Uri,
    /// Sent with every request.
    headers: HeaderMap,
    pool: Arc<Pool>,
    proxy: Option<Intercept>,
    tls: Tls,
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.base == other.base && self.headers == other.headers && self.tls == other.tls
    }
}

impl Origin {
    /// Fails with what is wrong with `url`.
    pub fn new(url: &str, headers: HeaderMap) -> Result<Arc<Self>, &'static str> {
        Origin::with_tls(url, headers, Tls::default())
    }

    /// As [`Origin::new`], with its own authority or client certificate.
    pub fn with_tls(
        url: &str,
        mut headers: HeaderMap,
        tls: Tls,
    ) -> Result<Arc<Self>, &'static str> {
        let base: Uri = url.parse().map_err(|_| "it is not a URL")?;
        let is_web = matches!(base.scheme_str(), Some("http" | "https"));
        let authority = match base.authority() {
            Some(authority) if is_web => authority,
            _ => return Err("it does not start with http:// or https://"),
        };
        if authority.as_str().contains('@') {
            return Err("it holds a user name, and credentials belong in a header");
        }
        if authority.host().is_empty()
            || (authority.as_str() != authority.host() && authority.port_u16().is_none())
        {
            return Err("its host or port is not valid");
        }
        headers.entry(HOST).or_insert(
            HeaderValue::from_str(authority.as_str()).map_err(|_| "its host is not valid")?,
        );
        headers
            .entry(USER_AGENT)
            .or_insert(HeaderValue::from_static(concat!(
                "interlock/",
                env!("CARGO_PKG_VERSION")
            )));
        Ok(Arc::new(Origin {
            proxy: proxy_for(&base)?,
            base,
            headers,
            pool: Arc::default(),
            tls,
        }))
    }

    /// The base URL, with its query.
    pub fn url(&self) -> String {
        self.base.to_string()
    }

    /// A request for `target` below the origin's URL, or for that URL itself if `target` is empty.
    pub fn request(
        &self,
        method: &str,
        target: &str,
        body: Bytes,
    ) -> Result<Request<Bytes>, String> {
        let prefix = if target.starts_with('/') {
            self.base.path().trim_end_matches('/')
        } else {
            self.base.path()
        };
        let uri = match self.base.query() {
            Some(query) => format!(
                "{prefix}{target}{}{query}",
                if target.contains('?') { '&' } else { '?' }
            ),
            None => format!("{prefix}{target}"),
        };
        let mut request = Request::builder()
            .method(method)
            .uri(uri)
            .body(body)
            .map_err(|error| format!("no request can be made of it: {error}"))?;
        *request.headers_mut() = self.headers.clone();
        if request.body().is_empty()
            && matches!(
                *request.method(),
                Method::POST | Method::PUT | Method::PATCH
            )
        {
            request.headers_mut().insert(CONTENT_LENGTH, 0.into());
        }
        Ok(request)
    }

    /// The path and query of a redirect's `location`, if that is on this very origin.
    pub fn own_target(&self, location: &str) -> Option<Uri> {
        let location: Uri = location.parse().ok()?;
        let is_own = match location.scheme() {
            None => location.path().starts_with('/') && !location.path().starts_with("//"),
            scheme => scheme == self.base.scheme() && location.authority() == self.base.authority(),
        };
        Some(location.path_and_query().filter(|_| is_own)?.clone().into())
    }

    /// Sends the request at most once. One that `has_effect` is kept off a connection that may be stale.
    ///
    /// `may_send` is asked once a connection is ready, and again if the request moves to another.
    /// On false nothing is written, and the failure is [`Failure::NotSent`].
    pub async fn send(
        &self,
        request: Request<Bytes>,
        has_effect: bool,
        may_send: &(dyn Fn() -> bool + Sync),
    ) -> Result<Response<Body>, Failure> {
        let response = self.exchange(request, has_effect, may_send).await?;
        let codings = Codings::of(response.headers());
        Ok(response.map(|wire| Body::new(wire, codings)))
    }

    /// For a relay: the body keeps its content coding.
    pub async fn send_undecoded(&self, request: Request<Bytes>) -> Result<Response<Body>, Failure> {
        let response = self.exchange(request, false, &|| true).await?;
        Ok(response.map(|wire| Body::new(wire, Codings::default())))
    }

    async fn exchange(
        &self,
        mut request: Request<Bytes>,
        has_effect: bool,
        may_send: &(dyn Fn() -> bool + Sync),
    ) -> Result<Response<Wire>, Failure> {
        if let Some(proxy) = &self.proxy
            && self.base.scheme_str() == Some("http")
        {
            self.address_to(proxy, &mut request);
        }
        let mut request = request.map(Full::new);
        loop {
            let idle = self.pool.take(has_effect).await;
            let is_new = idle.is_none();
            let mut connection = match idle {
                Some(connection) => connection,
                None => Box::pin(connect::open(&self.base, self.proxy.as_ref(), &self.tls))
                    .await
                    .map_err(Failure::NotSent)?,
            };
            if !may_send() {
                return Err(Failure::NotSent("the permit to send it had lapsed".into()));
            }
            match connection.sender.try_send_request(request).await {
                Ok(response) => {
                    return Ok(
                        response.map(|incoming| Wire::new(incoming, connection, self.pool.clone()))
                    );
                }
                // hyper gives a request back only if it wrote none of it.
                Err(mut error) => match error.take_message() {
                    Some(unsent) if !is_new => request = unsent,
                    Some(_) => return Err(Failure::NotSent(root_cause(&error.into_error()))),
                    None => return Err(Failure::NoAnswer(root_cause(&error.into_error()))),
                },
            }
        }
    }

    /// A proxy is given the whole URL.
    fn address_to(&self, proxy: &Intercept, request: &mut Request<Bytes>) {
        let mut whole = self.base.clone().into_parts();
        let target = request.uri().path_and_query().cloned();
        whole.path_and_query = target.or(Some(PathAndQuery::from_static("/")));
        if let Ok(whole) = Uri::from_parts(whole) {
            *request.uri_mut() = whole;
        }
        if let Some(credential) = proxy.basic_auth() {
            let headers = request.headers_mut();
            headers.insert(PROXY_AUTHORIZATION, credential.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_request_that_may_not_be_sent_writes_nothing_on_a_new_or_a_kept_connection() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let origin = Origin::new(&url, HeaderMap::new()).unwrap();
        let is_permitted = AtomicBool::new(false);
        let may_send = || is_permitted.load(Ordering::SeqCst);
        let send = |target| {
            let request = origin.request("POST", target, Bytes::new()).unwrap();
            origin.send(request, true, &may_send)
        };

        assert!(matches!(send("/refused").await, Err(Failure::NotSent(_))));
        let (mut new, _) = listener.accept().await.unwrap();
        assert_eq!(new.read(&mut [0; 64]).await.unwrap(), 0);

        is_permitted.store(true, Ordering::SeqCst);
        let serving = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n") {
                head.push(stream.read_u8().await.unwrap());
            }
            stream
                .write_all(b"HTTP/1.1 204 No Content\r\n\r\n")
                .await
                .unwrap();
            stream
        };
        let (mut kept, response) = tokio::join!(serving, send("/permitted"));
        response.unwrap().body_mut().collect(0).await.unwrap();

        is_permitted.store(false, Ordering::SeqCst);
        assert!(matches!(send("/refused").await, Err(Failure::NotSent(_))));
        drop(origin);
        assert_eq!(kept.read(&mut [0; 64]).await.unwrap(), 0);
    }

    #[test]
    fn a_target_goes_below_the_base_and_keeps_its_query() {
        let origin = Origin::new("https://shop.example/api/?v=2", HeaderMap::new()).unwrap();
        let uri = |target| {
            origin
                .request("GET", target, Bytes::new())
                .unwrap()
                .uri()
                .to_string()
        };
        assert_eq!(
            [uri("/orders"), uri("/orders?q=1"), uri("")],
            ["/api/orders?v=2", "/api/orders?q=1&v=2", "/api/?v=2"]
        );
    }

    #[test]
    fn an_unusable_url_is_refused() {
        for url in [
            "",
            "shop.example",
            "ftp://shop.example",
            "http://user:secret@shop.example",
            "http://shop.example:99999",
            "http://:80",
        ] {
            assert!(Origin::new(url, HeaderMap::new()).is_err(), "{url}");
        }
    }
}
