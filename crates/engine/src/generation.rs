//! One catalog with its capabilities. A call starts and ends on one generation.

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use interlock_contract::{Agent, BuiltIn, Catalog, Role, SearchIndex, Tool, nearest};
use interlock_json::RawJson;

use crate::{Problem, Registered, Registry};

pub struct Generation {
    pub catalog: Catalog,
    pub(crate) registry: Registry,
    agents: HashMap<String, Toolbox>,
    /// Whether some tool's failure can halt a run.
    pub(crate) can_halt: bool,
    /// The sensitive arguments of all tools.
    pub(crate) sensitive: Vec<String>,
    derived: Derived,
}

/// A list that only grows, so that a call reads it without a lock.
#[derive(Default)]
struct Derived(OnceLock<(Arc<dyn Any + Send + Sync>, Box<Derived>)>);

struct Toolbox {
    names: HashSet<String>,
    listed: OnceLock<RawJson>,
    index: OnceLock<SearchIndex>,
    judges_runs: bool,
}

impl Generation {
    pub fn new(catalog: Catalog, registry: Registry) -> Self {
        let toolbox = |agent: &Agent| {
            let mut tools = agent
                .tools
                .iter()
                .filter_map(|name| catalog.tools.get(name));
            let judges_runs = agent.max_calls.is_some()
                || !agent.outcomes.is_empty()
                || tools.any(|tool| tool.needs_run() || tool.role == Role::Orchestration);
            Toolbox {
                names: agent.tools.iter().cloned().collect(),
                listed: OnceLock::new(),
                index: OnceLock::new(),
                judges_runs,
            }
        };
        let agents = catalog
            .agents
            .iter()
            .map(|(name, agent)| (name.clone(), toolbox(agent)))
            .collect();
        let can_halt = catalog
            .tools
            .values()
            .any(|tool| tool.role == Role::Orchestration);
        let sensitive: HashSet<_> = catalog
            .tools
            .values()
            .flat_map(|tool| tool.sensitive.clone())
            .collect();
        Generation {
            catalog,
            registry,
            agents,
            can_halt,
            sensitive: Vec::from_iter(sensitive),
            derived: Derived::default(),
        }
    }

    /// The generation's one `T`, in which a door keeps what it works out from the catalog.
    pub fn derived<T: Any + Send + Sync>(&self, make: impl FnOnce(&Self) -> T) -> Arc<T> {
        let (made, mut link) = (
            std::cell::LazyCell::new(|| Arc::new(make(self))),
            &self.derived,
        );
        loop {
            let (kept, next) = link
                .0
                .get_or_init(|| (Arc::<T>::clone(&made), Box::default()));
            match (**kept).is::<T>().then(|| kept.clone().downcast()) {
                Some(Ok(kept)) => return kept,
                _ => link = next,
            }
        }
    }

    /// As [`Generation::derived`], for what is known when the generation is made.
    pub fn attach<T: Any + Send + Sync>(&self, value: T) {
        self.derived(|_| value);
    }

    /// Whether any rule of the agent or its tools looks at runs.
    pub(crate) fn judges_runs(&self, agent: &str) -> bool {
        self.agents
            .get(agent)
            .is_some_and(|toolbox| toolbox.judges_runs)
    }

    pub fn built_in(&self, agent: &str, name: &str) -> Option<BuiltIn> {
        self.catalog
            .agents
            .get(agent)?
            .built_ins
            .iter()
            .copied()
            .find(|tool| tool.name() == name)
    }

    /// The array of the agent's MCP tool list.
    pub fn mcp_tools(&self, agent: &str) -> Option<&RawJson> {
        let declared = self.catalog.agents.get(agent)?;
        Some(
            self.agents
                .get(agent)?
                .listed
                .get_or_init(|| self.catalog.mcp_tools(declared)),
        )
    }

    /// The agent's tools that best fit a query.
    pub fn search(&self, agent: &str, query: &str, limit: usize) -> Vec<&Arc<Tool>> {
        let Some((toolbox, agent)) = self.agents.get(agent).zip(self.catalog.agents.get(agent))
        else {
            return Vec::new();
        };
        toolbox
            .index
            .get_or_init(|| self.catalog.search_index(agent))
            .search(query, limit)
    }

    pub fn contract(&self, agent: &str, name: &str) -> Option<&Tool> {
        self.own_tool(agent, name).map(|tool| &*tool.contract)
    }

    pub(crate) fn own_tool(&self, agent: &str, name: &str) -> Option<&Arc<Registered>> {
        let name = self.catalog.name_of(name);
        self.registry.get(name).filter(|_| {
            self.agents
                .get(agent)
                .is_some_and(|toolbox| toolbox.names.contains(name))
        })
    }

    /// Another agent's tool is as unknown as one that does not exist.
    pub(crate) fn tool(&self, agent: &str, name: &str) -> Result<&Arc<Registered>, Problem> {
        self.own_tool(agent, name).ok_or_else(|| {
            let names = self
                .catalog
                .agents
                .get(agent)
                .map_or(&[][..], |agent| &agent.tools)
                .iter()
                .map(String::as_str);
            let similar = nearest(name, names.clone());
            Problem::unknown_tool(
                name,
                if similar.is_empty() {
                    names.take(10).collect()
                } else {
                    similar
                },
            )
        })
    }
}
