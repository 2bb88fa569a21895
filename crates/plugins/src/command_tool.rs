//! A tool that is one run of a program.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use interlock_contract::CommandLine;
use interlock_engine::{Attempt, Capability, Output, Reply, Report, Signal};
use interlock_json::WriteJson;
use interlock_web::ReplyRoom;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::sync::Semaphore;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::Launch;

const CHUNK_BYTES: usize = 16 << 10;
/// Of stderr, only the end is kept.
const STDERR_BYTES: usize = 1500;
/// For a process that has left the group and still holds a pipe.
const LAST_OUTPUT: Duration = Duration::from_secs(1);

/// Beyond this many programs at once, a call waits within its timeout.
static PLACES: Semaphore = Semaphore::const_new(64);

pub(crate) struct CommandTool {
    /// The plugin's folder and environment.
    pub setting: Arc<Launch>,
    pub line: CommandLine,
    pub is_write: bool,
}

#[async_trait]
impl Capability for CommandTool {
    fn destination(&self) -> String {
        self.setting.destination()
    }

    async fn attempt(&self, attempt: Attempt) -> Report {
        attempt.wire.connecting();
        let _place = PLACES.acquire().await;
        let words = self
            .line
            .words(&attempt.arguments)
            .into_iter()
            .map(Into::into);
        let command = [self.line.program.clone().into()]
            .into_iter()
            .chain(words)
            .collect();
        attempt.wire.sending();
        let (mut group, mut stdin, mut stdout, stderr) = match (Launch {
            command,
            ..Launch::clone(&self.setting)
        })
        .spawn()
        {
            Ok(started) => started,
            Err(reason) => return Report::NotSent { reason },
        };
        let (input, limit) = (
            attempt.arguments.to_raw().into_string() + "\n",
            attempt.max_reply_bytes,
        );
        let (mut out, mut err, done, too_much) = (
            Some(Vec::new()),
            Vec::new(),
            CancellationToken::new(),
            CancellationToken::new(),
        );
        let (mut room, awaits_room) = (ReplyRoom::default(), AtomicBool::new(false));
        let keep_all = async {
            let mut chunk = vec![0; CHUNK_BYTES];
            while let Ok(length @ 1..) = stdout.read(&mut chunk).await {
                if out.take_if(|out| out.len() + length > limit).is_some() {
                    room.give_back();
                }
                match &mut out {
                    Some(out) => {
                        awaits_room.store(true, Ordering::Relaxed);
                        room.grow_to(out.len() + length).await;
                        awaits_room.store(false, Ordering::Relaxed);
                        out.extend_from_slice(&chunk[..length]);
                    }
                    // A write is never stopped half-way.
                    None if self.is_write => {}
                    None => too_much.cancel(),
                }
            }
        };
        let giving_up = async {
            done.cancelled().await;
            sleep(LAST_OUTPUT).await;
            // What is still in the pipe belongs to the result.
            while awaits_room.load(Ordering::Relaxed) {
                sleep(LAST_OUTPUT).await;
            }
        };
        let keep_end = |chunk: &[u8]| {
            err.extend_from_slice(chunk);
            err.drain(..err.len().saturating_sub(STDERR_BYTES));
        };
        let exchanging = async {
            // A program need not read its input.
            let feeding = done
                .run_until_cancelled(async move { stdin.write_all(input.as_bytes()).await.ok() });
            tokio::select! {
                biased;
                _ = async { tokio::join!(feeding, keep_all, read(stderr, keep_end)) } => {}
                () = giving_up => {}
            }
        };
        let waiting = async {
            let status = too_much.run_until_cancelled(group.wait()).await;
            drop(group);
            done.cancel();
            status
        };
        let (status, ()) = tokio::join!(waiting, exchanging);
        if room.is_held() {
            attempt.wire.keep(room);
        }
        let reply = |code, output| {
            Report::Answered(Reply {
                signal: Signal::Exit(code),
                output,
                retry_after: None,
            })
        };
        match status.map(|status| status.map(|status| (status.code(), status))) {
            None => reply(0, None),
            Some(Some((Some(0), _))) => reply(0, out.as_deref().map(Output::from_body)),
            Some(Some((Some(code), _))) => reply(
                code,
                Some(account_of_failure(&out.unwrap_or_default(), &err)),
            ),
            Some(Some((None, status))) => Report::NoAnswer {
                reason: format!(
                    "the program ended with {status}. {}",
                    String::from_utf8_lossy(&err).trim()
                ),
            },
            Some(None) => Report::NoAnswer {
                reason: "the program's end could not be seen".into(),
            },
        }
    }
}

async fn read(mut stream: impl AsyncRead + Unpin, mut take: impl FnMut(&[u8])) {
    let mut chunk = vec![0; CHUNK_BYTES];
    while let Ok(length @ 1..) = stream.read(&mut chunk).await {
        take(&chunk[..length]);
    }
}

/// Its output if that is a JSON object, which an `errors` condition may look into; otherwise all it said.
fn account_of_failure(stdout: &[u8], stderr: &[u8]) -> Output {
    match Output::from_body(stdout) {
        output if output.result().as_raw().is_object() => output,
        _ => Output::from_body(
            [stderr.trim_ascii(), stdout.trim_ascii()]
                .join(&b'\n')
                .trim_ascii(),
        ),
    }
}
