//! A model's reply on its way to the client.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, StatusCode};
use interlock_dialects::{Ending, Format, Guard, RequestInfo, Unusable};
use tokio::time::{Instant, timeout, timeout_at};

use super::decode::{Chunks, decoded};
use super::headers;
use super::proxy::{Proxy, TIMEOUT, bad_gateway};
use crate::capacity::Permit;
use crate::rejection::Handled;

/// Below the five seconds after which the least patient clients give up on a silent connection.
const KEEP_ALIVE: Duration = Duration::from_secs(2);

struct Relay {
    proxy: Proxy,
    chunks: Chunks,
    guard: Guard,
    permit: Permit,
    request_bytes: usize,
    /// Once the model's reply is over: whether the client's can end well.
    end: Option<Result<(), Unusable>>,
}

pub(super) fn untouched(
    reply: http::Response<interlock_web::Body>,
    mut permit: Permit,
) -> Response {
    let (head, body) = reply.into_parts();
    let chunks = chunks(body).inspect(move |_| {
        permit.hold(0);
    });
    response(
        head.status,
        headers::of_reply(&head.headers),
        Body::from_stream(chunks),
    )
}

pub(super) async fn guarded(
    proxy: Proxy,
    format: Format,
    read_request: impl FnOnce() -> RequestInfo + Send + 'static,
    reply: http::Response<interlock_web::Body>,
    permit: Permit,
) -> Handled {
    let (head, body) = reply.into_parts();
    let chunks = decoded(&head.headers, chunks(body)).ok_or_else(|| {
        bad_gateway("answered in an encoding other than gzip, deflate, br and zstd")
    })?;
    proxy
        .metrics
        .guarded_replies
        .get_or_create(&[("model", proxy.name.to_string())])
        .inc();
    let guard = Guard::new(format, proxy.limits.reply_bytes, read_request);
    let mut relay = Relay {
        proxy,
        chunks,
        guard,
        request_bytes: permit.bytes(),
        permit,
        end: None,
    };
    // Until the first bytes go, a reply that is no use can still be told as an error.
    let first = relay
        .next()
        .await
        .transpose()
        .map_err(|why| bad_gateway(explain(why)))?
        .unwrap_or_default();
    let body = match relay.end {
        Some(Ok(())) => Body::from(first),
        _ => {
            let rest = stream::unfold(relay, async |mut relay| Some((relay.next().await?, relay)));
            let all = stream::iter([Ok(first)]).chain(rest);
            Body::from_stream(all.map(|chunk| chunk.map_err(|why| io::Error::other(explain(why)))))
        }
    };
    Ok(response(
        head.status,
        headers::of_guarded_reply(&head.headers),
        body,
    ))
}

impl Relay {
    /// The next bytes for the client, within the keep-alive interval. An error breaks its reply off.
    async fn next(&mut self) -> Option<Result<Bytes, Unusable>> {
        let deadline = Instant::now() + KEEP_ALIVE;
        loop {
            let output = self.guard.take_output();
            if !output.is_empty() {
                return Some(Ok(output.into()));
            }
            if let Some(end) = &mut self.end {
                // The server drops what it has not yet flushed when a body fails.
                tokio::task::yield_now().await;
                return std::mem::replace(end, Ok(())).err().map(Err);
            }
            let ending = match timeout_at(deadline, self.chunks.next()).await {
                Ok(Some(Ok(chunk))) => {
                    self.guard.push(&chunk);
                    let fits = self
                        .permit
                        .hold(self.request_bytes + self.guard.held_bytes());
                    (!fits || self.guard.is_full()).then_some(Ending::TooLarge)
                }
                Ok(Some(Err(_))) => Some(Ending::Broken),
                Ok(None) => Some(Ending::Complete),
                Err(_) => None,
            };
            match ending {
                Some(ending) => self.end = Some(self.guard.finish(ending)),
                None if Instant::now() >= deadline => self.guard.keep_alive(),
                None => {}
            }
            self.count_withheld();
        }
    }

    fn count_withheld(&mut self) {
        for withheld in self.guard.take_withheld() {
            let model = &self.proxy.name;
            let reason = withheld.problem.name();
            let calls = withheld.tools.len().max(1);
            let labels = [("model", model.to_string()), ("reason", reason.into())];
            self.proxy
                .metrics
                .withheld_calls
                .get_or_create(&labels)
                .inc_by(calls as u64);
            tracing::warn!(
                model = &**model,
                calls,
                reason,
                "the guard withheld a turn's tool calls"
            );
        }
    }
}

fn chunks(body: interlock_web::Body) -> Chunks {
    let next = async |mut body: interlock_web::Body| {
        let chunk = timeout(TIMEOUT, body.chunk())
            .await?
            .map_err(io::Error::other)?;
        Ok(chunk.map(|chunk| (chunk, body)))
    };
    stream::try_unfold(body, next).boxed()
}

fn explain(why: Unusable) -> &'static str {
    match why {
        Unusable::Broken => "broke off its reply. Send the request again",
        Unusable::TooLarge => {
            "gave a reply that is too large to hold. Ask for less, or raise limits.reply_bytes"
        }
        Unusable::Unreadable => {
            "gave a reply that has a tool call and is not valid JSON. Send the request again"
        }
    }
}

fn response(status: StatusCode, headers: HeaderMap, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}
