//! One case, on the real engine with a ledger of its own. Unless it is live, no wait takes any time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use interlock_contract::{Catalog, Lock};
use interlock_engine::{
    self as engine, AfterFinish, CallRequest, Caller, Clock, Engine, Generation, Millis, Registry,
    RunName, Status, SystemClock, SystemRng,
};
use interlock_json::{Json, RawJson, WriteJson, clip};
use interlock_plugins::Plugins;
use interlock_runtime::environment;
use interlock_store::MemoryStore;
use interlock_tooling::scenario::{Action, Case, Step};
use tokio::time::Instant;

use super::backend::{Backend, ScriptedFacts};
use crate::approvers::{approve_fully, member_of_all};
use crate::failure::Failure;

/// Longer than any retry or reconciling goes on. The rest of a wait is skipped at once.
const BUSY: Duration = Duration::from_secs(900);

/// A case, and where and why it failed if it did.
pub(super) type Played = (Case, Option<String>);

/// Follows tokio's clock, which may be paused.
struct TokioClock(Millis, Instant);

struct Player<'a> {
    engine: Engine,
    caller: Caller,
    catalog: &'a Catalog,
    live: bool,
    facts: Arc<ScriptedFacts>,
    /// By tool, its latest call that was not refused.
    latest: HashMap<String, String>,
}

impl Clock for TokioClock {
    fn now(&self) -> Millis {
        self.0 + self.1.elapsed().as_millis() as Millis
    }
}

/// Gives where and why the case failed, if it did.
pub(super) fn play(catalog: &Catalog, case: &Case, live: bool) -> Result<Option<String>, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .start_paused(!live)
        .build();
    runtime
        .map_err(|error| Failure::new(error.to_string()))?
        .block_on(async {
            let real = catalog.tools.values().filter(|tool| {
                live && tool.run.is_some() && !case.replies.contains_key(&tool.name)
            });
            let (plugins, real) = Plugins::default().next(
                (catalog, &Lock::of(catalog)?),
                real,
                false,
                &environment,
            )?;
            let (mut registry, mut backends) = (Registry::default(), Vec::new());
            for tool in catalog.tools.values() {
                let script = case.replies.get(&tool.name).cloned().unwrap_or_default();
                let backend = Arc::new(Backend::new(
                    script,
                    real.get(&tool.name).map(|real| real.capability.clone()),
                ));
                // A script goes on through a read's fallbacks.
                let fallbacks = match real.get(&tool.name) {
                    Some(real) => real.fallbacks.clone(),
                    None => vec![backend.clone() as _; tool.fallbacks.len()],
                };
                registry.register_with_fallbacks(tool.clone(), backend.clone(), fallbacks);
                backends.push((tool, backend));
            }
            let clock = Arc::new(TokioClock(
                case.now.unwrap_or(SystemClock.now()),
                Instant::now(),
            ));
            let facts = Arc::new(ScriptedFacts(case.facts.clone().into()));
            let mut generation = Generation::new(catalog.clone(), registry);
            generation.stand_in = Some(facts.clone());
            let engine = Engine::start(
                Arc::new(generation),
                Arc::new(MemoryStore::new(clock.clone())),
                clock,
                Arc::new(SystemRng),
            )
            .await;
            let engine = engine.map_err(|error| Failure::new(error.0))?;
            engine.start_background_work();
            let caller = Caller {
                delegate: None,
                warning: None,
                tenant: case
                    .tenant
                    .as_deref()
                    .unwrap_or(Caller::DEFAULT_TENANT)
                    .into(),
                agent: case.agent.clone(),
                subject: case.subject.clone().unwrap_or_default(),
                claims: case.claims.clone(),
            };
            let (mut player, mut failure) = (
                Player {
                    engine,
                    caller,
                    catalog,
                    live,
                    facts,
                    latest: HashMap::new(),
                },
                None,
            );
            for step in &case.steps {
                failure = player
                    .take(step)
                    .await
                    .err()
                    .map(|why| format!("{}: {why}", step.at));
                if failure.is_some() {
                    break;
                }
            }
            if let Some((tool, _)) = backends.iter().find(|(_, backend)| backend.lacks_script()) {
                failure = Some(format!(
                    "{}: {} was called, and has no reply. Add one under `replies`, or use --live.",
                    case.at, tool.name
                ));
            }
            for (tool, backend) in backends.iter().filter(|(tool, _)| tool.is_write()) {
                let Some(effects) = case.effects.as_ref().filter(|_| failure.is_none()) else {
                    break;
                };
                let (expected, landed) = (
                    effects.get(&tool.name).cloned().unwrap_or_default(),
                    player.effects(tool, backend).await,
                );
                if !has(&landed.clone().into(), &expected.clone().into()) {
                    let (found, wanted) = (
                        clip(landed.to_raw().as_str(), 600).into_owned(),
                        expected.to_raw(),
                    );
                    failure = Some(format!(
                        "{}: {} should have the {} effects {wanted}, and has {}: {found}",
                        case.at,
                        tool.name,
                        expected.len(),
                        landed.len()
                    ));
                }
            }
            for server in plugins.servers() {
                server.stop().await;
            }
            Ok(failure)
        })
}

