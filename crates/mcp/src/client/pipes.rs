//! The stdio transport: one server on a pair of byte streams, with many requests at once.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;

use async_trait::async_trait;
use interlock_json::{Raw, RawJson, clip, printable};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;

use super::inbox::Inbox;
use super::reply::Reply;
use super::transport::{MaySend, Outgoing, Transport};
use crate::lines::{Line, Lines, write_line};
use crate::log_budget::LogBudget;
use crate::message::{Message, cancellation};
use crate::version::Version;

/// The [`Transport`] for a server on stdio.
pub struct Pipes {
    outbox: mpsc::Sender<Queued>,
    waiting: Arc<Waiting>,
    inbox: Arc<Inbox>,
    writer: AbortHandle,
}

/// What the writing task is given.
enum Queued {
    Request {
        id: u64,
        message: RawJson,
    },
    /// A notification or a response.
    Other(RawJson),
}

/// The requests that await a response. `None` once the server is gone.
struct Waiting(Mutex<Option<HashMap<u64, Waiter>>>);

struct Waiter {
    reply: oneshot::Sender<Reply>,
    may_send: Option<MaySend>,
    may_have_left: bool,
}

impl Pipes {
    /// `label` names the server in logs.
    pub fn new(
        label: String,
        from_server: impl AsyncRead + Unpin + Send + 'static,
        to_server: impl AsyncWrite + Unpin + Send + 'static,
        max_message_bytes: usize,
        inbox: Arc<Inbox>,
    ) -> Self {
        let (outbox, queued) = mpsc::channel(1024);
        let waiting = Arc::new(Waiting(Mutex::new(Some(HashMap::new()))));
        let closed = inbox.closed.clone();
        let writing = write(to_server, queued, waiting.clone());
        let writer = tokio::spawn(async move {
            let _closes = closed.drop_guard();
            writing.await.ok();
        });
        tokio::spawn(read(
            label,
            Lines::new(from_server, max_message_bytes),
            waiting.clone(),
            outbox.downgrade(),
            inbox.clone(),
        ));
        Pipes {
            outbox,
            waiting,
            inbox,
            writer: writer.abort_handle(),
        }
    }

    /// Closes the server's input, which asks it to end.
    pub fn close(&self) {
        self.writer.abort();
    }
}

impl Waiting {
    fn lock(&self) -> MutexGuard<'_, Option<HashMap<u64, Waiter>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// False if the server is gone.
    fn add(&self, id: u64, waiter: Waiter) -> bool {
        let mut all = self.lock();
        let Some(all) = all.as_mut() else {
            return false;
        };
        all.insert(id, waiter);
        true
    }

    fn take(&self, id: u64) -> Option<Waiter> {
        self.lock().as_mut()?.remove(&id)
    }

    /// Whether the request may be written now. If not, its sender is told.
    fn clear_to_send(&self, id: u64) -> bool {
        // The lock is held while asking, so that a request is never cleared after it was given up.
        let mut all = self.lock();
        let Some(Entry::Occupied(mut entry)) = all.as_mut().map(|all| all.entry(id)) else {
            return false;
        };
        let waiter = entry.get_mut();
        if waiter.may_send.as_ref().is_none_or(|may_send| may_send()) {
            waiter.may_have_left = true;
            return true;
        }
        let refusal = Reply::NotSent("the permit to send it had lapsed".into());
        entry.remove().reply.send(refusal).ok();
        false
    }

    fn answer(&self, id: Option<Raw<'_>>, reply: Reply) {
        let id = id.and_then(|id| id.text().parse().ok());
        if let Some(waiter) = id.and_then(|id| self.take(id)) {
            waiter.reply.send(reply).ok();
        }
    }

    fn close(&self) {
        let all = self.lock().take().unwrap_or_default();
        for waiter in all.into_values() {
            let reply = if waiter.may_have_left {
                unanswered()
            } else {
                unsent()
            };
            waiter.reply.send(reply).ok();
        }
    }
}

fn unsent() -> Reply {
    Reply::NotSent("the server has ended".into())
}

fn unanswered() -> Reply {
    Reply::NoAnswer("the server ended before it answered".into())
}

