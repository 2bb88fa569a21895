//! One small exchange with any URL, as with an identity provider.

use std::sync::Arc;
use std::time::Duration;

use http::{Request, Response};
use tokio::time::timeout;

use crate::failure::Failure;
use crate::origin::Origin;
use crate::tls::Tls;

const TIMEOUT: Duration = Duration::from_secs(10);
const LARGEST_REPLY: usize = 1 << 20;

/// The request has a whole URL. It follows no redirect.
pub async fn fetch(request: Request<Vec<u8>>, tls: Tls) -> Result<Response<Vec<u8>>, Failure> {
    let (head, body) = request.into_parts();
    let origin = Origin::with_tls(&head.uri.to_string(), head.headers, tls)
        .map_err(|why| Failure::NotSent(why.into()))?;
    let request = origin
        .request(head.method.as_str(), "", body.into())
        .map_err(Failure::NotSent)?;
    let exchange = async {
        let (head, mut body) = origin.send(request, true, &|| true).await?.into_parts();
        let whole = body.collect(LARGEST_REPLY).await?;
        let whole = whole.ok_or(Failure::NoAnswer("its reply is over 1 MB".into()))?;
        Ok(Response::from_parts(head, whole))
    };
    let too_late = |_| Failure::NoAnswer("it did not answer within 10 seconds".into());
    timeout(TIMEOUT, exchange).await.map_err(too_late)?
}

impl Origin {
    /// Posts to its own URL, and reads a reply of at most `largest` bytes. The caller bounds the wait.
    pub async fn post(
        self: &Arc<Self>,
        body: String,
        largest: usize,
    ) -> Result<Response<Vec<u8>>, Failure> {
        let request = self
            .request("POST", "", body.into())
            .map_err(Failure::NotSent)?;
        let (head, mut body) = self.send(request, true, &|| true).await?.into_parts();
        let too_large = || Failure::NoAnswer(format!("its reply is over {largest} bytes"));
        Ok(Response::from_parts(
            head,
            body.collect(largest).await?.ok_or_else(too_large)?,
        ))
    }
}

/// The URL of an endpoint, from its own or from its API's base URL.
pub fn with_last_step(url: &str, step: &str) -> String {
    let (path, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let path = path.trim_end_matches('/');
    let base = path.strip_suffix(&format!("/{step}")).unwrap_or(path);
    format!("{base}/{step}{query}")
}
