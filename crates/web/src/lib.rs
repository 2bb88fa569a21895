//! An HTTP/1.1 client for one origin. It follows no redirect, never sends a request twice, and knows
//! whether a request that failed was sent.

mod body;
mod connect;
mod pool;
mod room;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, DATE, HOST, RETRY_AFTER, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, Request, Response, Uri};
use http_body_util::Full;

pub use body::Body;
use pool::Pool;
pub use room::ReplyRoom;

pub struct Origin {
    base: Uri,
    /// Sent with every request.
    headers: HeaderMap,
    pool: Arc<Pool>,
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    NotSent(String),
    #[error("{0}")]
    NoAnswer(String),
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.base == other.base && self.headers == other.headers
    }
}

impl Origin {
    /// Fails with what is wrong with `url`.
    pub fn new(url: &str, mut headers: HeaderMap) -> Result<Arc<Self>, &'static str> {
        let base: Uri = url.parse().map_err(|_| "it is not a URL")?;
        let authority = base
            .authority()
            .filter(|_| matches!(base.scheme_str(), Some("http" | "https")));
        let authority = authority.ok_or("it does not start with http:// or https://")?;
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
            base,
            headers,
            pool: Arc::default(),
        }))
    }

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

    /// `sending` is called before the first byte can leave.
    pub async fn send(
        &self,
        request: Request<Bytes>,
        has_effect: bool,
        sending: &(dyn Fn() + Sync),
    ) -> Result<Response<Body>, Failure> {
        let mut request = request.map(Full::new);
        loop {
            let idle = self.pool.take(has_effect).await;
            let is_new = idle.is_none();
            let mut connection = match idle {
                Some(connection) => connection,
                None => Box::pin(connect::open(&self.base))
                    .await
                    .map_err(Failure::NotSent)?,
            };
            sending();
            match connection.sender.try_send_request(request).await {
                Ok(response) => {
                    return Ok(
                        response.map(|incoming| Body::new(incoming, connection, self.pool.clone()))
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
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}

/// `Retry-After` as seconds, or as a date, which is measured from the server's own `Date`.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let date = |name| {
        jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(headers.get(name)?.as_bytes())
            .ok()
    };
    match headers.get(RETRY_AFTER)?.to_str().ok()?.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(
            date(RETRY_AFTER)?
                .duration_since(date(DATE).unwrap_or_else(jiff::Timestamp::now))
                .try_into()
                .unwrap_or_default(),
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let of = |value| {
            let date = (
                DATE,
                HeaderValue::from_static("Fri, 25 Dec 2026 10:00:00 GMT"),
            );
            retry_after(&HeaderMap::from_iter([
                date,
                (RETRY_AFTER, HeaderValue::from_static(value)),
            ]))
        };
        assert_eq!(of("2"), Some(Duration::from_secs(2)));
        assert_eq!(
            of("Fri, 25 Dec 2026 10:00:30 GMT"),
            Some(Duration::from_secs(30))
        );
        assert_eq!(of("Fri, 25 Dec 2026 09:00:00 GMT"), Some(Duration::ZERO));
        assert_eq!([of("soon"), of("-1"), of("1e400")], [None; 3]);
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
