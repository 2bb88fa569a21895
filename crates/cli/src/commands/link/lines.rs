//! Messages on stdin and stdout, one JSON object a line. No read or write blocks, so a program
//! that is slow to read holds up no lease.

use std::io;

use interlock_json::{ObjectWriter, Raw, RawJson, WriteJson};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::sync::{mpsc, oneshot};

use super::stdio::{self, Input, Output};

/// Twice the largest `limits.reply_bytes`.
const LONGEST_LINE: u64 = 256 << 20;
const QUEUE: usize = 64;

pub(super) struct Inbox {
    input: BufReader<Input>,
    /// What has come of the next line. It outlives a read that is given up.
    line: Vec<u8>,
}

#[derive(Clone)]
pub(super) struct Outbox(mpsc::Sender<Outgoing>);

enum Outgoing {
    Message(RawJson),
    /// It is written only if the condition holds just then.
    Conditional(RawJson, Box<dyn FnOnce() -> bool + Send>),
    Flush(oneshot::Sender<()>),
}

pub(super) fn open() -> io::Result<(Inbox, Outbox)> {
    let (input, output) = stdio::open()?;
    let (outbox, waiting) = mpsc::channel(QUEUE);
    // An error means that the program is gone, which the inbox tells.
    tokio::spawn(write_all(waiting, output));
    let inbox = Inbox {
        input: BufReader::with_capacity(1 << 16, input),
        line: Vec::new(),
    };
    Ok((inbox, Outbox(outbox)))
}

impl Inbox {
    /// `None` once the program is gone, or can no longer be understood.
    pub async fn next(&mut self) -> Option<RawJson> {
        let mut rest = (&mut self.input).take(LONGEST_LINE - self.line.len() as u64);
        rest.read_until(b'\n', &mut self.line).await.ok()?;
        let line = String::from_utf8(std::mem::take(&mut self.line)).ok()?;
        let message = Raw::new(line.strip_suffix('\n')?);
        let message = message.inspect_err(|why| tracing::error!("the program sent no JSON: {why}"));
        Some(message.ok()?.to_raw())
    }
}

impl Outbox {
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

async fn write_all(mut waiting: mpsc::Receiver<Outgoing>, output: Output) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    while let Some(outgoing) = waiting.recv().await {
        let message = match outgoing {
            Outgoing::Message(message) => Some(message),
            Outgoing::Conditional(message, may_send) => may_send().then_some(message),
            Outgoing::Flush(done) => {
                output.flush().await?;
                done.send(()).ok();
                None
            }
        };
        if let Some(message) = message {
            // A result passes as it came, and JSON has line breaks only between its values.
            let line = message.as_str().replace(['\n', '\r'], " ") + "\n";
            output.write_all(line.as_bytes()).await?;
        }
        if waiting.is_empty() {
            output.flush().await?;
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
