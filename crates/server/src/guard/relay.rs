//! A reply on its way through the guard.

use std::io;
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use interlock_dialects::{Ending, Guard, Unusable};
use interlock_json::RawJson;
use tokio::time::{Instant, timeout_at};

use super::proxy::{Chunks, Proxy, bad_gateway};
use super::second_try::SecondTry;
use crate::capacity::Permit;
use crate::rejection::Rejection;

/// Below the five seconds after which the least patient clients give up on a silent connection.
const KEEP_ALIVE: Duration = Duration::from_secs(2);

/// What the client gets.
pub(super) enum Relayed {
    Body(Body),
    /// In its provider's shape.
    CutError(RawJson),
}

pub(super) struct Relay {
    proxy: Proxy,
    chunks: Chunks,
    guard: Guard,
    permit: Permit,
    second_try: Option<SecondTry>,
    request_bytes: usize,
    /// Why the model's reply broke off, if it did.
    breakage: Option<io::Error>,
    /// Once the model's reply is over: whether the client's can end well.
    end: Option<Result<(), Unusable>>,
}

impl Relay {
    pub fn new(
        proxy: Proxy,
        chunks: Chunks,
        guard: Guard,
        permit: Permit,
        second_try: Option<SecondTry>,
    ) -> Self {
        let labels = [("model", proxy.name.to_string())];
        proxy.metrics.guarded_replies.get_or_create(&labels).inc();
        Relay {
            proxy,
            chunks,
            guard,
            request_bytes: permit.bytes(),
            permit,
            second_try,
            breakage: None,
            end: None,
        }
    }

    /// Until the first bytes go, a reply that is no use can still be told as an error.
    pub async fn start(mut self) -> Result<Relayed, Rejection> {
        let first = match (self.next().await.transpose(), &self.breakage) {
            (Ok(first), _) => first.unwrap_or_default(),
            (Err(Unusable::Broken), Some(cause)) => {
                return Err(bad_gateway(&format!(
                    "gave no whole answer: {cause}. Send the request again"
                )));
            }
            (Err(why), _) => return Err(bad_gateway(explain(why))),
        };
        if let Some(error) = self.guard.take_error() {
            return Ok(Relayed::CutError(error));
        }
        if self.end == Some(Ok(())) {
            return Ok(Relayed::Body(Body::from(first)));
        }
        let rest = stream::unfold(self, async |mut relay| Some((relay.next().await?, relay)));
        let all = stream::iter([Ok(first)]).chain(rest);
        let explained = all.map(|chunk| chunk.map_err(|why| io::Error::other(explain(why))));
        Ok(Relayed::Body(Body::from_stream(explained)))
    }

    /// The next bytes for the client, within the keep-alive interval. An error breaks its reply off.
    async fn next(&mut self) -> Option<Result<Bytes, Unusable>> {
        let mut deadline = Instant::now() + KEEP_ALIVE;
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
                Ok(Some(Err(cause))) => {
                    self.breakage = Some(cause);
                    Some(Ending::Broken)
                }
                Ok(None) => Some(Ending::Complete),
                Err(_) => None,
            };
            match ending {
                Some(ending) => self.end = Some(self.guard.finish(ending)),
                None if Instant::now() >= deadline => {
                    self.guard.keep_alive();
                    deadline = Instant::now() + KEEP_ALIVE;
                }
                None => {}
            }
            self.count_withheld();
            self.ask_again_if_cut();
        }
    }

    fn ask_again_if_cut(&mut self) {
        if let Some(second_try) = &self.second_try
            && let Some(notice) = self.guard.begin_next_try()
        {
            let labels = [("model", self.proxy.name.to_string())];
            self.proxy
                .metrics
                .guard_retries
                .get_or_create(&labels)
                .inc();
            self.chunks = second_try.reply(self.guard.api(), &notice);
            self.end = None;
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

pub(super) fn explain(why: Unusable) -> &'static str {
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
