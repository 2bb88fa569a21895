//! The tool calls that go on as tasks. See [`crate::task`].

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::future::{BoxFuture, Shared};
use interlock_json::RawJson;
use tokio::time::Instant;

use super::tools::Outcome;
use crate::sync::lock;
use crate::task::{Handover, TaskKey};

/// Of tasks that have ended. An older one's result is still the server's to give.
const MOST_KEPT: usize = 1024;
const MOST_KEPT_BYTES: usize = 64 << 20;

/// It ends with the call's result, once that is in the ledger.
pub(super) type Work = Shared<BoxFuture<'static, Outcome>>;

#[derive(Clone)]
pub(super) struct Task {
    pub work: Work,
    pub handover: Arc<Handover>,
    /// Set if the server knows nothing of it: the gateway refused or replayed the call.
    pub own_state: Option<RawJson>,
    pub began: Instant,
}

#[derive(Default)]
pub(super) struct TaskTable(Mutex<HashMap<TaskKey, Task>>);

impl TaskTable {
    pub fn find(&self, key: &TaskKey) -> Option<Task> {
        lock(&self.0).get(key).cloned()
    }

    /// By [`TaskKey::receipt`].
    pub fn with_receipt(&self, receipt: &str) -> Option<Task> {
        let tasks = lock(&self.0);
        let (_, task) = tasks.iter().find(|(key, _)| key.receipt() == receipt)?;
        Some(task.clone())
    }

    /// Those that have not ended are bounded as calls in flight are.
    pub fn add(&self, key: TaskKey, task: Task) {
        let mut tasks = lock(&self.0);
        let bytes_of = |(key, task): (&TaskKey, &Task)| {
            let bytes = task
                .work
                .peek()?
                .as_ref()
                .map_or(0, |(result, _)| result.as_str().len());
            Some((task.began, key.clone(), bytes))
        };
        let mut ended: Vec<_> = tasks.iter().filter_map(bytes_of).collect();
        ended.sort_unstable_by_key(|(began, ..)| std::cmp::Reverse(*began));
        let mut kept_bytes = 0;
        for (newer, (_, key, bytes)) in ended.into_iter().enumerate() {
            kept_bytes += bytes;
            if newer >= MOST_KEPT || kept_bytes > MOST_KEPT_BYTES {
                tasks.remove(&key);
            }
        }
        tasks.insert(key, task);
    }
}
