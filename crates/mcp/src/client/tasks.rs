//! Following a task to its outcome. See [`crate::task`].

use std::sync::Arc;
use std::time::Duration;

use interlock_json::{Members, ObjectWriter, RawJson, WriteJson};
use tokio::time::{sleep, timeout};

use super::connection::Client;
use super::reply::Reply;
use super::rounds::Call;
use crate::message::RpcError;
use crate::sync::lock;
use crate::task::{Handle, Handover, TaskKey, declares_tasks, has_ended};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const USUAL_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A task outlives a server that is out of reach for a while.
const MOST_FAILED_LOOKS: u32 = 30;

impl Client {
    /// Calls a tool, and if that becomes a task, gives the task's outcome.
    pub async fn call_tool(&self, call: Call<'_>) -> Reply {
        let wish = self.wish_for_task(call);
        let params = wish.map(|wish| {
            let params = call.params.as_raw().members().unwrap_or_default();
            params.without(&[]).field("task", wish).finish()
        });
        let may_be_task = params.is_some() || self.handover(call).is_some();
        let params = params.as_ref().unwrap_or(call.params);
        match self.call(Call { params, ..call }).await {
            Reply::Result(result) if may_be_task => match self.task_in(&result) {
                Some(task) => Box::pin(self.follow(task, result, call)).await,
                None => Reply::Result(result),
            },
            other => other,
        }
    }

    /// Whether it runs tool calls as tasks, in its own generation's way.
    pub(crate) fn has_tasks(&self) -> bool {
        if self.version().is_modern() {
            return declares_tasks(self.capabilities.as_raw());
        }
        self.offers("tasks.requests.tools.call")
    }

    pub(crate) fn task_key(&self, id: &str) -> TaskKey {
        TaskKey {
            connection: Arc::as_ptr(self.inbox()).addr(),
            id: id.into(),
        }
    }

    fn handover<'a>(&self, call: Call<'a>) -> Option<&'a Handover> {
        let peer = call.peer?;
        let is_alike = peer.profile.version.is_modern() == self.version().is_modern();
        peer.handover.as_deref().filter(|_| is_alike)
    }

    /// A legacy server makes a task only if it is asked to, and some of its tools run in no other way.
    fn wish_for_task(&self, call: Call<'_>) -> Option<RawJson> {
        if self.version().is_modern() {
            return None;
        }
        if let Some(handover) = self.handover(call) {
            return handover.wish.clone();
        }
        let needing = lock(&self.tools_needing_tasks);
        if needing.is_empty() {
            return None;
        }
        let name = call.params.as_raw().get("name")?.string()?;
        needing
            .contains(&*name)
            .then(|| ObjectWriter::new().finish())
    }

    fn task_in(&self, result: &RawJson) -> Option<RawJson> {
        let members = result.as_raw().members()?;
        if self.version().is_modern() {
            return (members.string("resultType")? == "task").then(|| result.clone());
        }
        let task = members
            .given("task")
            .filter(|task| task.get("taskId").is_some())?;
        Some(task.to_raw())
    }

    async fn follow(&self, task: RawJson, result: RawJson, call: Call<'_>) -> Reply {
        let members = task.as_raw().members().unwrap_or_default();
        let id = members.string("taskId").unwrap_or_default();
        let params = ObjectWriter::new().field("taskId", &id).finish();
        let (Some(handover), Some(peer)) = (self.handover(call), call.peer) else {
            return self.await_result(&params, call).await;
        };
        let _client_sets_the_pace = peer.waiting();
        let key = self.task_key(&id);
        handover.give(Handle { key, result });
        let ended = match self.await_end(&params, pause_for(&members), handover).await {
            Ok(ended) => ended,
            Err(why) => return Reply::NoAnswer(format!("its task could not be followed: {why}")),
        };
        let ended = ended.as_raw().members().unwrap_or_default();
        if ended
            .string("status")
            .is_some_and(|status| status == "cancelled")
        {
            return Reply::NoAnswer("its task was cancelled".into());
        }
        if !self.version().is_modern() {
            return after_it_began(self.call(Call::new("tasks/result", &params)).await);
        }
        after_it_began(match (ended.given("result"), ended.given("error")) {
            (Some(result), _) => Reply::Result(result.to_raw()),
            (_, Some(error)) => Reply::Error(RpcError::read(error)),
            _ => Reply::NoAnswer("it has no result".into()),
        })
    }

    /// For a client that is not told of the task. The server's questions come with this request.
    async fn await_result(&self, params: &RawJson, call: Call<'_>) -> Reply {
        let get_result = Call {
            peer: call.peer,
            tenant: call.tenant,
            ..Call::new("tasks/result", params)
        };
        let passing_cancellation_on = async {
            if let Some(peer) = call.peer.filter(|_| call.follows_cancellation) {
                peer.cancelled.cancelled().await;
                self.call(Call::new("tasks/cancel", params)).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            reply = self.call(get_result) => after_it_began(reply),
            never = passing_cancellation_on => never,
        }
    }

    /// Gives the task's last state.
    async fn await_end(
        &self,
        params: &RawJson,
        mut pause: Duration,
        handover: &Handover,
    ) -> Result<RawJson, String> {
        let mut failed_looks = 0;
        loop {
            timeout(pause, handover.has_ended.notified()).await.ok();
            let reply = self.call(Call::new("tasks/get", params)).await;
            let is_passing = |error: &RpcError| error.code == RpcError::INTERNAL;
            let is_refused =
                reply.error().is_some_and(|error| !is_passing(error)) || !self.is_open();
            let state = match reply.into_result() {
                Ok(state) => state,
                Err(why) if is_refused || failed_looks == MOST_FAILED_LOOKS => return Err(why),
                Err(_) => {
                    failed_looks += 1;
                    sleep(USUAL_PAUSE).await;
                    continue;
                }
            };
            let members = state.as_raw().members().unwrap_or_default();
            if has_ended(&members) {
                return Ok(state.clone());
            }
            pause = pause_for(&members);
            failed_looks = 0;
        }
    }
}

fn pause_for(task: &Members) -> Duration {
    let asked = task.count("pollIntervalMs").or(task.count("pollInterval"));
    let pause = asked.map_or(USUAL_PAUSE, Duration::from_millis);
    pause.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

/// The work had begun, so no error shows that it took no effect.
fn after_it_began(reply: Reply) -> Reply {
    match reply.into_result() {
        Ok(result) => Reply::Result(result),
        Err(why) => Reply::NoAnswer(format!("its task gave no result: {why}")),
    }
}
