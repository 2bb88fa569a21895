//! Each user's own token, from a service of the team's.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Request};
use interlock_engine::Caller;
use interlock_json::ObjectWriter;
use interlock_web::{Tls, fetch};
use serde::Deserialize;

use super::token::Token;

#[derive(PartialEq)]
pub(crate) struct Service {
    pub plugin: String,
    pub url: String,
    pub headers: HeaderMap,
    pub tls: Tls,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct User {
    pub tenant: String,
    pub subject: String,
}

#[derive(Deserialize)]
struct Issued {
    token: String,
    expires_in: Option<f64>,
}

impl Service {
    /// Without a user, it asks as a caller with no credential would.
    pub(super) async fn issue(&self, user: Option<&User>) -> Result<Token, String> {
        let asked = ObjectWriter::new()
            .field("plugin", &self.plugin)
            .field(
                "tenant",
                user.map_or(Caller::DEFAULT_TENANT, |user| &user.tenant),
            )
            .field("subject", user.map_or("", |user| &user.subject));
        let mut request = Request::post(&self.url)
            .body(asked.finish().into_string().into_bytes())
            .map_err(|_| "the token service's URL cannot be used")?;
        *request.headers_mut() = self.headers.clone();
        request
            .headers_mut()
            .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let reply = fetch(request, self.tls.clone()).await;
        let reply =
            reply.map_err(|why| format!("the token service could not be reached: {why}"))?;
        if !reply.status().is_success() {
            return Err(format!(
                "the token service answered HTTP {}",
                reply.status().as_u16()
            ));
        }
        let issued: Issued = serde_json::from_slice(reply.body())
            .map_err(|_| "the token service's reply is not { token, expires_in }")?;
        let life = issued
            .expires_in
            .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or_default());
        Token::lasting(&issued.token, life)
    }
}
