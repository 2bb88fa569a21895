//! Rules that can never come into play.

use std::collections::HashSet;

use interlock_contract::{Catalog, OnUnknown, Policy, Tool};

use super::rules::{Finding, UNUSED_RULE};

pub(super) fn check(catalog: &Catalog) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, policy) in &catalog.policies {
        if !matches_a_call(catalog, policy) {
            findings
                .push(UNUSED_RULE.at(&policy.at, format!("The policy `{name}` matches nothing.")));
        }
    }
    let all_rules = catalog
        .tools
        .values()
        .flat_map(|tool| tool.all_rules().chain(&tool.observing.rules));
    let spendings = all_rules.flat_map(|rules| &rules.spends);
    let spent: HashSet<_> = spendings.map(|spending| &spending.budget.name).collect();
    for (name, budget) in catalog
        .budgets
        .iter()
        .filter(|(name, _)| !spent.contains(name))
    {
        findings.push(UNUSED_RULE.at(&budget.at, format!("No tool spends the budget `{name}`.")));
    }
    for tool in catalog.tools.values() {
        if tool.already_done.is_some() && !is_resent_after_doubt(tool) {
            let message = format!(
                "`{}` has `already_done`, and is never resent after doubt.",
                tool.name
            );
            findings.extend(UNUSED_RULE.on(catalog, tool, message));
        }
    }
    findings
}

/// A policy for some agents must match a tool that one of them has.
fn matches_a_call(catalog: &Catalog, policy: &Policy) -> bool {
    let Some(agents) = &policy.rules.agents else {
        return !policy.tools.is_empty();
    };
    let agents = agents.iter().filter_map(|name| catalog.agents.get(name));
    agents
        .flat_map(|agent| &agent.tools)
        .any(|tool| policy.tools.contains(tool))
}

fn is_resent_after_doubt(tool: &Tool) -> bool {
    matches!(tool.on_unknown, OnUnknown::Retry | OnUnknown::Reconcile(_))
        && tool.idempotency.makes_resending_safe()
        && tool.retry.max_attempts > 1
}
