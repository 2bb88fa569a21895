//! An MCP server's process. It leads a process group, so that what it starts ends with it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use interlock_json::printable;
use interlock_mcp::client::Pipes;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStderr;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

/// How long a server gets to end after its input is closed, and again after it is told to.
const GRACE: Duration = Duration::from_secs(1);
const STDERR_LINES_KEPT: usize = 8;
const LONGEST_STDERR_LINE: u64 = 1000;

#[derive(Clone, Debug)]
pub struct Launch {
    pub command: Vec<OsString>,
    pub cwd: Option<PathBuf>,
    /// `None` passes on the whole environment.
    pub only_env: Option<Vec<(String, String)>>,
}

pub(super) struct Child {
    pub pipes: Arc<Pipes>,
    stop: CancellationToken,
    /// Set once the process has ended, and closed once its stderr has.
    ended: watch::Receiver<Option<ExitStatus>>,
    stderr: Arc<Mutex<VecDeque<String>>>,
}

/// Kills the group even if the runtime drops its task.
struct Group(Box<dyn ChildWrapper>);

impl Child {
    pub fn spawn(label: &str, launch: &Launch, max_message_bytes: usize) -> Result<Self, String> {
        let (program, arguments) = launch.command.split_first().ok_or("its command is empty")?;
        if let Some(cwd) = launch.cwd.as_ref().filter(|cwd| !cwd.is_dir()) {
            return Err(format!("its folder {} does not exist", cwd.display()));
        }
        let mut command = CommandWrap::with_new(program, |command| {
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            if let Some(cwd) = &launch.cwd {
                command.current_dir(cwd);
            }
            if let Some(env) = &launch.only_env {
                command.env_clear().envs(env.iter().cloned());
            }
        });
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut group =
            Group(command.spawn().map_err(|error| format!("{} cannot be run: {error}", program.display()))?);
        let streams = group.0.stdin().take().zip(group.0.stdout().take()).zip(group.0.stderr().take());
        let ((stdin, stdout), stderr) = streams.ok_or("its pipes could not be opened")?;

        let (exit, ended) = watch::channel(None);
        let child = Child {
            pipes: Arc::new(Pipes::new(label.into(), stdout, stdin, max_message_bytes)),
            stop: CancellationToken::new(),
            ended,
            stderr: Arc::default(),
        };
        let (stop, draining) = (child.stop.clone(), drain(label.into(), stderr, child.stderr.clone()));
        tokio::spawn(
            async move { tokio::join!(draining, async { exit.send(group.watch(stop).await).ok() }) },
        );
        Ok(child)
    }

    pub async fn stop(&self) {
        self.pipes.close();
        self.stop.cancel();
        self.await_end(3 * GRACE).await;
    }

    /// How the process ended, if it has, and the end of its stderr.
    pub async fn last_words(self) -> String {
        self.await_end(GRACE / 4).await;
        let exit = self.ended.borrow().map(|status| format!(" It ended with {status}.")).unwrap_or_default();
        let lines = Vec::from(self.stderr.lock().unwrap_or_else(PoisonError::into_inner).clone());
        if lines.is_empty() {
            exit
        } else {
            format!("{exit} The end of its stderr: {}.", lines.join(" | ").trim_end_matches('.'))
        }
    }

    async fn await_end(&self, patience: Duration) {
        timeout(patience, self.ended.clone().wait_for(|_| false)).await.ok();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.pipes.close();
        self.stop.cancel();
    }
}

impl Group {
    /// Waits for the leader to end, and helps it along once `stop` is cancelled.
    async fn watch(mut self, stop: CancellationToken) -> Option<ExitStatus> {
        if let Some(status) = stop.run_until_cancelled(self.0.inner_mut().wait()).await {
            return status.ok();
        }
        if let Ok(status) = timeout(GRACE, self.0.inner_mut().wait()).await {
            return status.ok();
        }
        #[cfg(unix)]
        self.0.signal(15).ok();
        timeout(GRACE, self.0.inner_mut().wait()).await.ok()?.ok()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.0.start_kill().ok();
    }
}

/// A server whose stderr fills up would stop.
async fn drain(label: String, stderr: ChildStderr, kept: Arc<Mutex<VecDeque<String>>>) {
    let (mut stderr, mut bytes) = (BufReader::new(stderr), Vec::new());
    while (&mut stderr)
        .take(LONGEST_STDERR_LINE)
        .read_until(b'\n', &mut bytes)
        .await
        .is_ok_and(|read| read > 0)
    {
        let line = printable(String::from_utf8_lossy(&bytes).trim()).into_owned();
        bytes.clear();
        if line.is_empty() {
            continue;
        }
        tracing::debug!("{label} says: {line}");
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() == STDERR_LINES_KEPT {
            kept.pop_front();
        }
        kept.push_back(line);
    }
}
