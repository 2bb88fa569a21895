//! Tools, each a contract with the capability that runs it.

use std::sync::Arc;

use indexmap::IndexMap;
use interlock_contract::{Digest, Tool};

use crate::path::Suspicion;
use crate::{Capability, Millis, Problem};

#[derive(Clone)]
pub struct Registered {
    pub contract: Arc<Tool>,
    pub capability: Arc<dyn Capability>,
    /// A digest of the contract's `run` and the capability's address.
    pub(crate) destination: String,
    pub(crate) suspicion: Arc<Suspicion>,
}

#[derive(Clone, Default)]
pub struct Registry(IndexMap<String, Arc<Registered>>);

impl Registered {
    /// What keeps every new call from it.
    pub(crate) fn closure(&self, now: Millis) -> Option<Problem> {
        let retired = self
            .contract
            .deprecated
            .as_ref()
            .filter(|deprecation| deprecation.is_over(now));
        retired.map(Problem::retired).or_else(|| {
            self.capability
                .quarantine()
                .map(|why| Problem::quarantined(&why))
        })
    }
}

impl Registry {
    /// Adds a tool, or replaces the one of its name.
    pub fn register(&mut self, contract: Arc<Tool>, capability: Arc<dyn Capability>) {
        let run = contract
            .source
            .as_raw()
            .get("run")
            .and_then(|run| run.parse().ok())
            .unwrap_or_default();
        let destination = Digest::of(&[&run.canonical(), &capability.destination()]).to_string();
        self.0.insert(
            contract.name.clone(),
            Arc::new(Registered {
                contract,
                capability,
                destination,
                suspicion: Arc::default(),
            }),
        );
    }

    /// Puts behaviour around a tool's capability. It runs after every guard of the contract.
    pub fn wrap(
        &mut self,
        name: &str,
        around: impl FnOnce(Arc<dyn Capability>) -> Arc<dyn Capability>,
    ) {
        if let Some(tool) = self.0.get_mut(name) {
            *tool = Arc::new(Registered {
                capability: around(tool.capability.clone()),
                ..Registered::clone(tool)
            });
        }
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Registered>> {
        self.0.get(name)
    }

    /// In the order of registration.
    pub fn list(&self) -> impl Iterator<Item = &Arc<Registered>> {
        self.0.values()
    }
}