impl Player<'_> {
    async fn take(&mut self, step: &Step) -> Result<(), String> {
        let mut answer = self.act(&step.action).await?.parse().unwrap_or_default();
        let said = answer
            .pointer("/error/message")
            .map(|message| format!(" ({})", message.to_plain_text()))
            .unwrap_or_default();
        let code = answer.pointer("/error/code").cloned().unwrap_or_default();
        answer
            .as_object_mut()
            .into_iter()
            .for_each(|answer| answer.insert("error", code.clone()));
        let found = |key: &str| answer.get(key).unwrap_or(&Json::Null);
        match step
            .expect
            .members()
            .iter()
            .find(|(key, wanted)| !has(found(key), wanted))
        {
            Some((key, wanted)) => Err(format!(
                "{key} should be {}, and is {}{said}",
                wanted.to_raw(),
                clip(found(key).to_raw().as_str(), 600)
            )),
            None => Ok(()),
        }
    }

    async fn act(&mut self, action: &Action) -> Result<RawJson, String> {
        let (engine, run) = (&self.engine, RunName::Named("scenario".into()));
        match action {
            Action::Call {
                tool,
                arguments,
                stop_reason,
            } => {
                let request = CallRequest::new(self.caller.clone(), tool, arguments);
                let answer = engine
                    .call(CallRequest {
                        run: Some(run),
                        stop_reason: stop_reason.clone(),
                        ..request
                    })
                    .await;
                self.latest.extend(
                    (answer.status != Status::Refused)
                        .then(|| (answer.tool.clone(), answer.id.clone())),
                );
                Ok(answer.to_json())
            }
            Action::Finish(message) => Ok(engine
                .finish(&self.caller, &run, message, AfterFinish::Close)
                .await
                .map_err(|error| error.0)?
                .to_json()),
            Action::SetFacts(changed) => {
                self.facts.set(changed);
                Ok(RawJson::default())
            }
            Action::Look(tool) => {
                let answer =
                    engine.result(&self.caller, self.latest_of(tool)?, Duration::ZERO, None);
                Ok(answer.await.map_err(|why| why.to_string())?.to_json())
            }
            Action::Withdraw(tool) => {
                let answer = engine.withdraw_own(&self.caller, self.latest_of(tool)?);
                Ok(answer.await.map_err(|why| why.to_string())?.to_json())
            }
            Action::Wait(time) => {
                tokio::time::sleep(if self.live { *time } else { BUSY.min(*time) }).await;
                if !self.live {
                    tokio::time::advance(time.saturating_sub(BUSY)).await;
                }
                Ok(RawJson::default())
            }
            Action::Decide {
                verb,
                tool,
                happened,
            } => {
                let id = self.latest_of(tool)?;
                let decision = member_of_all(engine, "scenario");
                let decided = match *verb {
                    "approve" => approve_fully(engine, id, "scenario").await,
                    "deny" => engine.decide(id, engine::Action::Deny, decision).await,
                    "release" => engine.decide(id, engine::Action::Release, decision).await,
                    "resolve" => {
                        engine
                            .decide(
                                id,
                                engine::Action::Resolve {
                                    happened: *happened,
                                    result: None,
                                },
                                decision,
                            )
                            .await
                    }
                    _ => engine.roll_back(id, decision).await.map(|(call, _)| call),
                };
                let mut call = decided.map_err(|refusal| refusal.to_string())?;
                while call.is_underway() {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    call = engine
                        .find(id)
                        .await
                        .map_err(|refusal| refusal.to_string())?;
                }
                Ok(engine.generation().trim(call.answer()).to_json())
            }
        }
    }

    fn latest_of(&self, tool: &str) -> Result<&str, String> {
        match self.latest.get(self.catalog.name_of(tool)) {
            Some(id) => Ok(id),
            None => Err(format!("no call of {tool} stands to be decided on")),
        }
    }

    /// A send that its contract reads as an error had none, and a backend that deduplicates has one for each call.
    async fn effects(&self, tool: &interlock_contract::Tool, backend: &Backend) -> Vec<Json> {
        let (mut effects, mut calls) = (Vec::new(), Vec::new());
        for (id, arguments) in backend.landed() {
            let is_declared = |call: engine::CallView| {
                let has_ended_unapplied =
                    |code: &str| tool.follow.is_some() && code == engine::code::NOT_APPLIED;
                call.error.is_some_and(|error| {
                    has_ended_unapplied(&error.code)
                        || tool.errors.iter().any(|own| own.code == error.code)
                })
            };
            let is_deduplicated = tool.idempotency.makes_resending_safe() && calls.contains(&id);
            if !is_deduplicated && !self.engine.find(&id).await.is_ok_and(is_declared) {
                effects.push(arguments);
            }
            calls.push(id);
        }
        effects
    }
}

/// An object need only have the members that are wanted.
fn has(found: &Json, wanted: &Json) -> bool {
    match (found, wanted) {
        (Json::Object(found), Json::Object(wanted)) => wanted
            .members()
            .iter()
            .all(|(name, wanted)| found.get(name).is_some_and(|found| has(found, wanted))),
        (Json::Array(found), Json::Array(wanted)) => {
            found.len() == wanted.len()
                && found
                    .iter()
                    .zip(wanted)
                    .all(|(found, wanted)| has(found, wanted))
        }
        _ => found.canonical() == wanted.canonical(),
    }
}
