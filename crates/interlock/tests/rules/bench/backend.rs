//! A backend that notes what it is sent, and answers from a script.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use interlock_engine::{Attempt, Capability, Filter, Output, Report, Signal, Status};
use interlock_json::WriteJson;
use tokio::time::Instant;

use super::{Link, NodeStore, pass};

#[derive(Clone)]
pub enum Step {
    Now(Report),
    After(&'static str, Report),
    /// Never gets as far as sending.
    Connecting,
    /// Waits so long before it asks for leave to send, and then answers as if it had no script.
    WaitsForSlot(&'static str),
    Panic,
}

#[derive(Clone, Debug)]
pub struct Sent {
    pub tool: String,
    pub call_id: String,
    pub arguments: String,
    pub at: Instant,
    /// The call's status in the store at the moment of sending.
    pub recorded: Option<Status>,
}

#[derive(Default)]
pub struct Backend {
    scripts: Mutex<HashMap<String, VecDeque<Step>>>,
    sent: Mutex<Vec<Sent>>,
}

pub fn http(status: u16, body: &str) -> Report {
    Report::answered(
        Signal::HttpStatus(status),
        Output::from_body(body.as_bytes()),
    )
}

impl Backend {
    /// Once its script is used up, a tool answers `{"n": NUMBER_OF_THE_SEND}`.
    pub fn script(&self, tool: &str, steps: impl IntoIterator<Item = Step>) {
        self.scripts
            .lock()
            .unwrap()
            .entry(tool.into())
            .or_default()
            .extend(steps);
    }

    pub fn sent(&self) -> Vec<Sent> {
        self.sent.lock().unwrap().clone()
    }

    pub fn sends(&self, tool: &str) -> usize {
        self.sent().iter().filter(|sent| sent.tool == tool).count()
    }

    /// The milliseconds from each send to the next.
    pub fn gaps(&self) -> Vec<u128> {
        self.sent()
            .windows(2)
            .map(|pair| (pair[1].at - pair[0].at).as_millis())
            .collect()
    }

    pub fn capability(self: &Arc<Self>, tool: &str, node: Arc<NodeStore>) -> Arc<dyn Capability> {
        Arc::new(Scripted {
            backend: self.clone(),
            tool: tool.into(),
            node,
        })
    }
}

struct Scripted {
    backend: Arc<Backend>,
    tool: String,
    node: Arc<NodeStore>,
}

#[async_trait]
impl Capability for Scripted {
    async fn attempt(&self, attempt: Attempt) -> Report {
        let step = self
            .backend
            .scripts
            .lock()
            .unwrap()
            .get_mut(&self.tool)
            .and_then(VecDeque::pop_front);
        if self.node.link() == Link::Dead || matches!(step, Some(Step::Connecting)) {
            attempt.wire.connecting();
            std::future::pending::<()>().await;
        }
        if let Some(Step::WaitsForSlot(wait)) = step {
            attempt.wire.connecting();
            pass(wait).await;
            if !attempt.wire.may_send() {
                return Report::denied();
            }
        }
        let stored = self
            .node
            .shared
            .list(Filter {
                id: Some(attempt.call_id.clone()),
                limit: 1,
                ..Filter::default()
            })
            .await
            .unwrap();
        let (arguments, recorded) = (
            attempt.arguments.to_raw().into_string(),
            stored.calls.first().map(|call| call.status()),
        );
        self.backend.sent.lock().unwrap().push(Sent {
            tool: self.tool.clone(),
            call_id: attempt.call_id,
            arguments,
            at: Instant::now(),

            recorded,
        });
        match step {
            Some(Step::Now(report)) => report,
            Some(Step::After(delay, report)) => {
                pass(delay).await;
                report
            }
            Some(Step::Panic | Step::Connecting) => panic!("the script says so"),
            Some(Step::WaitsForSlot(_)) | None => http(
                200,
                &format!(r#"{{"n":{}}}"#, self.backend.sends(&self.tool)),
            ),
        }
    }
}
