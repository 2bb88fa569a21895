//! One client, on a pair of byte streams.

use std::sync::Arc;
use std::time::Duration;

use interlock_json::Raw;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Semaphore, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::exchange::Exchange;
use super::hub::Hub;
use super::listen;
use super::tools::Tools;
use crate::lines::{Line, Lines, write_line};
use crate::message::{Message, RpcError};
use crate::profile::Profile;
use crate::response::Response;
use crate::session::Session;
use crate::sync::lock;

/// Beyond this many unanswered requests, the client's next line waits.
const MAX_UNANSWERED: usize = 4096;
/// Clients speak as soon as they have started their server.
const FIRST_MESSAGE_TIMEOUT: Duration = Duration::from_millis(300);

/// The client of a gateway on stdio, before it is served.
pub struct StdioClient {
    /// It lasts until the input ends or the hub closes.
    pub session: Arc<Session>,
    /// As its first message states it, if that came in time.
    pub profile: Option<Profile>,
    lines: Lines<Box<dyn AsyncRead + Unpin + Send>>,
}

impl StdioClient {
    /// Looks at the client's first message, so that a server can be started for that very client.
    pub async fn meet(input: impl AsyncRead + Unpin + Send + 'static) -> Self {
        let mut lines = Lines::new(Box::new(input) as Box<dyn AsyncRead + Unpin + Send>, 0);
        let first = timeout(FIRST_MESSAGE_TIMEOUT, lines.peek())
            .await
            .unwrap_or_default();
        let profile = match Message::parse(&first) {
            Ok(Message::Request(request)) => Profile::stated_in(&request),
            _ => None,
        };
        let session = Session::new("stdio".into(), &CancellationToken::new());
        lock(&session.profile).clone_from(&profile);
        StdioClient {
            session,
            profile,
            lines,
        }
    }

    /// Serves until the input ends or the hub closes, and then until all that was read is answered.
    /// `input_ended` is called when nothing more will be read.
    pub async fn serve(
        self,
        hub: Arc<Hub>,
        tools: Arc<dyn Tools>,
        mut output: impl AsyncWrite + Unpin,
        input_ended: impl FnOnce(),
    ) {
        let ((sender, mut queued), session) = (Exchange::channel(), self.session.clone());
        *lock(&session.sender) = Some(sender.downgrade());
        let following = async {
            session.ready.cancelled().await;
            listen::follow_lists(tools.clone(), session.clone()).await;
        };
        let reading = async {
            tokio::join!(session.ended.run_until_cancelled(following), async {
                hub.closing
                    .run_until_cancelled(self.read(&hub, &tools, sender))
                    .await;
                session.ended.cancel();
                hub.closing.cancel();
                input_ended();
            })
        };
        let writing = async {
            while let Some(response) = queued.recv().await {
                if write_line(&mut output, response.text).await.is_err() {
                    response
                        .receipts
                        .iter()
                        .for_each(|receipt| tools.undelivered(receipt));
                }
            }
        };
        tokio::join!(reading, writing);
    }

    async fn read(
        mut self,
        hub: &Arc<Hub>,
        tools: &Arc<dyn Tools>,
        sender: mpsc::Sender<Response>,
    ) {
        let permits = Arc::new(Semaphore::new(MAX_UNANSWERED));
        loop {
            self.lines.max_bytes = tools.max_message_bytes();
            let text = match self.lines.next().await {
                None => return,
                Some(Line::Text(text)) => text,
                Some(Line::Unusable { outline, too_long }) => {
                    let error = match too_long {
                        true => RpcError::invalid_params(format!(
                            "arguments_too_large: Not executed. The message is over {} bytes.",
                            self.lines.max_bytes
                        )),
                        false => RpcError::new(
                            RpcError::PARSE_ERROR,
                            "Not executed. The message is not UTF-8.",
                        ),
                    };
                    let id = Raw::new(&outline)
                        .ok()
                        .and_then(|outline| outline.get("id"));
                    sender.send(Response::error(id, error, 400)).await.ok();
                    continue;
                }
            };
            let exchange =
                Exchange::begin(hub.clone(), tools.clone(), Some(self.session.clone()), text).await;
            let (permit, sender) = (permits.clone().acquire_owned().await, sender.clone());
            tokio::spawn(async move {
                if let Some(response) = exchange.answer(sender.downgrade(), None).await {
                    sender.send(response).await.ok();
                }
                drop(permit);
            });
        }
    }
}
