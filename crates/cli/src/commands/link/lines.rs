//! Messages on stdin and stdout, one JSON object a line. Each direction has a thread, so that a
//! program which is slow to read holds up no lease.

use std::io::{BufRead, BufWriter, Read, Write};

use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};
use tokio::sync::{mpsc, oneshot};

/// Twice the largest `limits.reply_bytes`.
const LONGEST_LINE: u64 = 256 << 20;
const QUEUE: usize = 64;

pub(super) struct Inbox(mpsc::Receiver<RawJson>);

#[derive(Clone)]
pub(super) struct Outbox(mpsc::Sender<Outgoing>);

enum Outgoing {
    Message(RawJson),
    /// It is written only if the condition holds just then.
    Conditional(RawJson, Box<dyn FnOnce() -> bool + Send>),
    Flush(oneshot::Sender<()>),
}

impl Inbox {
    pub fn start() -> Self {
        let (arrived, inbox) = mpsc::channel(QUEUE);
        std::thread::spawn(move || {
            let mut input = std::io::stdin().lock();
            loop {
                let mut line = String::new();
                let read = input.by_ref().take(LONGEST_LINE).read_line(&mut line);
                if read.is_err() || !line.ends_with('\n') {
                    return;
                }
                match Raw::new(&line).map(|message| message.to_raw()) {
                    Ok(message) => drop(arrived.blocking_send(message)),
                    Err(why) => return tracing::error!("the program sent no JSON: {why}"),
                }
            }
        });
        Inbox(inbox)
    }

    /// `None` once the program is gone, or can no longer be understood.
    pub async fn next(&mut self) -> Option<RawJson> {
        self.0.recv().await
    }
}

impl Outbox {
    pub fn start() -> Self {
        let (outbox, waiting) = mpsc::channel(QUEUE);
        // An error means that the program is gone, which the inbox tells.
        std::thread::spawn(move || write_all(waiting).ok());
        Outbox(outbox)
    }

    pub async fn send(&self, message: RawJson) {
        self.0.send(Outgoing::Message(message)).await.ok();
    }

    /// `may_send` is asked last. False if the program is gone.
    pub async fn send_if(
        &self,
        message: RawJson,
        may_send: impl FnOnce() -> bool + Send + 'static,
    ) -> bool {
        let outgoing = Outgoing::Conditional(message, Box::new(may_send));
        self.0.send(outgoing).await.is_ok()
    }

    /// Waits until all that was sent is written.
    pub async fn flush(&self) {
        let (done, written) = oneshot::channel();
        self.0.send(Outgoing::Flush(done)).await.ok();
        written.await.ok();
    }
}

fn write_all(mut waiting: mpsc::Receiver<Outgoing>) -> std::io::Result<()> {
    let mut output = BufWriter::new(std::io::stdout().lock());
    while let Some(outgoing) = waiting.blocking_recv() {
        let message = match outgoing {
            Outgoing::Message(message) => Some(message),
            Outgoing::Conditional(message, may_send) => may_send().then_some(message),
            Outgoing::Flush(done) => {
                output.flush()?;
                done.send(()).ok();
                None
            }
        };
        if let Some(message) = message {
            // A result passes as it came, and JSON has line breaks only between its values.
            writeln!(output, "{}", message.as_str().replace(['\n', '\r'], " "))?;
        }
        if waiting.is_empty() {
            output.flush()?;
        }
    }
    Ok(())
}

pub(super) fn response(id: Option<u64>, status: u16, body: impl WriteJson) -> RawJson {
    ObjectWriter::new()
        .field("type", "response")
        .field("id", id)
        .field("status", status)
        .field("body", body)
        .finish()
}
