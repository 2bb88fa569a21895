//! One catalog with its capabilities. A call starts and ends on one generation.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use interlock_contract::{
    Agent, BuiltIn, Catalog, HistoryNeed, Omit, Role, SearchIndex, Secrets, Tool, nearest,
};
use interlock_json::{Json, RawJson};
use interlock_ledger::{Caller, Problem};

use crate::answer::Answer;
use crate::ledger::{HistoryScope, HistoryUse};
use crate::meaning::{Embedder, ToolVectors};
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
    /// The catalog's endpoint for search by meaning.
    pub embedder: Option<Arc<dyn Embedder>>,
    /// Set where facts are scripted, as in a scenario.
    pub stand_in: Option<Arc<dyn StandIn>>,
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

/// Gives facts in place of their reads.
pub trait StandIn: Send + Sync + 'static {
    /// `None` has the fact of this name read after all.
    fn fact(&self, name: &str) -> Option<Json>;

    /// The tool as which a call goes on, once one of its facts could not be had.
    fn unjudged(&self, _tool: &Registered) -> Option<Arc<Registered>> {
        None
    }

    /// Told of the check that refuses a call.
    fn note_failed_check(&self, _rule: String) {}
}

/// What is worked out once for an agent.
struct Toolbox {
    /// Those of its tools that some callers do not have.
    conditional: Vec<Arc<Tool>>,
    names: HashSet<String>,
    listed: OnceLock<RawJson>,
    index: OnceLock<SearchIndex>,
    vectors: ToolVectors,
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
            embedder: None,
            stand_in: None,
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

    /// The array of the MCP tool list that this caller gets. It is borrowed if it is the agent's whole.
    pub fn mcp_tools_for(&self, caller: &Caller) -> Option<Cow<'_, RawJson>> {
        let hidden = self.hidden_from(caller);
        if hidden.is_empty() {
            return self.mcp_tools(&caller.agent).map(Cow::Borrowed);
        }
        let mut agent = self.catalog.agents.get(&caller.agent)?.clone();
        agent.tools.retain(|name| !hidden.contains(name.as_str()));
        Some(Cow::Owned(self.catalog.mcp_tools(&agent)))
    }

    /// The array of the agent's MCP tool list, with the tools that only some of its callers have.
    pub fn mcp_tools(&self, agent: &str) -> Option<&RawJson> {
        let declared = self.catalog.agents.get(agent)?;
        let listed = &self.agents.get(agent)?.listed;
        Some(listed.get_or_init(|| self.catalog.mcp_tools(declared)))
    }

    /// The caller's tools that best fit a query.
    pub async fn search(&self, caller: &Caller, query: &str, limit: usize) -> Vec<&Arc<Tool>> {
        let name = &caller.agent;
        let (Some(toolbox), Some(agent)) = (self.agents.get(name), self.catalog.agents.get(name))
        else {
            return Vec::new();
        };
        let hidden = self.hidden_from(caller);
        let index = toolbox
            .index
            .get_or_init(|| self.catalog.search_index(agent));
        let wanted = limit.saturating_add(hidden.len());
        let mut found = index.search(query, wanted);
        if let Some(embedder) = self
            .embedder
            .as_deref()
            .filter(|_| !query.trim().is_empty())
        {
            match toolbox.vectors.closeness(embedder, index, query).await {
                Ok(closeness) => found = index.search_with(&closeness, query, wanted),
                Err(why) => {
                    let why = self.secrets.mask(&why);
                    tracing::warn!(
                        "words alone answer a search, since the embeddings endpoint failed: {why}"
                    );
                }
            }
        }
        found.retain(|tool| !hidden.contains(tool.name.as_str()));
        found.truncate(limit);
        found
    }

    /// The names of its agent's tools that `available_when` keeps from this caller.
    fn hidden_from(&self, caller: &Caller) -> HashSet<&str> {
        let toolbox = self.agents.get(&caller.agent);
        let conditional = toolbox.into_iter().flat_map(|toolbox| &toolbox.conditional);
        let hidden = conditional.filter(|tool| !caller.has(tool));
        hidden.map(|tool| tool.name.as_str()).collect()
    }

    /// All that the model never gets of this tool's results, which may be those of a read that
    /// reconciles or follows it.
    pub(crate) fn omitted_from(&self, contract: &Tool) -> Omit {
        let mut omit = contract.omit.clone();
        let reconciling = contract.reconcile().map(|reconcile| &reconcile.read);
        let following = contract.follow.as_ref().map(|follow| &follow.read);
        for read in reconciling.into_iter().chain(following) {
            if let Some(reader) = self.any_contract(&read.tool) {
                omit.add(&reader.omit);
            }
        }
        omit
    }

    /// The answer as a model may get it.
    pub fn trim(&self, answer: Answer) -> Answer {
        let contract = self.any_contract(&answer.tool);
        let omit = contract.map(|contract| self.omitted_from(contract));
        answer.without(&omit.unwrap_or_default())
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
    pub(crate) fn tool(&self, caller: &Caller, name: &str) -> Result<&Arc<Registered>, Problem> {
        let tool = self.own_tool(&caller.agent, name);
        tool.ok_or_else(|| self.unknown_tool(caller, name))
    }

    pub(crate) fn unknown_tool(&self, caller: &Caller, name: &str) -> Problem {
        let hidden = self.hidden_from(caller);
        let agent = self.catalog.agents.get(&caller.agent);
        let own = agent.into_iter().flat_map(|agent| &agent.tools);
        let own = own
            .map(String::as_str)
            .filter(|name| !hidden.contains(name));
        let mut similar = nearest(name, own.clone());
        if similar.is_empty() {
            similar = own.take(10).collect();
        }
        Problem::unknown_tool(name, similar)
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
            conditional: tools
                .clone()
                .filter(|tool| tool.is_conditional())
                .cloned()
                .collect(),
            names: agent.tools.iter().cloned().collect(),
            listed: OnceLock::new(),
            index: OnceLock::new(),
            vectors: ToolVectors::default(),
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
