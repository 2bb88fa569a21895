//! A loaded catalog.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use crate::access::{Auth, Webhook};
use crate::agent::Agent;
use crate::fault::Location;
use crate::plugin::Plugin;
use crate::template::Template;
use crate::tool::Tool;

#[derive(Clone, Debug)]
pub struct Catalog {
    /// `None` for a catalog that came from no file.
    pub store: Option<Template>,
    pub auth: Option<Auth>,
    pub webhook: Option<Webhook>,
    pub retention: Duration,
    pub limits: Limits,
    /// Glob patterns for the files that it was read from.
    pub sources: Vec<String>,
    pub plugins: IndexMap<String, Plugin>,
    pub tools: IndexMap<String, Arc<Tool>>,
    /// Each with its tool's name.
    pub aliases: HashMap<String, String>,
    /// The start of its first file.
    pub at: Option<Location>,
    pub agents: IndexMap<String, Agent>,
    /// The base URL of each model API that is guarded.
    pub models: IndexMap<String, Template>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub argument_bytes: usize,
    pub argument_depth: usize,
    pub reply_bytes: usize,
    pub calls_in_flight: usize,
}

impl Catalog {
    /// Tools that came from no file, all given to the agent `default`.
    pub fn of_tools(tools: impl IntoIterator<Item = Arc<Tool>>, retention: Duration) -> Self {
        let tools: IndexMap<_, _> = tools
            .into_iter()
            .map(|tool| (tool.name.clone(), tool))
            .collect();
        Catalog {
            store: None,
            auth: None,
            webhook: None,
            retention,
            limits: Limits::default(),
            sources: Vec::new(),
            aliases: HashMap::new(),
            at: None,
            plugins: IndexMap::new(),
            models: IndexMap::new(),
            agents: IndexMap::from([Agent::default_over(&tools)]),
            tools,
        }
    }

    /// The present name of a tool that may have been renamed.
    pub fn name_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.aliases.get(name).map_or(name, String::as_str)
    }

    /// The agent that is meant where none is named.
    pub fn only_agent(&self) -> Option<&str> {
        self.agents
            .first()
            .filter(|_| self.agents.len() == 1)
            .map(|(name, _)| name.as_str())
    }

    /// The named tools, and the reads that reconcile them.
    pub fn with_reconcilers<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let tools = names
            .into_iter()
            .filter_map(|name| self.tools.get(self.name_of(name)));
        tools
            .flat_map(|tool| {
                tool.reconcile()
                    .map(|reconcile| &reconcile.read.tool)
                    .into_iter()
                    .chain([&tool.name])
            })
            .cloned()
            .collect()
    }

    /// For messages.
    pub fn agent_names(&self) -> String {
        self.agents
            .keys()
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            argument_bytes: 4 << 20,
            argument_depth: 64,
            reply_bytes: 64 << 20,
            calls_in_flight: 1024,
        }
    }
}
