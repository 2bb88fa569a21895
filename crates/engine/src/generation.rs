//! One catalog with its capabilities. A call starts and ends on one generation.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use interlock_contract::{Catalog, Tool, nearest};
use interlock_json::RawJson;

use crate::{Problem, Registered, Registry};

pub struct Generation {
    pub catalog: Catalog,
    pub(crate) registry: Registry,
    agents: HashMap<String, Toolbox>,
}

struct Toolbox {
    names: HashSet<String>,
    listed: OnceLock<RawJson>,
}

impl Generation {
    pub fn new(catalog: Catalog, registry: Registry) -> Self {
        let toolbox =
            |tools: &[String]| Toolbox { names: tools.iter().cloned().collect(), listed: OnceLock::new() };
        let agents =
            catalog.agents.iter().map(|(name, agent)| (name.clone(), toolbox(&agent.tools))).collect();
        Generation { catalog, registry, agents }
    }

    /// The array of the agent's MCP tool list.
    pub fn mcp_tools(&self, agent: &str) -> Option<&RawJson> {
        let declared = self.catalog.agents.get(agent)?;
        Some(self.agents.get(agent)?.listed.get_or_init(|| self.catalog.mcp_tools(declared)))
    }

    pub fn contract(&self, agent: &str, name: &str) -> Option<&Tool> {
        self.own_tool(agent, name).map(|tool| &*tool.contract)
    }

    fn own_tool(&self, agent: &str, name: &str) -> Option<&Registered> {
        self.registry
            .get(name)
            .filter(|_| self.agents.get(agent).is_some_and(|toolbox| toolbox.names.contains(name)))
    }

    /// Another agent's tool is as unknown as one that does not exist.
    pub(crate) fn tool(&self, agent: &str, name: &str) -> Result<&Registered, Problem> {
        self.own_tool(agent, name).ok_or_else(|| {
            let names = self
                .catalog
                .agents
                .get(agent)
                .map_or(&[][..], |agent| &agent.tools)
                .iter()
                .map(String::as_str);
            let similar = nearest(name, names.clone());
            Problem::unknown_tool(name, if similar.is_empty() { names.take(10).collect() } else { similar })
        })
    }
}
