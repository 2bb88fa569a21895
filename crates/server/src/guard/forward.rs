//! A client's request on its way to the model.

use axum::extract::{Request, State};
use bytes::Bytes;
use http::header::ACCEPT_ENCODING;
use http::{HeaderValue, Method, StatusCode};
use interlock_dialects::Format;
use interlock_json::clip;
use interlock_web::Failure;
use percent_encoding::percent_decode_str;

use super::proxy::{Proxy, TIMEOUT, bad_gateway};
use super::{decode, headers, relay};
use crate::body;
use crate::doors::Doors;
use crate::rejection::{Handled, Rejection};

/// `/models/{name}/…`.
pub(crate) async fn named(State(doors): State<Doors>, request: Request) -> Handled {
    const PREFIX: &str = "/models/";
    let key = request
        .headers()
        .get("Interlock-Key")
        .and_then(|key| key.to_str().ok())
        .map(|key| key.trim_start_matches("Bearer ").trim());
    let is_known = doors
        .grant(
            &doors.current().parts.access,
            key,
            "a caller's key or token, in the header Interlock-Key",
        )
        .await?
        .is_some();
    let passed_on = request
        .headers()
        .iter()
        .filter(|(name, _)| !name.as_str().starts_with("interlock-"));
    let is_passed_on = |key| {
        let mut values = passed_on.filter_map(|(_, value)| value.to_str().ok());
        values.any(|value| value.split(' ').any(|word| word == key))
    };
    if is_known && key.is_some_and(is_passed_on) {
        return Err(Rejection::bad_request(
            "The gateway's credential is also in a header that would go to the model's API. Put your provider's key there.",
        ));
    }
    let name = request
        .uri()
        .path()
        .trim_start_matches(PREFIX)
        .split('/')
        .next()
        .unwrap_or_default();
    let current = doors.current();
    let generation = &current.generation;
    let origin = current.parts.models.get(name).ok_or_else(|| {
        Rejection::not_found(format!(
            "There is no model {:?}. Add it to the catalog's `models`.",
            clip(name, 128)
        ))
    })?;
    let proxy = Proxy {
        name: name.into(),
        origin,
        limits: generation.catalog.limits,
        capacity: doors.guard_capacity().clone(),
        metrics: doors.metrics().clone(),
    };
    drop(current);
    let own_bytes = PREFIX.len() + name.len();
    proxy.forward(request, own_bytes).await
}

impl Proxy {
    /// The first `own_bytes` of the path are the gateway's, and the rest is appended to the model's URL.
    pub async fn forward(self, request: Request, own_bytes: usize) -> Handled {
        let (head, body) = request.into_parts();
        let target = head
            .uri
            .path_and_query()
            .and_then(|target| target.as_str().get(own_bytes..))
            .unwrap_or_default();
        check_target(target)?;
        let busy = || {
            Rejection::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "The model guard is full. Try again shortly.",
            )
        };
        let mut permit = self
            .capacity
            .enter(self.limits.calls_in_flight)
            .ok_or_else(busy)?;
        let reserve = |length| {
            if permit.hold(length) {
                Ok(())
            } else {
                Err(busy())
            }
        };
        let body =
            Bytes::from(body::bytes(body, self.limits.reply_bytes, "reply_bytes", reserve).await?);

        let mut outgoing = self
            .origin
            .request(head.method.as_str(), target, body.clone())
            .map_err(Rejection::bad_request)?;
        let format = if head.method == Method::POST {
            Format::of_path(outgoing.uri().path())
        } else {
            None
        };
        outgoing
            .headers_mut()
            .extend(headers::of_request(&head.headers));
        if format.is_some() {
            // A compressor would hold text back.
            outgoing
                .headers_mut()
                .insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        let silent = |_| Err(Failure::NoAnswer("it was silent for 30 minutes".into()));
        let reply = tokio::time::timeout(TIMEOUT, self.origin.send(outgoing, false, &|| true))
            .await
            .unwrap_or_else(silent);
        let reply = reply
            .map_err(|failure| bad_gateway(&format!("gave no answer: {failure}. Check its URL")))?;
        match format {
            Some(_) if reply.status().is_redirection() => Err(Rejection::new(
                reply.status(),
                "The model's API redirects. A client that followed would go round the guard: give the guard the final URL.",
            )),
            Some(format) if reply.status().is_success() => {
                let read_request =
                    decode::request_reader(&head.headers, body, self.limits.reply_bytes).await;
                relay::guarded(self, format, read_request, reply, permit).await
            }
            _ => Ok(relay::untouched(reply, permit)),
        }
    }
}

/// Nothing may lead out of the configured URL, however a server reads it.
fn check_target(target: &str) -> Result<(), Rejection> {
    let path = target.split('?').next().unwrap_or_default();
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    let climbs = decoded
        .split(['/', '\\'])
        .any(|step| step.split(';').next() == Some(".."));
    if climbs || !(path.is_empty() || path.starts_with('/')) {
        return Err(Rejection::bad_request(
            "The path leads out of the model's URL.",
        ));
    }
    Ok(())
}
