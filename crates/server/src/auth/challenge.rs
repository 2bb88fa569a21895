//! The `WWW-Authenticate` header of a refusal, which leads an MCP client to the metadata of RFC 9728.

use http::header::{AUTHORIZATION, HOST};
use http::request::Parts;
use http::{HeaderValue, StatusCode};

use super::access::Access;
use crate::rejection::Rejection;

pub(crate) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

impl Access {
    /// The gateway's address, as the request's sender knows it.
    pub(crate) fn base_url(&self, head: &Parts) -> String {
        let host = head
            .headers
            .get(HOST)
            .and_then(|host| host.to_str().ok())
            .unwrap_or("localhost");
        let public = self
            .known_urls()
            .find(|url| url.authority().is_some_and(|known| known == host));
        format!(
            "{}://{host}",
            public
                .as_ref()
                .and_then(|url| url.scheme_str())
                .unwrap_or("http")
        )
    }

    /// As [`Access::base_url`], for a browser. A proxy may have put its own `Host` on the request.
    pub(crate) fn public_url(&self, head: &Parts) -> String {
        let asked = self.base_url(head);
        let known = self
            .public_urls
            .iter()
            .map(|url| url.to_string().trim_end_matches('/').to_owned());
        let known = Vec::from_iter(known);
        match known.first() {
            Some(first) if !known.contains(&asked) => first.clone(),
            _ => asked,
        }
    }

    /// The scope that a token needs for `agent`, if agents are scopes.
    pub(crate) fn scope_of<'a>(&self, agent: Option<&'a str>) -> Option<&'a str> {
        let has_scopes = self.jwt.as_ref().is_some_and(|jwt| jwt.has_scopes());
        let is_name_part = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        agent.filter(|name| has_scopes && name.chars().all(is_name_part))
    }

    /// `agent` is the one that the request is for.
    pub(crate) fn challenge(
        &self,
        head: &Parts,
        agent: Option<&str>,
        rejection: Rejection,
    ) -> Rejection {
        let error = match rejection.status {
            StatusCode::FORBIDDEN => Some("insufficient_scope"),
            StatusCode::UNAUTHORIZED => head
                .headers
                .contains_key(AUTHORIZATION)
                .then_some("invalid_token"),
            _ => return rejection,
        };
        let mut parts = Vec::new();
        if let Some(error) = error {
            parts.push(format!("error=\"{error}\""));
        }
        if self.jwt.is_some() {
            let base = self.base_url(head);
            let path = head.uri.path();
            let resource = if path.starts_with("/mcp") { path } else { "" };
            parts.push(format!(
                "resource_metadata=\"{base}{METADATA_PATH}{resource}\""
            ));
        }
        parts.extend(
            self.scope_of(agent)
                .map(|scope| format!("scope=\"{scope}\"")),
        );
        Rejection {
            challenge: HeaderValue::from_str(format!("Bearer {}", parts.join(", ")).trim()).ok(),
            ..rejection
        }
    }
}
