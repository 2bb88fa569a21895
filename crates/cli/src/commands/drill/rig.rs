//! The real engine with a ledger of its own, and a tap between it and the backend.
//!
//! The engine validates, binds and checks the call as ever. Its attempt then waits in the tap, so
//! that the drill can send those very bytes more than once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use interlock_contract::{Catalog, Lock, OnUnknown, Retry, Rules, Tool};
use interlock_engine::{
    Answer, Attempt, CallRequest, Caller, Capability, Clock, Engine, Generation, Refusal, Registry,
    Report, SystemClock,
};
use interlock_json::{Object, WriteJson};
use interlock_plugins::Plugins;
use interlock_runtime::environment;
use interlock_store::MemoryStore;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::approvers::member_of_all;
use crate::failure::Failure;
use crate::trial::{TrialClock, start_engine};

/// For all that a drill does while the engine waits for one attempt.
const LONGEST_TRIAL: Duration = Duration::from_secs(3600);

pub struct Rig {
    pub engine: Engine,
    /// As it was written.
    pub tool: Tool,
    caller: Caller,
    real: Registry,
    tapped: mpsc::Receiver<(Attempt, oneshot::Sender<Report>)>,
    is_undoing: Arc<AtomicBool>,
    plugins: Plugins,
}

/// A call that the engine has let go, and of which nothing has been sent.
pub struct Held {
    pub attempt: Attempt,
    report: oneshot::Sender<Report>,
    answer: JoinHandle<Answer>,
}

struct Tap {
    drill: mpsc::Sender<(Attempt, oneshot::Sender<Report>)>,
    backend: Arc<dyn Capability>,
    is_undoing: Arc<AtomicBool>,
}

impl Rig {
    pub async fn new(catalog: &Catalog, tool: &Tool, caller: Caller) -> Result<Self, Failure> {
        let mut trial = catalog.with_each_tool(|other| keep_only_checks(other, &tool.name));
        for agent in trial.agents.values_mut() {
            agent.tools = vec![tool.name.clone()];
            agent.max_calls = None;
        }
        let undoing = tool.rollback.iter().map(|undo| undo.tool.as_str());
        let counting = tool
            .effect_count
            .iter()
            .map(|count| count.read.tool.as_str());
        let needed = catalog.with_their_reads(undoing.chain(counting).chain([tool.name.as_str()]));
        let needed = trial
            .tools
            .values()
            .filter(|other| needed.contains(&other.name));
        let (plugins, real) =
            Plugins::default().next((&trial, &Lock::of(catalog)?), needed, false, &environment)?;
        let (tap, tapped) = mpsc::channel(1);
        let mut registry = real.clone();
        let is_undoing = Arc::<AtomicBool>::default();
        registry.wrap(&tool.name, |backend| {
            Arc::new(Tap {
                drill: tap.clone(),
                backend,
                is_undoing: is_undoing.clone(),
            })
        });
        let mut generation = Generation::new(trial, registry);
        generation.secrets = catalog.secrets(&environment);
        let clock = TrialClock::at(SystemClock.now());
        let store = Arc::new(MemoryStore::new(clock.clone()));
        let engine = start_engine(Arc::new(generation), store, clock).await?;
        Ok(Rig {
            engine,
            tool: tool.clone(),
            caller,
            real,
            tapped,
            is_undoing,
            plugins,
        })
    }

    /// What a drill sends, and where.
    pub fn plan(&self) -> Vec<String> {
        let tool = &self.tool;
        let times = if tool.idempotency.makes_resending_safe() && tool.effect_count.is_some() {
            "three times under one id"
        } else {
            "once"
        };
        let mut plan = vec![format!(
            "As the tenant {}, the drill sends {} {times}.",
            self.caller.tenant,
            self.route_of(&tool.name)
        )];
        for (place, example) in tool.description.examples.iter().enumerate() {
            let when = if place == 0 {
                "With"
            } else {
                "If a rule refuses that, with"
            };
            plan.push(format!(
                "{when} {}",
                self.arguments_of(example, "(a new key)").to_raw()
            ));
        }
        plan.push(match &tool.rollback {
            Some(undo) => format!("It then undoes that by {}.", self.route_of(&undo.tool)),
            None => "The tool is irreversible, so each effect stays.".into(),
        });
        plan
    }

