//! A tool call that its server has made a task of. The client is given the server's own handle, and asks the
//! server how it goes. The gateway follows it too, since the call's record needs its outcome.

use std::sync::OnceLock;

use interlock_json::{Members, ObjectWriter, Raw, RawJson, WriteJson};
use tokio::sync::Notify;

use crate::message::Request;
use crate::meta;
use crate::version::Version;

/// The extension that has tasks in the modern generation.
const EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// Passes a task from the gateway's client, which follows it, to the request that awaits it.
pub(crate) struct Handover {
    /// A legacy request's `task`.
    pub wish: Option<RawJson>,
    handle: OnceLock<Handle>,
    has_handle: Notify,
    /// The client has seen the task end.
    pub has_ended: Notify,
}

#[derive(Clone)]
pub(crate) struct Handle {
    pub key: TaskKey,
    /// The server's answer to the call.
    pub result: RawJson,
}

/// Two processes of one server may give the same id.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct TaskKey {
    pub connection: usize,
    pub id: String,
}

impl TaskKey {
    /// Stands for the call's own receipt in the answer that has only the handle.
    pub fn receipt(&self) -> String {
        format!("task {} {}", self.connection, self.id)
    }
}

impl Handover {
    pub fn new(wish: Option<RawJson>) -> Self {
        Handover {
            wish,
            handle: OnceLock::new(),
            has_handle: Notify::new(),
            has_ended: Notify::new(),
        }
    }

    pub fn give(&self, handle: Handle) {
        self.handle.get_or_init(|| handle);
        self.has_handle.notify_one();
    }

    pub async fn handle(&self) -> Handle {
        loop {
            if let Some(handle) = self.handle.get() {
                return handle.clone();
            }
            self.has_handle.notified().await;
        }
    }
}

/// Whether the request says that its client takes a task.
pub(crate) fn is_taken_by(request: &Request, version: Version) -> bool {
    if !version.is_modern() {
        return request.params.given("task").is_some();
    }
    let capabilities = request.meta.get(meta::CLIENT_CAPABILITIES);
    capabilities.is_some_and(|all| all.text().contains("tasks") && declares_tasks(all))
}

pub(crate) fn declares_tasks(modern_capabilities: Raw<'_>) -> bool {
    let extensions = modern_capabilities.get("extensions");
    extensions.is_some_and(|extensions| extensions.get(EXTENSION).is_some())
}

/// Whether nothing more will come of a task in this state.
pub(crate) fn has_ended(task: &Members) -> bool {
    let status = task.string("status").unwrap_or_default();
    matches!(&*status, "completed" | "failed" | "cancelled")
}

/// For a side that is not to know of the other's tasks.
pub(crate) fn without_tasks(capabilities: &Members) -> ObjectWriter {
    let extensions = capabilities.object("extensions").without(&[EXTENSION]);
    capabilities
        .without(&["tasks", "extensions"])
        .optional("extensions", Some(extensions).filter(|all| !all.is_empty()))
}

/// A client refuses to call a tool that needs a task, where it has been told of no tasks.
pub(crate) fn tools_without_tasks(tools: RawJson) -> RawJson {
    let takes_task = |tool: &Raw| {
        let support = tool
            .get("execution")
            .and_then(|execution| execution.get("taskSupport")?.string());
        support.is_some_and(|support| support != "forbidden")
    };
    let definitions = tools.as_raw().items().unwrap_or_default();
    if !definitions.iter().any(takes_task) {
        return tools;
    }
    let plain = |tool: Raw| {
        tool.members()
            .unwrap_or_default()
            .without(&["execution"])
            .finish()
    };
    definitions
        .into_iter()
        .map(plain)
        .collect::<Vec<_>>()
        .to_raw()
}

/// A modern client's capabilities, with tasks among them.
pub(crate) fn with_tasks(capabilities: &Members) -> ObjectWriter {
    let extensions = capabilities.object("extensions").without(&[EXTENSION]);
    capabilities.without(&["extensions"]).field(
        "extensions",
        extensions.field(EXTENSION, ObjectWriter::new()),
    )
}
