//! Rules on an agent's list as a whole.

use std::collections::HashSet;

use interlock_contract::{Catalog, Terms, Tool};

use super::rules::{Finding, OVERLAPPING_DESCRIPTIONS, TOO_MANY_TOOLS};

const MAX_TOOLS: usize = 10;
/// The share of two descriptions' terms that both have.
const OVERLAP: f64 = 0.7;

pub(super) fn check(catalog: &Catalog) -> Vec<Finding> {
    let (mut findings, mut pairs, mut terms) = (Vec::new(), HashSet::new(), Terms::default());
    for (name, agent) in &catalog.agents {
        let is_allowed = agent.searches() || agent.allow.iter().any(|id| id == TOO_MANY_TOOLS.id);
        if let Some(at) = agent
            .at
            .as_ref()
            .or(catalog.at.as_ref())
            .filter(|_| agent.tools.len() > MAX_TOOLS && !is_allowed)
        {
            findings.push(TOO_MANY_TOOLS.at(
                at,
                format!("The agent `{name}` has {} tools.", agent.tools.len()),
            ));
        }
        let index = catalog.search_index(agent);
        for tool in agent
            .tools
            .iter()
            .filter_map(|name| catalog.tools.get(name))
            .filter(|tool| tool.deprecated.is_none())
        {
            let own = terms_of(tool, &mut terms);
            let near = index.search(&tool.description.summary, 4);
            let twin = near
                .into_iter()
                .filter(|other| other.name != tool.name && other.deprecated.is_none())
                .find(|other| {
                    let theirs = terms_of(other, &mut terms);
                    own.intersection(&theirs).count() as f64
                        > OVERLAP * own.union(&theirs).count() as f64
                });
            if let Some(twin) =
                twin.filter(|twin| !pairs.contains(&(twin.name.clone(), tool.name.clone())))
                && pairs.insert((tool.name.clone(), twin.name.clone()))
            {
                findings.extend(OVERLAPPING_DESCRIPTIONS.on(
                    catalog,
                    tool,
                    format!("`{}` is described much as `{}` is.", tool.name, twin.name),
                ));
            }
        }
    }
    findings
}

fn terms_of(tool: &Tool, terms: &mut Terms) -> HashSet<String> {
    let mut found = HashSet::new();
    for text in [&tool.description.summary]
        .into_iter()
        .chain(&tool.description.when_to_use)
    {
        terms.each(text, |term| found.extend([term.to_owned()]));
    }
    found
}
