//! An MCP server as a plugin. It is connected when first needed, and again after it is lost.

mod child;
mod connection;
mod streamable;
mod tool;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use interlock_contract::{Run, Tool};
use interlock_engine::Capability;
use interlock_web::Origin;
use tokio::task::AbortHandle;
use tokio::time::Instant;

pub use child::Launch;
pub use connection::Connection;

/// A start that failed is not tried again at once, so that calls cannot start processes in a storm.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub enum Place {
    Program(Launch),
    Url(Arc<Origin>),
}

pub struct McpServer {
    settings: Settings,
    state: Mutex<State>,
}

#[derive(Clone)]
struct Settings {
    /// Starts a sentence about the server.
    label: String,
    place: Place,
    start_timeout: Duration,
    max_reply_bytes: usize,
}

enum State {
    Idle,
    /// Runs as a task of its own: a caller that times out must not end a slow start.
    Started(Start, AbortHandle),
    Stopped,
}

type Start = Shared<BoxFuture<'static, Result<Arc<Connection>, (String, Instant)>>>;

impl McpServer {
    pub fn new(label: String, place: Place, start_timeout: Duration, max_reply_bytes: usize) -> Arc<Self> {
        Arc::new(McpServer {
            settings: Settings { label, place, start_timeout, max_reply_bytes },
            state: Mutex::new(State::Idle),
        })
    }

    /// `None` unless the tool's `run` is by MCP.
    pub fn capability(self: &Arc<Self>, tool: &Tool) -> Option<Arc<dyn Capability>> {
        let Some(Run::Mcp { tool: name, .. }) = &tool.run else { return None };
        Some(Arc::new(tool::McpTool { server: self.clone(), name: name.clone(), is_write: tool.is_write() }))
    }

    /// Fails with a sentence on why the server cannot be had.
    pub async fn connection(&self) -> Result<Arc<Connection>, String> {
        let start =
            self.current_start().ok_or_else(|| format!("{} has been stopped.", self.settings.label))?;
        start.await.map_err(|(reason, _)| reason)
    }

    pub async fn stop(&self) {
        let State::Started(start, task) = std::mem::replace(&mut *self.state(), State::Stopped) else {
            return;
        };
        task.abort();
        if let Ok(connection) = start.await {
            connection.close().await;
        }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        matches!(*self.state(), State::Stopped)
    }

    fn current_start(&self) -> Option<Start> {
        let mut state = self.state();
        let is_current = |start: &Start| match start.peek() {
            None => true,
            Some(Ok(connection)) => connection.client.is_open(),
            Some(Err((_, failed_at))) => failed_at.elapsed() < PAUSE_AFTER_FAILURE,
        };
        match &*state {
            State::Stopped => None,
            State::Started(start, _) if is_current(start) => Some(start.clone()),
            _ => {
                let opening = Connection::open(self.settings.clone());
                let task = tokio::spawn(
                    opening.map(|opened| opened.map(Arc::new).map_err(|reason| (reason, Instant::now()))),
                );
                let abort = task.abort_handle();
                let start = task
                    .map(|joined| {
                        joined.unwrap_or_else(|_| Err(("Its start was interrupted.".into(), Instant::now())))
                    })
                    .boxed()
                    .shared();
                *state = State::Started(start.clone(), abort);
                Some(start)
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
