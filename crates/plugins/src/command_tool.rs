//! A tool that is one run of a program.

use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use interlock_contract::CommandLine;
use interlock_engine::{Attempt, Capability, Output, Reply, Report, Signal};
use interlock_json::WriteJson;
use interlock_web::ReplyBuffer;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdout};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::command_slots::Slots;
use crate::process::Launch;

const CHUNK_BYTES: usize = 16 << 10;
/// Of stderr, only the end is kept.
const STDERR_BYTES: usize = 1500;
/// For a process that has left the group and still holds a pipe.
const LAST_OUTPUT_WAIT: Duration = Duration::from_secs(1);

/// What the tools of one command plugin share.
pub(crate) struct CommandPlugin {
    /// Its folder and environment.
    pub launch: Launch,
    pub slots: Slots,
}

pub(crate) struct CommandTool {
    pub plugin: Arc<CommandPlugin>,
    pub line: CommandLine,
    pub is_write: bool,
}

/// What the readers of a running program and the wait for its end tell each other.
#[derive(Default)]
struct Progress {
    ended: CancellationToken,
    /// Stops the program.
    over_limit: CancellationToken,
    awaits_capacity: AtomicBool,
}

#[async_trait]
impl Capability for CommandTool {
    fn destination(&self) -> String {
        self.plugin.launch.destination()
    }

    async fn attempt(&self, attempt: Attempt) -> Report {
        attempt.wire.connecting();
        let _slot = self.plugin.slots.acquire(&attempt.caller.tenant).await;
        let (mut group, mut stdin, stdout, stderr) =
            match self.launch(&attempt).spawn(|| attempt.wire.may_send()) {
                Ok(started) => started,
                Err(reason) => return Report::NotSent { reason },
            };
        let input = attempt.arguments.to_raw().into_string() + "\n";
        let mut output = ReplyBuffer::new(attempt.max_reply_bytes);
        let mut stderr_end = Vec::new();
        let progress = Progress::default();
        let exchanging = async {
            // A program need not read its input.
            let feeding = progress
                .ended
                .run_until_cancelled(async move { stdin.write_all(input.as_bytes()).await.ok() });
            let reading = self.read_stdout(stdout, &mut output, &progress);
            tokio::select! {
                biased;
                _ = async { tokio::join!(feeding, reading, read_stderr(stderr, &mut stderr_end)) } => {}
                () = progress.last_output_is_overdue() => {}
            }
        };
        let waiting = async {
            let status = progress.over_limit.run_until_cancelled(group.wait()).await;
            drop(group);
            progress.ended.cancel();
            status
        };
        let (status, ()) = tokio::join!(waiting, exchanging);
        let (output, permit) = output.finish();
        if permit.is_held() {
            attempt.wire.keep(permit);
        }
        match status {
            Some(status) => report(status, output, &stderr_end),
            // It was stopped for saying too much.
            None => exited(0, None),
        }
    }
}

impl CommandTool {
    fn launch(&self, attempt: &Attempt) -> Launch {
        let mut command = vec![self.line.program.clone().into()];
        let words = self.line.words(&attempt.arguments);
        command.extend(words.into_iter().map(Into::into));
        Launch {
            command,
            ..self.plugin.launch.clone()
        }
    }

    async fn read_stdout(
        &self,
        mut stdout: ChildStdout,
        output: &mut ReplyBuffer,
        progress: &Progress,
    ) {
        let mut chunk = vec![0; CHUNK_BYTES];
        while let Ok(length @ 1..) = stdout.read(&mut chunk).await {
            progress.awaits_capacity.store(true, Ordering::Relaxed);
            output.push(&chunk[..length]).await;
            progress.awaits_capacity.store(false, Ordering::Relaxed);
            // A write is never stopped half-way.
            if output.is_over_limit() && !self.is_write {
                progress.over_limit.cancel();
            }
        }
    }
}

impl Progress {
    async fn last_output_is_overdue(&self) {
        self.ended.cancelled().await;
        sleep(LAST_OUTPUT_WAIT).await;
        // What is still in the pipe belongs to the result.
        while self.awaits_capacity.load(Ordering::Relaxed) {
            sleep(LAST_OUTPUT_WAIT).await;
        }
    }
}

async fn read_stderr(mut stderr: ChildStderr, end: &mut Vec<u8>) {
    let mut chunk = vec![0; CHUNK_BYTES];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        end.extend_from_slice(&chunk[..length]);
        end.drain(..end.len().saturating_sub(STDERR_BYTES));
    }
}

/// `stdout` is `None` if it was over the limit.
fn report(status: Option<ExitStatus>, stdout: Option<Vec<u8>>, stderr: &[u8]) -> Report {
    let Some(status) = status else {
        return Report::NoAnswer {
            reason: "the program's end could not be seen".into(),
        };
    };
    match status.code() {
        Some(0) => exited(0, stdout.as_deref().map(Output::from_body)),
        Some(code) => {
            let account = failure_output(&stdout.unwrap_or_default(), stderr);
            exited(code, Some(account))
        }
        None => {
            let said = String::from_utf8_lossy(stderr);
            Report::NoAnswer {
                reason: format!("the program ended with {status}. {}", said.trim()),
            }
        }
    }
}

fn exited(code: i32, output: Option<Output>) -> Report {
    Report::Answered(Reply {
        headers: Default::default(),
        remark: None,
        signal: Signal::Exit(code),
        output,
        retry_after: None,
    })
}

/// Its output if that is a JSON object, which an `errors` condition may look into; otherwise all it said.
fn failure_output(stdout: &[u8], stderr: &[u8]) -> Output {
    match Output::from_body(stdout) {
        output if output.result().as_raw().is_object() => output,
        _ => Output::from_body(
            [stderr.trim_ascii(), stdout.trim_ascii()]
                .join(&b'\n')
                .trim_ascii(),
        ),
    }
}
