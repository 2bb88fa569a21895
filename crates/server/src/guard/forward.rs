//! A client's request on its way to the model.

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, UPGRADE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use interlock_dialects::{Api, Endpoint, offers_tools, request_with_plain_notices};
use interlock_json::ObjectWriter;
use interlock_web::decode_whole;
use percent_encoding::percent_decode_str;

use super::proxy::{Proxy, answer_of};
use super::reply::Exchange;
use super::second_try::SecondTry;
use super::{headers, reply};
use crate::body;
use crate::capacity::Permit;
use crate::rejection::{Handled, Rejection, json};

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
        refuse_websocket(&head.headers)?;
        let (body, permit) = self.read_body(body).await?;

        let mut outgoing = self
            .origin
            .request(head.method.as_str(), target, body.clone())
            .map_err(Rejection::bad_request)?;
        outgoing
            .headers_mut()
            .extend(headers::of_request(&head.headers));
        let endpoint = Endpoint::of(head.method.as_str(), outgoing.uri().path());
        let mut request = self.decoded(&head, body).await;
        let is_judged = match endpoint {
            Endpoint::Of(_) | Endpoint::ManyShapes => true,
            Endpoint::BinaryStream if offers_tools(&request) => return Ok(no_binary_stream()),
            Endpoint::Unknown => offers_tools(&request),
            Endpoint::BinaryStream | Endpoint::NoCalls => false,
        };
        let takes_responses_input = endpoint == Endpoint::Of(Api::OpenAiResponses)
            || outgoing.uri().path().contains("/responses/");
        if takes_responses_input && let Some(plain) = request_with_plain_notices(&request) {
            outgoing.headers_mut().remove(CONTENT_ENCODING);
            request = plain.into_string().into();
            *outgoing.body_mut() = request.clone();
        }

        if !is_judged {
            let reply = answer_of(self.origin.send_undecoded(outgoing)).await?;
            return Ok(reply::untouched(reply, permit));
        }
        // A compressor would hold text back.
        let identity = HeaderValue::from_static("identity");
        outgoing.headers_mut().insert(ACCEPT_ENCODING, identity);
        let reply = answer_of(self.origin.send(outgoing, false, &|| true)).await?;
        let exchange = Exchange {
            second_try: SecondTry::of(&self, &head, target, &request),
            proxy: self,
            endpoint,
            request,
            permit,
        };
        Ok(exchange.answer(reply).await)
    }

    async fn read_body(&self, body: axum::body::Body) -> Result<(Bytes, Permit), Rejection> {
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
        let body = body::bytes(body, self.limits.reply_bytes, "reply_bytes", reserve).await?;
        Ok((body.into(), permit))
    }

    /// Empty if it cannot be decoded.
    async fn decoded(&self, head: &Parts, body: Bytes) -> Bytes {
        let decoded = decode_whole(&head.headers, body, self.limits.reply_bytes).await;
        decoded.unwrap_or_default()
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

fn refuse_websocket(headers: &HeaderMap) -> Result<(), Rejection> {
    let mut upgrades = headers
        .get_all(UPGRADE)
        .iter()
        .flat_map(HeaderValue::to_str);
    if upgrades.any(|wanted| wanted.to_ascii_lowercase().contains("websocket")) {
        return Err(Rejection::new(
            StatusCode::UPGRADE_REQUIRED,
            "Interlock's guard does not judge WebSockets. Have your client use HTTP.",
        ));
    }
    Ok(())
}

/// In Bedrock's own shape, so that its SDKs show the words and do not try again.
fn no_binary_stream() -> Response {
    let message = "Interlock's guard cannot judge tool calls in Bedrock's binary event stream. \
        Turn streaming off for requests that have tools, so that they go to /converse or /invoke.";
    let kind = [("x-amzn-errortype", "ValidationException")];
    let body = json(ObjectWriter::new().field("message", message).finish());
    (StatusCode::BAD_REQUEST, kind, body).into_response()
}
