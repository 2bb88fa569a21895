//! Rules on an agent's list as a whole.

use std::collections::HashSet;

use interlock_contract::Catalog;

use super::overlap::overlapping;
use super::rules::{Finding, OVERLAPPING_DESCRIPTIONS, TOO_MANY_TOOLS};

const MAX_TOOLS: usize = 10;

pub(super) fn check(catalog: &Catalog) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut reported = HashSet::new();
    for (name, agent) in &catalog.agents {
        let is_allowed = agent.searches() || agent.allow.iter().any(|id| id == TOO_MANY_TOOLS.id);
        if agent.tools.len() > MAX_TOOLS
            && !is_allowed
            && let Some(at) = agent.at.as_ref().or(catalog.at.as_ref())
        {
            let message = format!("The agent `{name}` has {} tools.", agent.tools.len());
            findings.push(TOO_MANY_TOOLS.at(at, message));
        }
        let tools = agent
            .tools
            .iter()
            .filter_map(|name| catalog.tools.get(name));
        let current: Vec<_> = tools
            .map(|tool| &**tool)
            .filter(|tool| tool.deprecated.is_none())
            .collect();
        for (tool, twin) in overlapping(&current) {
            if !reported.contains(&(&twin.name, &tool.name))
                && reported.insert((&tool.name, &twin.name))
            {
                let message = format!("`{}` is described much as `{}` is.", tool.name, twin.name);
                findings.extend(OVERLAPPING_DESCRIPTIONS.on(catalog, tool, message));
            }
        }
    }
    findings
}
