//! An agent: a use case, and what it is given.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::built_in::BuiltIn;
use crate::expression::{Expression, HistoryNeed};
use crate::fault::Location;
use crate::pattern::Pattern;
use crate::tool::Tool;

/// One use case, and the tools that it may call.
#[derive(Clone, Debug)]
pub struct Agent {
    /// What it is for, in words for the catalog's readers.
    pub purpose: Option<String>,
    /// Its shape, in which each of its tools must be safe.
    pub pattern: Pattern,
    /// `None` for the agent of a catalog that declares none.
    pub at: Option<Location>,
    /// The lint rules that are silenced.
    pub allow: Vec<String>,
    /// The catalog does not load if it has more tools than this.
    pub max_tools: Option<usize>,
    /// The names of the catalog's tools that it may call, with globs expanded.
    pub tools: Vec<String>,
    /// The gateway's own tools that it is given.
    pub built_ins: Vec<BuiltIn>,
    /// The MCP plugins whose resources it is given.
    pub resources: Vec<String>,
    /// The MCP plugins whose prompts it is given.
    pub prompts: Vec<String>,
    /// The most calls that one run may make.
    pub max_calls: Option<u32>,
    /// The ways in which a run may end, each with what the ledger must show.
    pub outcomes: IndexMap<String, Option<Expression>>,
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
