//! A tool that answers as a scenario has scripted, and notes what took effect.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use interlock_engine::{Attempt, Capability, Output, Report, Signal, StandIn};
use interlock_json::{Json, Object, WriteJson};
use interlock_tooling::scenario::Reply;

pub(super) struct Backend {
    script: Vec<Reply>,
    /// For a tool that has no script, under `--live`.
    real: Option<Arc<dyn Capability>>,
    sends: AtomicUsize,
    /// The arguments of each send that was answered with success, or whose reply was lost, by call.
    landed: Mutex<Vec<(String, Json)>>,
}

/// The facts that a case has scripted so far.
pub struct ScriptedFacts(pub Mutex<Object>);

impl ScriptedFacts {
    pub fn set(&self, changed: &Object) {
        let mut facts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for (name, value) in changed.members() {
            facts.insert(name, value.clone());
        }
    }
}

impl StandIn for ScriptedFacts {
    fn fact(&self, name: &str) -> Option<Json> {
        let facts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        facts.get(name).cloned()
    }
}

impl Backend {
    pub fn new(script: Vec<Reply>, real: Option<Arc<dyn Capability>>) -> Self {
        Backend {
            script,
            real,
            sends: AtomicUsize::new(0),
            landed: Mutex::default(),
        }
    }

    pub fn landed(&self) -> Vec<(String, Json)> {
        self.landed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    /// Whether it was called, and had nothing to answer with.
    pub fn lacks_script(&self) -> bool {
        self.script.is_empty() && self.real.is_none() && self.sends.load(Ordering::Relaxed) > 0
    }
}

#[async_trait]
impl Capability for Backend {
    async fn attempt(&self, attempt: Attempt) -> Report {
        let effect = (
            attempt.call_id.clone(),
            Json::from(attempt.arguments.clone()),
        );
        let land = || {
            self.landed
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push(effect.clone())
        };
        let reply = self
            .script
            .get(self.sends.fetch_add(1, Ordering::Relaxed))
            .or(self.script.last());
        let report = match (reply, &self.real) {
            (None, Some(real)) => real.attempt(attempt).await,
            (None | Some(Reply::Unreachable), _) => Report::NotSent {
                reason: "the scenario has it so".into(),
            },
            (
                Some(Reply::Answer {
                    http_status,
                    exit_code,
                    is_error,
                    headers,
                    body,
                }),
                _,
            ) => {
                let signal = http_status
                    .map(Signal::HttpStatus)
                    .or(exit_code.map(Signal::Exit));
                let plain = if *is_error {
                    Signal::ToolError
                } else {
                    Signal::Success
                };
                Report::Answered(interlock_engine::Reply {
                    signal: signal.unwrap_or(plain),
                    output: Some(Output::Value(body.to_raw())),
                    headers: headers.clone(),
                    remark: None,
                    retry_after: None,
                })
            }
            (Some(Reply::NoEffect(code)), _) => Report::NoEffect {
                code: Some(code.clone()),
                why: "The scenario has it so".into(),
            },
            (Some(Reply::Lost { lands, hangs }), _) => {
                lands.then(land);
                if *hangs {
                    std::future::pending::<()>().await;
                }
                Report::NoAnswer {
                    reason: "the scenario has it so".into(),
                }
            }
        };
        matches!(&report, Report::Answered(reply) if reply.signal.is_success()).then(land);
        report
    }
}