    /// Fails with the reason why the engine would not send it.
    pub async fn begin(&mut self, example: &Object) -> Result<Held, String> {
        let key = format!("drill-{}", self.engine.new_secret());
        let arguments = self.arguments_of(example, &key).to_raw().into_string();
        let request = CallRequest::new(self.caller.clone(), &self.tool.name, arguments);
        let engine = self.engine.clone();
        let mut answer = tokio::spawn(async move { engine.call(request).await });
        tokio::select! {
            Some((attempt, report)) = self.tapped.recv() => Ok(Held { attempt, report, answer }),
            ended = &mut answer => Err(ended.map_or_else(|error| error.to_string(), |answer| error_of(&answer))),
        }
    }

    pub async fn send(&self, attempt: &Attempt) -> Report {
        let no_answer = |reason: &str| Report::NoAnswer {
            reason: reason.into(),
        };
        let Some(tool) = self.real.get(&self.tool.name) else {
            return no_answer("this process does not serve it");
        };
        let sent = timeout(self.tool.timeout, tool.capability.attempt(attempt.clone())).await;
        sent.unwrap_or_else(|_| no_answer("it timed out"))
    }

    /// Gives the answer of the compensation.
    pub async fn roll_back(&self, call_id: &str) -> Result<Answer, Refusal> {
        self.is_undoing.store(true, Ordering::Relaxed);
        let undone = self
            .engine
            .roll_back(call_id, member_of_all(&self.engine, "drill"))
            .await;
        self.is_undoing.store(false, Ordering::Relaxed);
        Ok(undone?.1)
    }

    pub async fn close(&self) {
        for server in self.plugins.servers() {
            server.stop().await;
        }
    }

    fn arguments_of(&self, example: &Object, key: &str) -> Object {
        let mut arguments = example.clone();
        arguments.retain(|name, _| !self.tool.sets_itself(name));
        if let Some(name) = &self.tool.idempotency.key {
            arguments.insert(name, key);
        }
        arguments
    }

    fn route_of(&self, name: &str) -> String {
        let Some(tool) = self.real.get(name) else {
            return name.into();
        };
        let route = tool
            .contract
            .source
            .as_raw()
            .get("run")
            .and_then(|run| run.get("http")?.string());
        let route = route.map(|route| format!(" ({route})")).unwrap_or_default();
        let place = self
            .engine
            .generation()
            .secrets
            .mask(&tool.capability.destination());
        format!("{name}{route} to {place}")
    }
}

impl Held {
    /// Has the engine take `report` for what the attempt came to.
    pub async fn end_with(self, report: Report) -> Result<Answer, String> {
        self.report.send(report).ok();
        self.answer.await.map_err(|error| error.to_string())
    }
}

#[async_trait]
impl Capability for Tap {
    async fn attempt(&self, attempt: Attempt) -> Report {
        let (report, reported) = oneshot::channel();
        // A tool may be its own rollback, which is sent as it is.
        if self.is_undoing.load(Ordering::Relaxed) {
            return self.backend.attempt(attempt).await;
        }
        self.drill.send((attempt, report)).await.ok();
        reported.await.unwrap_or(Report::NoAnswer {
            reason: "the drill has ended".into(),
        })
    }
}

/// `--yes` is the approval, and a drill has no run. The checks that need none still guard the backend.
fn keep_only_checks(tool: &mut Tool, drilled: &str) {
    let checks = tool
        .all_rules()
        .filter(|rules| rules.agents.is_none())
        .flat_map(|rules| &rules.checks);
    let checks = checks
        .filter(|check| !check.that.reads("calls"))
        .cloned()
        .collect();
    tool.drop_rules();
    tool.rules = Rules {
        checks,
        ..Rules::default()
    };
    if tool.name == drilled {
        tool.timeout = LONGEST_TRIAL;
        tool.retry = Retry::NONE;
        tool.idempotency.identity = None;
        if matches!(tool.on_unknown, OnUnknown::Retry) {
            tool.on_unknown = OnUnknown::Hold;
        }
    }
}

pub fn error_of(answer: &Answer) -> String {
    match &answer.error {
        // The rest of that message tells a model what to do.
        Some(error) if answer.status == interlock_engine::Status::Unknown => {
            format!("{}.", error.code)
        }
        Some(error) => format!("{}: {}", error.code, error.message),
        None => answer.status.name().into(),
    }
}
