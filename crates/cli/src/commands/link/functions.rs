//! A function of the program as a capability: it is asked to run, and says how it ended.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use interlock_contract::{Application, Catalog, Faults, Tool};
use interlock_engine::{Attempt, Capability, Output, Registry, Reply, Report, Signal};
use interlock_json::{Members, Object, ObjectWriter, RawJson, WriteJson};
use interlock_runtime::{Extension, StartError, environment};
use interlock_server::DoorParts;
use tokio::sync::oneshot;

use super::lines::Outbox;
use super::requests::Origin;

/// Nothing can stop a function that hangs, and each holds a thread or a task of the program's.
const MOST_RUNNING_OF_ONE: usize = 1024;

/// An application, as it takes part in a generation.
pub(super) struct Declared {
    application: Application,
    invocations: Invocations,
}

/// The functions that were asked to run, and have not said how they ended.
#[derive(Clone)]
pub(super) struct Invocations {
    outbox: Outbox,
    running: Arc<Mutex<Running>>,
}

#[derive(Default)]
struct Running {
    last_id: u64,
    by_id: HashMap<u64, (Arc<Tool>, oneshot::Sender<Ending>)>,
    counts: HashMap<String, usize>,
    is_program_gone: bool,
}

enum Ending {
    Denied,
    /// The program's message.
    Told(RawJson),
}

struct Function {
    contract: Arc<Tool>,
    /// The contract's key, if the function has no such parameter.
    unwanted_key: Option<String>,
    invocations: Invocations,
}

impl Declared {
    pub fn new(application: Application, invocations: &Invocations) -> Self {
        Declared {
            application,
            invocations: invocations.clone(),
        }
    }

    pub fn load(&self) -> Result<Catalog, Faults> {
        let catalog = self.application.load()?;
        crate::log::hide(&catalog.secrets(&environment));
        Ok(catalog)
    }
}

impl Extension<DoorParts> for Declared {
    fn provides(&self, tool: &str) -> bool {
        let mut functions = self.application.functions.iter();
        functions.any(|function| function.name == tool)
    }

    fn register(&self, catalog: &Catalog, registry: &mut Registry) -> Result<(), StartError> {
        for function in &self.application.functions {
            let Some(contract) = catalog.tools.get(&function.name) else {
                continue;
            };
            let key = contract.idempotency.key.clone();
            let capability = Function {
                contract: contract.clone(),
                unwanted_key: key.filter(|key| !function.takes(key)),
                invocations: self.invocations.clone(),
            };
            registry.register(contract.clone(), Arc::new(capability));
        }
        Ok(())
    }
}

impl Invocations {
    pub fn new(outbox: Outbox) -> Self {
        Invocations {
            outbox,
            running: Arc::default(),
        }
    }

    pub fn end(&self, message: &Members) {
        let told = Ending::Told(message.without(&[]).finish());
        self.end_with(message.count("id").unwrap_or_default(), told);
    }

    /// The program is gone, and with it all word of its functions.
    pub fn abandon(&self) {
        let mut running = self.running();
        running.is_program_gone = true;
        running.by_id.clear();
    }

    /// Fails with the reason why it cannot be asked.
    fn begin(&self, tool: &Arc<Tool>) -> Result<(u64, oneshot::Receiver<Ending>), &'static str> {
        let mut running = self.running();
        if running.is_program_gone {
            return Err("its program has ended");
        }
        let count = running.counts.entry(tool.name.clone()).or_default();
        if *count >= MOST_RUNNING_OF_ONE {
            return Err("too many earlier calls of its function have not returned");
        }
        *count += 1;
        running.last_id += 1;
        let id = running.last_id;
        let (tell, told) = oneshot::channel();
        running.by_id.insert(id, (tool.clone(), tell));
        Ok((id, told))
    }

    fn end_with(&self, id: u64, ending: Ending) {
        let mut running = self.running();
        let Some((tool, tell)) = running.by_id.remove(&id) else {
            return;
        };
        if let Some(count) = running.counts.get_mut(&tool.name) {
            *count -= 1;
        }
        // The engine may have stopped listening.
        tell.send(ending).ok();
    }

    fn running(&self) -> MutexGuard<'_, Running> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Capability for Function {
    async fn attempt(&self, attempt: Attempt) -> Report {
        let not_sent = |reason: &str| Report::NotSent {
            reason: reason.into(),
        };
        attempt.wire.connecting();
        let (id, told) = match self.invocations.begin(&self.contract) {
            Ok(begun) => begun,
            Err(reason) => return not_sent(reason),
        };
        // It ends the invocation unless it is let go, also if it is dropped unasked.
        let unsent = scopeguard::guard(self.invocations.clone(), move |invocations| {
            invocations.end_with(id, Ending::Denied);
        });
        let wire = attempt.wire.clone();
        let may_send = move || {
            let is_let_go = wire.may_send();
            if is_let_go {
                scopeguard::ScopeGuard::into_inner(unsent);
            }
            is_let_go
        };
        let message = self.invocation(id, &attempt);
        if !self.invocations.outbox.send_if(message, may_send).await {
            return not_sent("its program has ended");
        }
        match told.await {
            Ok(Ending::Told(message)) => self.report_of(&message, attempt.max_reply_bytes),
            Ok(Ending::Denied) => Report::denied(),
            Err(_) => Report::NoAnswer {
                reason: "its program ended while the function ran".into(),
            },
        }
    }
}

impl Function {
    fn invocation(&self, id: u64, attempt: &Attempt) -> RawJson {
        let mut arguments = attempt.arguments.clone();
        if let Some(key) = &self.unwanted_key {
            arguments.remove(key);
        }
        let caller = &attempt.caller;
        let origin = attempt.context.as_ref();
        let origin = origin.and_then(|context| context.downcast_ref::<Origin>());
        let context = ObjectWriter::new()
            .field("id", &attempt.call_id)
            .field("tenant", &caller.tenant)
            .field(
                "subject",
                Some(&caller.subject).filter(|name| !name.is_empty()),
            )
            .field("run", &attempt.run)
            .field("attempt", attempt.number);
        ObjectWriter::new()
            .field("type", "invoke")
            .field("id", id)
            .field("request", origin.map(|origin| origin.0))
            .field("tool", &self.contract.name)
            .field("arguments", arguments)
            .field("context", context)
            .field("agent", &caller.agent)
            .field("claims", &caller.claims)
            .finish()
    }

    fn report_of(&self, message: &RawJson, max_bytes: usize) -> Report {
        let message = message.as_raw().members().unwrap_or_default();
        let text = |name| message.string(name).unwrap_or_default().into_owned();
        let success = |output, remark| {
            Report::Answered(Reply {
                signal: Signal::Success,
                output,
                remark,
                headers: Object::default(),
                retry_after: None,
            })
        };
        match &*text("outcome") {
            "returned" => {
                let result = message.get("result").to_raw();
                let fits = result.as_str().len() <= max_bytes;
                success(fits.then_some(Output::Value(result)), None)
            }
            "unsendable" => {
                let why = format!("Its result cannot be written as JSON: {}", text("message"));
                if !self.contract.is_write() {
                    return Report::NoEffect { code: None, why };
                }
                success(Some(Output::Value(RawJson::default())), Some(why))
            }
            "no_effect" => Report::NoEffect {
                code: message.string("code").map(String::from),
                why: text("message"),
            },
            "not_run" => Report::NotSent {
                reason: text("message"),
            },
            _ => Report::Raised {
                trace: text("message"),
            },
        }
    }
}
