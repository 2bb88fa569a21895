//! A scenario case set up on the real engine, with scripted tools and a ledger of its own.

mod backend;
mod cases;

use std::sync::Arc;

use interlock_contract::{Catalog, Lock, Tool};
use interlock_engine::{self as engine, Caller, Clock, Engine, Generation, Registry, SystemClock};
use interlock_json::{Json, WriteJson, clip};
use interlock_plugins::Plugins;
use interlock_runtime::environment;
use interlock_store::MemoryStore;
use interlock_tooling::scenario::Case;

use self::backend::Backend;
pub use self::backend::ScriptedFacts;
pub use self::cases::load_cases;
use crate::failure::Failure;
use crate::trial::{TrialClock, start_engine};

pub struct Stage {
    pub engine: Engine,
    pub caller: Caller,
    pub facts: Arc<ScriptedFacts>,
    backends: Vec<(Arc<Tool>, Arc<Backend>)>,
    plugins: Plugins,
}

impl Stage {
    /// If it is `live`, a tool that has no script is the real one.
    pub async fn new(catalog: &Catalog, case: &Case, live: bool) -> Result<Self, Failure> {
        let is_real = |tool: &&Arc<Tool>| {
            live && tool.run.is_some() && !case.replies.contains_key(&tool.name)
        };
        let real = catalog.tools.values().filter(is_real);
        let (plugins, real) =
            Plugins::default().next((catalog, &Lock::of(catalog)?), real, false, &environment)?;
        let mut registry = Registry::default();
        let mut backends = Vec::new();
        for tool in catalog.tools.values() {
            let script = case.replies.get(&tool.name).cloned().unwrap_or_default();
            let real = real.get(&tool.name);
            let backend = Arc::new(Backend::new(
                script,
                real.map(|real| real.capability.clone()),
            ));
            // A script goes on through a read's fallbacks.
            let fallbacks = match real {
                Some(real) => real.fallbacks.clone(),
                None => vec![backend.clone() as _; tool.fallbacks.len()],
            };
            registry.register_with_fallbacks(tool.clone(), backend.clone(), fallbacks);
            backends.push((tool.clone(), backend));
        }
        let facts = Arc::new(ScriptedFacts(case.facts.clone().into()));
        let mut generation = Generation::new(catalog.clone(), registry);
        generation.stand_in = Some(facts.clone());
        let clock = TrialClock::at(case.now.unwrap_or(SystemClock.now()));
        let store = Arc::new(MemoryStore::new(clock.clone()));
        let tenant = case.tenant.as_deref().unwrap_or(Caller::DEFAULT_TENANT);
        Ok(Stage {
            engine: start_engine(Arc::new(generation), store, clock).await?,
            caller: Caller {
                subject: case.subject.clone().unwrap_or_default(),
                claims: case.claims.clone(),
                ..Caller::anonymous(tenant, &case.agent)
            },
            facts,
            backends,
            plugins,
        })
    }

    /// A tool that was called, and had nothing to answer with.
    pub fn tool_without_script(&self) -> Option<&str> {
        let (tool, _) = self
            .backends
            .iter()
            .find(|(_, backend)| backend.lacks_script())?;
        Some(&tool.name)
    }

    /// How the effects so far differ from the case's, if it states any.
    pub async fn wrong_effects(&self, case: &Case) -> Option<String> {
        let effects = case.effects.as_ref()?;
        for (tool, backend) in self.backends.iter().filter(|(tool, _)| tool.is_write()) {
            let expected = effects.get(&tool.name).cloned().unwrap_or_default();
            let landed = self.effects(tool, backend).await;
            if !has(&landed.clone().into(), &expected.clone().into()) {
                return Some(format!(
                    "{} should have the {} effects {}, and has {}: {}",
                    tool.name,
                    expected.len(),
                    expected.to_raw(),
                    landed.len(),
                    clip(landed.to_raw().as_str(), 600)
                ));
            }
        }
        None
    }

    pub async fn close(&self) {
        self.engine.drain(std::time::Duration::ZERO).await;
        for server in self.plugins.servers() {
            server.stop().await;
        }
    }

    /// A send that its contract reads as an error had none, and a backend that deduplicates has one for each call.
    async fn effects(&self, tool: &Tool, backend: &Backend) -> Vec<Json> {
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
pub fn has(found: &Json, wanted: &Json) -> bool {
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
