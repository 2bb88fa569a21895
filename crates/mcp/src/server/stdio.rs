//! One client, on a pair of byte streams.

use std::sync::Arc;

use interlock_json::Raw;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Semaphore, mpsc};

use super::{Exchange, InFlight, Response, Tools};
use crate::RpcError;
use crate::lines::{Line, Lines, write_line};

/// Beyond this many unanswered requests, the client's next line waits.
const UNANSWERED: usize = 4096;

/// Serves until `input` ends or `stop` resolves, and then until all that was read is answered.
/// `input_ended` is called when nothing more will be read.
pub async fn serve_stdio(
    tools: Arc<dyn Tools>,
    (input, mut output): (impl AsyncRead + Unpin, impl AsyncWrite + Unpin),
    max_message_bytes: usize,
    stop: impl Future<Output = ()>,
    input_ended: impl FnOnce(),
) {
    let (responses, mut queued) = mpsc::channel::<Response>(64);
    let reading = async {
        tokio::select! {
            () = read(&tools, input, max_message_bytes, responses) => {}
            () = stop => {}
        }
        input_ended();
    };
    let writing = async {
        while let Some(response) = queued.recv().await {
            if write_line(&mut output, response.text).await.is_err() {
                response.receipts.iter().for_each(|receipt| tools.undelivered(receipt));
            }
        }
    };
    tokio::join!(reading, writing);
}

async fn read(
    tools: &Arc<dyn Tools>,
    input: impl AsyncRead + Unpin,
    max_bytes: usize,
    responses: mpsc::Sender<Response>,
) {
    let mut lines = Lines::new(input, max_bytes);
    let (in_flight, room) = (InFlight::default(), Arc::new(Semaphore::new(UNANSWERED)));
    while let Some(line) = lines.next().await {
        let text = match line {
            Line::Text(text) => text,
            Line::Unusable { outline, too_long } => {
                let error = match too_long {
                    true => RpcError::invalid_params(format!(
                        "arguments_too_large: Not executed. The message is over {max_bytes} bytes."
                    )),
                    false => RpcError::new(RpcError::PARSE_ERROR, "Not executed. The message is not UTF-8."),
                };
                let id = Raw::new(&outline).ok().and_then(|outline| outline.get("id"));
                responses.send(Response::error(id, error, 400)).await.ok();
                continue;
            }
        };
        let exchange = Exchange::begin(&**tools, &text, Some((&in_flight, ""))).await;
        let (permit, tools, responses) =
            (room.clone().acquire_owned().await, tools.clone(), responses.clone());
        tokio::spawn(async move {
            if let Some(response) = exchange.answer(&*tools, &text, None).await {
                responses.send(response).await.ok();
            }
            drop(permit);
        });
    }
}
