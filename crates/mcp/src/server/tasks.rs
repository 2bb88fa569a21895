//! A wrapped server's tasks, for a client of the same generation. See [`crate::task`].

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use interlock_json::{ObjectWriter, RawJson};
use tokio::time::{Instant, timeout};

use super::hub::Hub;
use super::serving::Serving;
use super::task_table::Task;
use super::tools::Outcome;
use super::tools::{ToolResult, Tools};
use crate::client::Client;
use crate::message::RpcError;
use crate::task::{Handover, TaskKey, has_ended};

/// For the gateway to see a task's end, and record it, once the client has seen it.
const RECORDING: Duration = Duration::from_secs(15);
const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

/// Answers with the call's result, or with the server's handle if it makes a task of the call.
pub(super) async fn call_or_hand_over(
    hub: Arc<Hub>,
    handover: Arc<Handover>,
    call: BoxFuture<'static, Outcome>,
) -> Outcome {
    let call = call.shared();
    let mut task = Task {
        work: call.clone(),
        handover,
        own_state: None,
        began: Instant::now(),
    };
    tokio::select! {
        biased;
        handle = task.handover.handle() => {
            tokio::spawn(task.work.clone());
            let receipt = handle.key.receipt();
            hub.tasks.add(handle.key, task);
            Ok((handle.result, Some(receipt)))
        }
        outcome = call => {
            // A legacy client that has asked for a task takes nothing else.
            let (Ok((_, receipt)), Some(_)) = (&outcome, &task.handover.wish) else {
                return outcome;
            };
            let id = hub.new_secret();
            let state = completed(&id);
            task.own_state = Some(state.clone());
            hub.tasks.add(own_key(&id), task);
            Ok((ObjectWriter::new().field("task", state).finish(), receipt.clone()))
        }
    }
}

/// Notes that an answer never reached its client. If that was a task's handle, nor will its result.
pub(super) fn undelivered(hub: &Hub, tools: &Arc<dyn Tools>, receipt: &str) {
    let Some(task) = hub.tasks.with_receipt(receipt) else {
        return tools.undelivered(receipt);
    };
    let tools = tools.clone();
    tokio::spawn(async move {
        if let Ok((_, Some(receipt))) = task.work.await {
            tools.undelivered(&receipt);
        }
    });
}

impl Serving<'_> {
    /// Whether this client and `server` may know of each other's tasks.
    pub(super) fn shares_tasks_with(&self, server: &Client) -> bool {
        self.offer.relays_tasks
            && server.version().is_modern() == self.peer.profile.version.is_modern()
            && server.has_tasks()
    }

    /// The server answers. The outcome of a call is told only once the ledger has it.
    pub(super) async fn about_task(&self, server: &Client) -> Result<ToolResult, RpcError> {
        let id = self.request.params.string("taskId").unwrap_or_default();
        if let Some(task) = self.hub.tasks.find(&own_key(&id)) {
            return self.about_own_task(&id, task).await;
        }
        let answer = self.forward(server, &[]).await;
        let Some(task) = self.hub.tasks.find(&server.task_key(&id)) else {
            return answer;
        };
        let tells_outcome = match (&*self.request.method, &answer) {
            ("tasks/result", _) => true,
            ("tasks/get", Ok(state)) => {
                let state = interlock_json::WriteJson::to_raw(&state.fields);
                state
                    .as_raw()
                    .members()
                    .is_some_and(|state| has_ended(&state))
            }
            _ => false,
        };
        if tells_outcome {
            task.handover.has_ended.notify_one();
            timeout(RECORDING, task.work).await.ok();
        }
        answer
    }

    async fn about_own_task(&self, id: &str, task: Task) -> Result<ToolResult, RpcError> {
        match &*self.request.method {
            "tasks/get" => {
                let state = task.own_state.unwrap_or_default();
                let state = state.as_raw().members().unwrap_or_default();
                Ok(ToolResult::of(state.without(&[])))
            }
            "tasks/result" => {
                let (result, _) = task.work.await?;
                let result = result.as_raw().members().unwrap_or_default();
                let related = ObjectWriter::new().field("taskId", id);
                let meta = result.object("_meta").without(&[RELATED_TASK]);
                Ok(ToolResult {
                    fields: result.without(&["_meta"]),
                    meta: meta.field(RELATED_TASK, related),
                    receipt: None,
                })
            }
            _ => Err(RpcError::invalid_params("The task has ended.")),
        }
    }
}

fn own_key(id: &str) -> TaskKey {
    TaskKey {
        connection: 0,
        id: id.into(),
    }
}

fn completed(id: &str) -> RawJson {
    let now = jiff::Timestamp::now().to_string();
    ObjectWriter::new()
        .field("taskId", id)
        .field("status", "completed")
        .field("createdAt", &now)
        .field("lastUpdatedAt", &now)
        .field("ttl", None::<u64>)
        .finish()
}
