//! Tools, each a contract with the capability that runs it.

use std::sync::Arc;

use indexmap::IndexMap;
use interlock_contract::Tool;

use crate::Capability;

#[derive(Clone)]
pub struct Registered {
    pub contract: Arc<Tool>,
    pub capability: Arc<dyn Capability>,
}

#[derive(Clone, Default)]
pub struct Registry(IndexMap<String, Registered>);

impl Registry {
    /// Adds a tool, or replaces the one of its name.
    pub fn register(&mut self, contract: Arc<Tool>, capability: Arc<dyn Capability>) {
        self.0.insert(contract.name.clone(), Registered { contract, capability });
    }

    pub fn get(&self, name: &str) -> Option<&Registered> {
        self.0.get(name)
    }

    /// In the order of registration.
    pub fn list(&self) -> impl Iterator<Item = &Registered> {
        self.0.values()
    }
}