async fn write(
    mut pipe: impl AsyncWrite + Unpin,
    mut queued: mpsc::Receiver<Queued>,
    waiting: Arc<Waiting>,
) -> io::Result<()> {
    while let Some(next) = queued.recv().await {
        match next {
            Queued::Request { id, message } => {
                write_line_if(&mut pipe, message, || waiting.clear_to_send(id)).await?
            }
            Queued::Other(message) => write_line(&mut pipe, message).await?,
        }
    }
    Ok(())
}

/// A full pipe is a wait too, so `is_cleared` is asked before each try, until the pipe takes a first byte.
async fn write_line_if(
    pipe: &mut (impl AsyncWrite + Unpin),
    message: RawJson,
    is_cleared: impl Fn() -> bool,
) -> io::Result<()> {
    let line = (message.into_string() + "\n").into_bytes();
    let starting = poll_fn(|context| {
        if !is_cleared() {
            return Poll::Ready(None);
        }
        Pin::new(&mut *pipe).poll_write(context, &line).map(Some)
    });
    let Some(written) = starting.await else {
        return Ok(());
    };
    pipe.write_all(&line[written?..]).await?;
    pipe.flush().await
}

async fn read(
    label: String,
    mut lines: Lines<impl AsyncRead + Unpin>,
    waiting: Arc<Waiting>,
    outbox: mpsc::WeakSender<Queued>,
    inbox: Arc<Inbox>,
) {
    let log = LogBudget::new(&label);
    while let Some(line) = lines.next().await {
        let (text, problem) = match line {
            Line::Text(text) => (text, None),
            Line::Unusable {
                outline,
                too_long: true,
            } => (outline, Some("the reply is over the size limit")),
            Line::Unusable {
                outline,
                too_long: false,
            } => (outline, Some("the reply is not UTF-8")),
        };
        match Message::parse(&text) {
            Ok(Message::Response { id, outcome }) => waiting.answer(
                id,
                problem.map_or_else(
                    || Reply::of(outcome),
                    |problem| Reply::NoAnswer(problem.into()),
                ),
            ),
            // Never awaited here: a server that is not reading must not stop us from reading.
            Ok(message) => {
                if let Some(answering) = inbox.take(message, None) {
                    let outbox = outbox.clone();
                    tokio::spawn(async move {
                        outbox
                            .upgrade()?
                            .try_send(Queued::Other(answering.await?))
                            .ok()
                    });
                }
            }
            Err(_) if !log.allows_line() => {}
            Err(_) if inbox.is_output_suppressed() => {
                tracing::warn!("{label} wrote a line that is not MCP, which was skipped")
            }
            Err(_) => tracing::warn!(
                "{label} wrote a line that is not MCP, which was skipped: {}",
                printable(&clip(&text, 200))
            ),
        }
    }
    inbox.closed.cancel();
    waiting.close();
}

#[async_trait]
impl Transport for Pipes {
    async fn request(&self, request: Outgoing<'_>) -> Reply {
        let Ok(permit) = self.outbox.reserve().await else {
            return unsent();
        };
        let id = request.id;
        let can_be_cancelled = request.can_be_cancelled();
        let (reply, replied) = oneshot::channel();
        let waiter = Waiter {
            reply,
            may_send: request.options.may_send.cloned(),
            may_have_left: false,
        };
        if !self.waiting.add(id, waiter) {
            return unsent();
        }
        let message = Message::call(Some(id), request.method, request.params);
        permit.send(Queued::Request { id, message });
        let _cancel_if_dropped = scopeguard::guard((), |()| {
            let may_have_left = self
                .waiting
                .take(id)
                .is_some_and(|waiter| waiter.may_have_left);
            if may_have_left && can_be_cancelled {
                self.outbox.try_send(Queued::Other(cancellation(id))).ok();
            }
        });
        replied.await.unwrap_or_else(|_| unanswered())
    }

    async fn send(&self, message: RawJson, _: Version) {
        self.outbox.try_send(Queued::Other(message)).ok();
    }

    fn inbox(&self) -> &Arc<Inbox> {
        &self.inbox
    }

    fn may_stay_silent(&self) -> bool {
        true
    }
}
