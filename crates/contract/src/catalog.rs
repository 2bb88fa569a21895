//! A loaded catalog.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use crate::access::{Auth, Webhook};
use crate::agent::Agent;
use crate::fault::Location;
use crate::model::Embeddings;
use crate::model::Model;
use crate::plugin::Plugin;
use crate::rules::{Budget, Policy};
use crate::template::Template;
use crate::tool::Tool;

/// The contracts, plugins, agents and settings of one gateway. Environment variables are not yet read
/// in.
#[derive(Clone, Debug)]
pub struct Catalog {
    /// `None` for a catalog that came from no file.
    pub store: Option<Template>,
    /// `None` if callers need no credential.
    pub auth: Option<Auth>,
    /// The origins of the web pages that may call it.
    pub cors_origins: Vec<Template>,
    /// Whom to tell when a call needs a person.
    pub webhook: Option<Webhook>,
    /// Set if tools are also searched by meaning.
    pub embeddings: Option<Embeddings>,
    /// How long a settled call, and its keys, are kept.
    pub retention: Duration,
    /// Bounds on the size and number of calls.
    pub limits: Limits,
    /// Glob patterns for the files that it was read from.
    pub sources: Vec<String>,
    /// The backends that run its tools, by name.
    pub plugins: IndexMap<String, Plugin>,
    /// The contracts by name, in the order of declaration.
    pub tools: IndexMap<String, Arc<Tool>>,
    /// The caps on sums, by name.
    pub budgets: IndexMap<String, Arc<Budget>>,
    /// The rules that several tools share, by name. Each tool has those that match it.
    pub policies: IndexMap<String, Policy>,
    /// Each with its tool's name.
    pub aliases: HashMap<String, String>,
    /// The start of its first file.
    pub at: Option<Location>,
    /// By name. A catalog that declares none has the agent `default`.
    pub agents: IndexMap<String, Agent>,
    /// The model APIs that are guarded, by name.
    pub models: IndexMap<String, Model>,
}

/// The catalog's `limits`, which hold for all of its tools.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The longest text of one call's arguments.
    pub argument_bytes: usize,
    /// The deepest nesting of one call's arguments.
    pub argument_depth: usize,
    /// The largest reply that is taken from a backend.
    pub reply_bytes: usize,
    /// How many calls one process works on at once.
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
            cors_origins: Vec::new(),
            webhook: None,
            embeddings: None,
            retention,
            limits: Limits::default(),
            sources: Vec::new(),
            aliases: HashMap::new(),
            at: None,
            plugins: IndexMap::new(),
            models: IndexMap::new(),
            budgets: IndexMap::new(),
            policies: IndexMap::new(),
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

    /// The named tools, and the reads that the gateway makes for them.
    pub fn with_their_reads<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let mut needed: IndexSet<_> = names
            .into_iter()
            .map(|name| self.name_of(name).to_owned())
            .collect();
        let mut place = 0;
        while let Some(name) = needed.get_index(place) {
            let reads = self
                .tools
                .get(name)
                .into_iter()
                .flat_map(|tool| tool.reads());
            needed.extend(reads.map(|read| read.tool.clone()));
            place += 1;
        }
        needed.into_iter().collect()
    }

    /// A copy for a trial, in which each contract is changed.
    pub fn with_each_tool(&self, change: impl Fn(&mut Tool)) -> Catalog {
        let mut copy = self.clone();
        for tool in copy.tools.values_mut() {
            change(Arc::make_mut(tool));
        }
        copy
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
