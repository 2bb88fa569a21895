//! One catalog with its capabilities. A call starts and ends on one generation.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use interlock_contract::{
    Agent, BuiltIn, Catalog, HistoryNeed, Role, SearchIndex, Secrets, Tool, nearest,
};
use interlock_json::RawJson;
use interlock_ledger::Problem;

use crate::ledger::{HistoryScope, HistoryUse};
use crate::notifier::Notifier;
use crate::registry::{Registered, Registry};

/// A catalog, ready to serve.
pub struct Generation {
    /// What it says.
    pub catalog: Catalog,
    /// The gateway's own credentials, which are redacted wherever a reply repeats them.
    pub secrets: Secrets,
    /// The catalog's webhook. Without one, notices are left to other gateways.
    pub notifier: Option<Arc<dyn Notifier>>,
    pub(crate) registry: Registry,
    /// The sensitive arguments of all tools.
    pub(crate) sensitive: Vec<String>,
    /// Whether some agent can close a run.
    pub(crate) can_close_runs: bool,
    /// Whether some tool's failure can halt a run.
    can_halt_runs: bool,
    /// All that any rule reads of a run.
    history: Arc<HistoryNeed>,
    agents: HashMap<String, Toolbox>,
}

/// What is worked out once for an agent.
struct Toolbox {
    names: HashSet<String>,
    listed: OnceLock<RawJson>,
    index: OnceLock<SearchIndex>,
    judges_runs: bool,
}

impl Generation {
    /// A generation with no secrets and no notifier.
    pub fn new(catalog: Catalog, registry: Registry) -> Self {
        let tools = || catalog.tools.values();
        let sensitive: HashSet<_> = tools().flat_map(|tool| tool.sensitive.clone()).collect();
        let toolbox = |(name, agent): (&String, _)| (name.clone(), Toolbox::new(&catalog, agent));
        Generation {
            secrets: Secrets::NONE,
            notifier: None,
            registry,
            sensitive: Vec::from_iter(sensitive),
            can_close_runs: catalog
                .agents
                .values()
                .any(|agent| !agent.outcomes.is_empty()),
            can_halt_runs: tools().any(|tool| tool.role == Role::Orchestration),
            history: Arc::new(whole_history_need(&catalog)),
            agents: catalog.agents.iter().map(toolbox).collect(),
            catalog,
        }
    }

    /// The agent's built-in tool of this name.
    pub fn built_in(&self, agent: &str, name: &str) -> Option<BuiltIn> {
        let built_ins = &self.catalog.agents.get(agent)?.built_ins;
        built_ins.iter().copied().find(|tool| tool.name() == name)
    }

    /// The array of the agent's MCP tool list.
    pub fn mcp_tools(&self, agent: &str) -> Option<&RawJson> {
        let declared = self.catalog.agents.get(agent)?;
        let listed = &self.agents.get(agent)?.listed;
        Some(listed.get_or_init(|| self.catalog.mcp_tools(declared)))
    }

    /// The agent's tools that best fit a query.
    pub fn search(&self, agent: &str, query: &str, limit: usize) -> Vec<&Arc<Tool>> {
        let (Some(toolbox), Some(agent)) = (self.agents.get(agent), self.catalog.agents.get(agent))
        else {
            return Vec::new();
        };
        toolbox
            .index
            .get_or_init(|| self.catalog.search_index(agent))
            .search(query, limit)
    }

    /// The contract of the agent's tool of this name or alias.
    pub fn contract(&self, agent: &str, name: &str) -> Option<&Tool> {
        self.own_tool(agent, name).map(|tool| &*tool.contract)
    }

    /// The contract of any agent's tool of this name or alias, whether or not this process runs it.
    pub fn any_contract(&self, name: &str) -> Option<&Arc<Tool>> {
        self.catalog.tools.get(self.catalog.name_of(name))
    }

    pub(crate) fn any_tool(&self, name: &str) -> Option<&Arc<Registered>> {
        self.registry.get(self.catalog.name_of(name))
    }

    pub(crate) fn own_tool(&self, agent: &str, name: &str) -> Option<&Arc<Registered>> {
        let tool = self.any_tool(name)?;
        self.agents
            .get(agent)?
            .names
            .contains(&tool.contract.name)
            .then_some(tool)
    }

    /// Another agent's tool is as unknown as one that does not exist.
    pub(crate) fn tool(&self, agent: &str, name: &str) -> Result<&Arc<Registered>, Problem> {
        if let Some(tool) = self.own_tool(agent, name) {
            return Ok(tool);
        }
        let own = self
            .catalog
            .agents
            .get(agent)
            .map_or(&[][..], |agent| &agent.tools);
        let own = own.iter().map(String::as_str);
        let mut similar = nearest(name, own.clone());
        if similar.is_empty() {
            similar = own.take(10).collect();
        }
        Err(Problem::unknown_tool(name, similar))
    }

    /// Whether any rule of the agent or its tools looks at runs.
    pub(crate) fn judges_runs(&self, agent: &str) -> bool {
        self.agents
            .get(agent)
            .is_some_and(|toolbox| toolbox.judges_runs)
    }

    /// What a call of `tool` has to do with its run's history. `None` if it has nothing.
    pub(crate) fn history_of_call(&self, tool: &Registered) -> Option<HistoryScope> {
        let contract = &tool.contract;
        let used = if let Some(need) = &tool.history {
            HistoryUse::Calls(need.clone())
        } else if contract.is_write() && self.can_halt_runs {
            HistoryUse::Halts
        } else if contract.role == Role::Orchestration || self.history.includes(&contract.name) {
            HistoryUse::AddsOnly
        } else {
            return None;
        };
        Some(self.history_scope(used))
    }

    pub(crate) fn history_scope(&self, used: HistoryUse) -> HistoryScope {
        HistoryScope {
            kept: self.history.clone(),
            used,
        }
    }
}

impl Toolbox {
    fn new(catalog: &Catalog, agent: &Agent) -> Self {
        let mut tools = agent
            .tools
            .iter()
            .filter_map(|name| catalog.tools.get(name));
        Toolbox {
            names: agent.tools.iter().cloned().collect(),
            listed: OnceLock::new(),
            index: OnceLock::new(),
            judges_runs: agent.max_calls.is_some()
                || !agent.outcomes.is_empty()
                || tools.any(|tool| tool.needs_run() || tool.role == Role::Orchestration),
        }
    }
}

fn whole_history_need(catalog: &Catalog) -> HistoryNeed {
    let of_tools = catalog
        .tools
        .values()
        .filter_map(|tool| tool.history_need());
    let of_agents = catalog.agents.values().filter_map(Agent::history_need);
    let nothing = HistoryNeed {
        tools: Some(BTreeSet::new()),
        results: false,
    };
    of_tools
        .chain(of_agents)
        .fold(nothing, |all, need| all.merge(&need))
}
