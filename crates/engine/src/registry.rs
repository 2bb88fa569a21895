//! Tools, each a contract with the capability that runs it.

use std::sync::Arc;

use indexmap::IndexMap;
use interlock_contract::{Digest, HistoryNeed, Tool};
use interlock_ledger::{Millis, Problem};

use crate::blocking::RecentCost;
use crate::capability::Capability;

/// A tool that this process can run.
#[derive(Clone)]
pub struct Registered {
    /// Its contract.
    pub contract: Arc<Tool>,
    /// What runs it.
    pub capability: Arc<dyn Capability>,
    /// What runs each of the contract's fallbacks.
    pub fallbacks: Vec<Arc<dyn Capability>>,
    /// A digest of the contract's `run` and the capability's address.
    pub(crate) destination: String,
    /// What its rules read of a run.
    pub(crate) history: Option<HistoryNeed>,
    pub(crate) needs_preparation: bool,
    pub(crate) cost: Arc<RecentCost>,
}

/// The tools that this process can run, by name.
#[derive(Clone, Default)]
pub struct Registry(IndexMap<String, Arc<Registered>>);

impl Registered {
    /// What keeps every new call from it.
    pub(crate) fn obstacle(&self, now: Millis) -> Option<Problem> {
        if let Some(deprecation) = &self.contract.deprecated
            && deprecation.is_over(now)
        {
            return Some(Problem::retired(deprecation));
        }
        self.capability
            .quarantine()
            .map(|why| Problem::quarantined(&why))
    }

    pub(crate) fn plugin(&self) -> Option<&str> {
        self.contract.run.as_ref()?.plugin()
    }
}

impl Registry {
    /// Adds a tool, or replaces the one of its name.
    pub fn register(&mut self, contract: Arc<Tool>, capability: Arc<dyn Capability>) {
        self.register_with_fallbacks(contract, capability, Vec::new());
    }

    /// As [`Registry::register`], with a capability for each of the contract's fallbacks.
    pub fn register_with_fallbacks(
        &mut self,
        contract: Arc<Tool>,
        capability: Arc<dyn Capability>,
        fallbacks: Vec<Arc<dyn Capability>>,
    ) {
        let run = contract.source.as_raw().get("run");
        let run = run.and_then(|run| run.parse().ok()).unwrap_or_default();
        let tool = Registered {
            destination: Digest::of(&[&run.canonical(), &capability.destination()]).to_string(),
            history: contract.history_need(),
            needs_preparation: contract.needs_preparation(),
            cost: Arc::default(),
            fallbacks,
            contract,
            capability,
        };
        self.0.insert(tool.contract.name.clone(), Arc::new(tool));
    }

    /// Puts behaviour around a tool's capability. It runs after every guard of the contract.
    pub fn wrap(
        &mut self,
        name: &str,
        around: impl Fn(Arc<dyn Capability>) -> Arc<dyn Capability>,
    ) {
        if let Some(tool) = self.0.get_mut(name) {
            let capability = around(tool.capability.clone());
            *tool = Arc::new(Registered {
                capability,
                fallbacks: tool.fallbacks.iter().cloned().map(&around).collect(),
                ..Registered::clone(tool)
            });
        }
    }

    /// The tool of this name.
    pub fn get(&self, name: &str) -> Option<&Arc<Registered>> {
        self.0.get(name)
    }

    /// In the order of registration.
    pub fn list(&self) -> impl Iterator<Item = &Arc<Registered>> {
        self.0.values()
    }
}
