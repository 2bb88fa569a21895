//! A loaded catalog.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use crate::{BuiltIn, Expression, HistoryNeed, Location, Plugin, Tool};

#[derive(Clone, Debug)]
pub struct Catalog {
    /// `None` for a catalog that came from no file.
    pub store: Option<crate::Template>,
    pub auth: Option<crate::Auth>,
    pub webhook: Option<crate::Webhook>,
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
    pub models: IndexMap<String, crate::Template>,
}

/// One use case, and the tools that it may call.
#[derive(Clone, Debug)]
pub struct Agent {
    pub purpose: Option<String>,
    pub pattern: Pattern,
    /// `None` for the agent of a catalog that declares none.
    pub at: Option<Location>,
    pub allow: Vec<String>,
    pub max_tools: Option<usize>,
    pub tools: Vec<String>,
    pub built_ins: Vec<BuiltIn>,
    /// The MCP plugins whose resources, and whose prompts, it is given.
    pub resources: Vec<String>,
    pub prompts: Vec<String>,
    /// In one run.
    pub max_calls: Option<u32>,
    /// The ways in which a run may end, each with what the ledger must show.
    pub outcomes: IndexMap<String, Option<Expression>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Chain,
    Routing,
    Parallel,
    Workers,
    Evaluator,
    Loop,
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

impl Agent {
    /// The one agent of a catalog that declares none.
    pub(crate) fn default_over(tools: &IndexMap<String, Arc<Tool>>) -> (String, Agent) {
        let safe = tools
            .values()
            .filter(|tool| tool.safe_in.contains(&Pattern::Loop));
        ("default".into(), Agent::with_tools(safe))
    }

    /// A loop with no budget.
    pub(crate) fn with_tools<'a>(tools: impl Iterator<Item = &'a Arc<Tool>> + Clone) -> Agent {
        Agent {
            purpose: None,
            at: None,
            allow: Vec::new(),
            max_tools: None,
            pattern: Pattern::Loop,
            built_ins: tools
                .clone()
                .any(|tool| tool.can_wait() || tool.output_cap.is_some())
                .then_some(BuiltIn::GetResult)
                .into_iter()
                .collect(),
            tools: tools.map(|tool| tool.name.clone()).collect(),
            resources: Vec::new(),
            prompts: Vec::new(),
            max_calls: None,
            outcomes: IndexMap::new(),
        }
    }

    /// How much of the run its outcomes read. `None` if they read none.
    pub fn history_need(&self) -> Option<HistoryNeed> {
        let conditions = self.outcomes.values().flatten();
        HistoryNeed::merge_all(conditions.filter_map(Expression::history_need))
    }

    /// Whether it is given the three search tools in place of its list.
    pub fn searches(&self) -> bool {
        self.built_ins.contains(&BuiltIn::SearchTools)
    }

    /// For messages: how a final message may start.
    pub fn outcome_prefixes(&self) -> String {
        self.outcomes
            .keys()
            .map(|name| format!("\"{name}:\""))
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl Pattern {
    pub const NAMES: [(&str, Pattern); 6] = [
        ("chain", Pattern::Chain),
        ("routing", Pattern::Routing),
        ("parallel", Pattern::Parallel),
        ("workers", Pattern::Workers),
        ("evaluator", Pattern::Evaluator),
        ("loop", Pattern::Loop),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES
            .iter()
            .find(|(_, pattern)| *pattern == self)
            .map_or("", |(name, _)| name)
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
