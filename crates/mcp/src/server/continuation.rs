//! Requests of modern clients that wait for an answer. The work stays as it is, under a secret that the
//! client is given as `requestState`; the server's own state never leaves the gateway.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use interlock_json::ObjectWriter;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::tools::{Outcome, Tools};
use crate::message::{Request, RpcError};
use crate::peer::{ANSWER_TIMEOUT, Peer};
use crate::response::ClientSender;
use crate::sync::lock;

const MAX_PARKED: usize = 1024;
/// A result up to this size is kept for a continuation that is sent twice.
const KEPT_BYTES: usize = 64 << 10;

/// The conversations that wait for their clients, by secret.
#[derive(Clone, Default)]
pub(super) struct Parked(Arc<Mutex<HashMap<String, Conversation>>>);

#[derive(Clone)]
pub(super) struct Conversation {
    secret: String,
    /// Who asked for what. A continuation must repeat it.
    subject: Arc<str>,
    pub peer: Arc<Peer>,
    work: Shared<BoxFuture<'static, Outcome>>,
    until: Instant,
}

impl Conversation {
    pub fn begin(
        secret: String,
        tools: &dyn Tools,
        request: &Request,
        peer: Arc<Peer>,
        work: BoxFuture<'static, Outcome>,
    ) -> Self {
        Conversation {
            secret,
            subject: subject(tools, request).into(),
            peer,
            work: work.shared(),
            until: Instant::now(),
        }
    }

    /// The conversation that `request` goes on with, given its answers.
    pub fn resume(
        table: &Parked,
        tools: &dyn Tools,
        request: &Request,
        sender: &ClientSender,
    ) -> Result<Option<Self>, RpcError> {
        let answers = request.params.given("inputResponses");
        if answers.is_some_and(|answers| answers.members().is_none()) {
            return Err(RpcError::invalid_params(
                "inputResponses must be an object.",
            ));
        }
        let state = request
            .params
            .given("requestState")
            .map(|state| state.string().unwrap_or_default());
        // The ledger would make the repeat of a write wait for the first, which waits for its client.
        let may_repeat = || {
            request.method == "tools/call"
                && request
                    .params
                    .string("name")
                    .is_some_and(|name| tools.is_write(&name))
        };
        if state.is_none() && (lock(&table.0).is_empty() || !may_repeat()) {
            return Ok(None);
        }
        let (subject, parked) = (subject(tools, request), lock(&table.0));
        let (found, round) = match &state {
            None => (
                parked
                    .values()
                    .find(|open| *open.subject == subject && open.peer.questions.is_open()),
                None,
            ),
            Some(state) => {
                let parts = state
                    .split_once('.')
                    .and_then(|(secret, round)| Some((secret, round.parse().ok()?)));
                let found = parts
                    .and_then(|(secret, _)| parked.get(secret))
                    .filter(|open| *open.subject == subject);
                (
                    Some(found.ok_or_else(unknown_state)?),
                    parts.map(|(_, round)| round),
                )
            }
        };
        let Some(found) = found else { return Ok(None) };
        found.peer.continue_with(request, sender.clone());
        if let Some(answers) = answers {
            found
                .peer
                .questions
                .answer(round, interlock_json::WriteJson::to_raw(&answers));
        }
        Ok(Some(found.clone()))
    }

    /// Works on until the result, or until the server has a question.
    pub async fn run(mut self, table: &Parked, closing: &CancellationToken) -> Outcome {
        let (round, requests) = tokio::select! {
            biased;
            outcome = self.work.clone() => {
                if outcome.as_ref().is_ok_and(|(result, _)| result.as_str().len() > KEPT_BYTES) {
                    lock(&table.0).remove(&self.secret);
                }
                return outcome;
            }
            question = self.peer.questions.next() => question,
        };
        let state = format!("{}.{round}", self.secret);
        self.until = Instant::now() + ANSWER_TIMEOUT;
        self.park(table, closing);
        let question = ObjectWriter::new()
            .field("resultType", "input_required")
            .field("inputRequests", requests);
        Ok((question.field("requestState", state).finish(), None))
    }

    fn park(self, table: &Parked, closing: &CancellationToken) {
        let (secret, mut parked) = (self.secret.clone(), lock(&table.0));
        if parked.insert(secret.clone(), self).is_some() {
            return;
        }
        if parked.len() > MAX_PARKED {
            let first_to_go = parked
                .values()
                .min_by_key(|open| (open.work.peek().is_none(), open.until));
            let gone = first_to_go
                .map(|open| open.secret.clone())
                .and_then(|secret| parked.remove(&secret));
            gone.into_iter()
                .for_each(|gone| gone.peer.cancelled.cancel());
        }
        let table = table.clone();
        let closing = closing.clone();
        tokio::spawn(async move {
            let until = || {
                lock(&table.0)
                    .get(&secret)
                    .map(|open| open.until)
                    .filter(|until| *until > Instant::now())
            };
            while let Some(until) = until()
                && closing
                    .run_until_cancelled(sleep_until(until))
                    .await
                    .is_some()
            {}
            let gone = lock(&table.0).remove(&secret);
            gone.filter(|gone| gone.peer.questions.is_open())
                .into_iter()
                .for_each(|gone| gone.peer.cancelled.cancel());
        });
    }
}

fn subject(tools: &dyn Tools, request: &Request) -> String {
    let value = |name| {
        request
            .params
            .given(name)
            .and_then(|value| value.parse().ok())
            .map(|value| value.canonical())
    };
    let [name, uri, arguments] =
        ["name", "uri", "arguments"].map(|name| value(name).unwrap_or_else(|| "{}".into()));
    format!(
        "{}\n{}\n{name}\n{uri}\n{arguments}",
        tools.caller(),
        request.method
    )
}

fn unknown_state() -> RpcError {
    RpcError::invalid_params(
        "This gateway gave no such requestState for this request, or it has expired. The first request may have taken effect.",
    )
}
