//! An MCP server's process: its pipes, the end of its stderr and its end.

use std::collections::VecDeque;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use interlock_json::printable;
use interlock_mcp::LogBudget;
use interlock_mcp::client::{Inbox, Pipes};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStderr;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::settings::Settings;
use crate::process::{Group, Launch};
use crate::sync::lock;

/// How long a server gets to end after its input is closed, and again after it is told to.
const GRACE: Duration = Duration::from_secs(1);
const STDERR_LINES_KEPT: usize = 8;
const LONGEST_STDERR_LINE: u64 = 1000;

pub(super) struct Child {
    pub pipes: Arc<Pipes>,
    stop: CancellationToken,
    /// Set once the process has ended, and closed once its stderr has.
    ended: watch::Receiver<Option<ExitStatus>>,
    stderr: Arc<Mutex<VecDeque<String>>>,
}

impl Child {
    pub fn spawn(settings: &Settings, launch: &Launch, inbox: Arc<Inbox>) -> Result<Self, String> {
        let (group, stdin, stdout, stderr) = launch.spawn(|| true)?;
        let (exit, ended) = watch::channel(None);
        let child = Child {
            pipes: Arc::new(Pipes::new(
                settings.label.clone(),
                stdout,
                stdin,
                settings.max_reply_bytes,
                inbox.clone(),
            )),
            stop: CancellationToken::new(),
            ended,
            stderr: Arc::default(),
        };
        let stop = child.stop.clone();
        let draining = drain(settings.clone(), inbox, stderr, child.stderr.clone());
        tokio::spawn(async move {
            tokio::join!(draining, async {
                exit.send(supervise(group, stop).await).ok()
            })
        });
        Ok(child)
    }

    pub async fn stop(&self) {
        self.pipes.close();
        self.stop.cancel();
        self.await_end(3 * GRACE).await;
    }

    /// How the process ended, if it has, and the end of its stderr.
    pub async fn exit_report(&self) -> String {
        self.await_end(GRACE / 4).await;
        let exit = self
            .ended
            .borrow()
            .map(|status| format!(" It ended with {status}."))
            .unwrap_or_default();
        let lines = Vec::from(lock(&self.stderr).clone());
        let said = lines.join(" | ");
        let start = said.len().saturating_sub(LONGEST_STDERR_LINE as usize);
        match &said[said.ceil_char_boundary(start)..] {
            "" => exit,
            end => format!(
                "{exit} The end of its stderr: {}.",
                end.trim_end_matches('.')
            ),
        }
    }

    async fn await_end(&self, wait: Duration) {
        timeout(wait, self.ended.clone().wait_for(|_| false))
            .await
            .ok();
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.pipes.close();
        self.stop.cancel();
    }
}

/// Waits for the leader to end, and helps it along once `stop` is cancelled.
async fn supervise(mut group: Group, stop: CancellationToken) -> Option<ExitStatus> {
    if let Some(status) = stop.run_until_cancelled(group.wait()).await {
        return status;
    }
    if let Ok(status) = timeout(GRACE, group.wait()).await {
        return status;
    }
    group.terminate();
    timeout(GRACE, group.wait()).await.ok()?
}

/// A server whose stderr fills up would stop.
async fn drain(
    settings: Settings,
    inbox: Arc<Inbox>,
    stderr: ChildStderr,
    kept: Arc<Mutex<VecDeque<String>>>,
) {
    let label = &settings.label;
    let mut stderr = BufReader::new(stderr);
    let mut bytes = Vec::new();
    let log = LogBudget::new(label);
    while (&mut stderr)
        .take(LONGEST_STDERR_LINE)
        .read_until(b'\n', &mut bytes)
        .await
        .is_ok_and(|read| read > 0)
    {
        let line = printable(String::from_utf8_lossy(&bytes).trim()).into_owned();
        bytes.clear();
        if line.is_empty() || inbox.is_output_suppressed() {
            continue;
        }
        // A client that shows a wrapped server's log must still see its prompts to sign in.
        if !settings.is_wrapped {
            tracing::debug!("{label} says: {line}")
        } else if log.allows_line() {
            tracing::info!("{label} says: {line}")
        }
        let mut kept = lock(&kept);
        if kept.len() == STDERR_LINES_KEPT {
            kept.pop_front();
        }
        kept.push_back(line);
    }
}
