//! The stdio transport: one server on a pair of byte streams, with many requests at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use interlock_json::{Raw, RawJson, clip, printable};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;

use super::{Inbox, Outgoing, Reply, Transport, cancellation};
use crate::lines::{Line, Lines, write_line};
use crate::{Message, Version};

pub struct Pipes {
    outbox: mpsc::Sender<RawJson>,
    waiting: Arc<Waiting>,
    inbox: Arc<Inbox>,
    writer: AbortHandle,
}

/// The requests that await a response. `None` once the server is gone.
struct Waiting(Mutex<Option<HashMap<u64, oneshot::Sender<Reply>>>>);

impl Pipes {
    /// `label` names the server in logs.
    pub fn new(
        label: String,
        from_server: impl AsyncRead + Unpin + Send + 'static,
        mut to_server: impl AsyncWrite + Unpin + Send + 'static,
        max_message_bytes: usize,
        inbox: Arc<Inbox>,
    ) -> Self {
        let (outbox, mut queued) = mpsc::channel(1024);
        let waiting = Arc::new(Waiting(Mutex::new(Some(HashMap::new()))));
        let closed = inbox.closed.clone();
        let writer = tokio::spawn(async move {
            let _closes = closed.drop_guard();
            while let Some(message) = queued.recv().await
                && write_line(&mut to_server, message).await.is_ok()
            {}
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
    fn lock(&self) -> MutexGuard<'_, Option<HashMap<u64, oneshot::Sender<Reply>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, id: u64) -> Option<oneshot::Sender<Reply>> {
        self.lock().as_mut()?.remove(&id)
    }

    fn answer(&self, id: Option<Raw<'_>>, reply: Reply) {
        if let Some(waiter) = id
            .and_then(|id| id.text().parse().ok())
            .and_then(|id| self.take(id))
        {
            drop(waiter.send(reply));
        }
    }
}

async fn read(
    label: String,
    mut lines: Lines<impl AsyncRead + Unpin>,
    waiting: Arc<Waiting>,
    outbox: mpsc::WeakSender<RawJson>,
    inbox: Arc<Inbox>,
) {
    while let Some(line) = lines.next().await {
        let (text, flaw) = match line {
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
                flaw.map_or_else(|| Reply::of(outcome), |flaw| Reply::NoAnswer(flaw.into())),
            ),
            // Never awaited here: a server that is not reading must not stop us from reading.
            Ok(message) => {
                if let Some(answering) = inbox.take(message, None) {
                    let outbox = outbox.clone();
                    tokio::spawn(async move { outbox.upgrade()?.try_send(answering.await?).ok() });
                }
            }
            Err(_) if inbox.is_discreet() => {
                tracing::warn!("{label} wrote a line that is not MCP, which was skipped")
            }
            Err(_) => tracing::warn!(
                "{label} wrote a line that is not MCP, which was skipped: {}",
                printable(&clip(&text, 200))
            ),
        }
    }
    inbox.closed.cancel();
    waiting.lock().take();
}

#[async_trait]
impl Transport for Pipes {
    async fn request(&self, request: Outgoing<'_>) -> Reply {
        let gone = || Reply::NotSent("the server has ended".into());
        let Ok(room) = self.outbox.reserve().await else {
            return gone();
        };
        let (id, (waiter, reply)) = (request.id, oneshot::channel());
        let can_be_cancelled = request.can_be_cancelled();
        if self
            .waiting
            .lock()
            .as_mut()
            .map(|waiting| waiting.insert(id, waiter))
            .is_none()
        {
            return gone();
        }
        (request.care.sending)();
        room.send(Message::call(Some(id), request.method, request.params));
        let _cancel_if_dropped = scopeguard::guard((), |()| {
            if self.waiting.take(id).is_some() && can_be_cancelled {
                self.outbox.try_send(cancellation(id)).ok();
            }
        });
        reply
            .await
            .unwrap_or_else(|_| Reply::NoAnswer("the server ended before it answered".into()))
    }

    async fn send(&self, message: RawJson, _: Version) {
        self.outbox.try_send(message).ok();
    }

    fn inbox(&self) -> &Arc<Inbox> {
        &self.inbox
    }

    fn may_stay_silent(&self) -> bool {
        true
    }
}
