//! How an MCP client learns where to get a token: RFC 9728.

use axum::extract::State;
use http::header::{AUTHORIZATION, HOST};
use http::request::Parts;
use http::{HeaderValue, StatusCode};
use interlock_json::ObjectWriter;

use super::Access;
use crate::Doors;
use crate::rejection::{Handled, Rejection, json};

pub(crate) const PATH: &str = "/.well-known/oauth-protected-resource";

pub(crate) async fn show(State(doors): State<Doors>, head: Parts) -> Handled {
    let access = doors.access();
    let jwt = access.jwt.as_ref().ok_or_else(|| {
        Rejection::not_found("This gateway takes no tokens of an identity provider.")
    })?;
    let asked = format!(
        "{}{}",
        access.base_url(&head),
        head.uri.path().trim_start_matches(PATH)
    );
    // A provider that honours the client's `resource` makes that the token's audience.
    let is_within_audience =
        format!("{asked}/").starts_with(&format!("{}/", jwt.audience.trim_end_matches('/')));
    let metadata = ObjectWriter::new()
        .field(
            "resource",
            if is_within_audience {
                &jwt.audience
            } else {
                &asked
            },
        )
        .field("authorization_servers", vec![&jwt.issuer])
        .field("bearer_methods_supported", vec!["header"])
        .field("resource_name", "Interlock");
    Ok(json(metadata.finish()))
}

impl Access {
    /// The gateway's address, as the request's sender knows it.
    pub(crate) fn base_url(&self, head: &Parts) -> String {
        let host = head
            .headers
            .get(HOST)
            .and_then(|host| host.to_str().ok())
            .unwrap_or("localhost");
        let public = self
            .public_urls
            .iter()
            .find(|url| url.authority().is_some_and(|known| known == host));
        format!(
            "{}://{host}",
            public.and_then(|url| url.scheme_str()).unwrap_or("http")
        )
    }

    pub(crate) fn challenge(&self, head: &Parts, rejection: Rejection) -> Rejection {
        let error = match rejection.status {
            StatusCode::FORBIDDEN => Some("insufficient_scope"),
            StatusCode::UNAUTHORIZED => head
                .headers
                .contains_key(AUTHORIZATION)
                .then_some("invalid_token"),
            _ => return rejection,
        };
        let path = Some(head.uri.path())
            .filter(|path| path.starts_with("/mcp"))
            .unwrap_or_default();
        let place = self
            .jwt
            .as_ref()
            .map(|_| format!("resource_metadata=\"{}{PATH}{path}\"", self.base_url(head)));
        let parts: Vec<_> = error
            .map(|error| format!("error=\"{error}\""))
            .into_iter()
            .chain(place)
            .collect();
        Rejection {
            challenge: HeaderValue::from_str(format!("Bearer {}", parts.join(", ")).trim()).ok(),
            ..rejection
        }
    }
}
