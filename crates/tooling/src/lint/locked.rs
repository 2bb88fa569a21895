//! How a catalog differs from its lock.

use interlock_contract::diff::Change;
use interlock_contract::{Catalog, Lock};

use super::rules::{BREAKING_CHANGE, CONTRACT_CHANGE, Finding, RULE_LOOSENED};

pub(super) fn check(catalog: &Catalog, lock: &Lock, now: i64) -> Vec<Finding> {
    let records_rules = lock.locked.agents.is_some();
    let mut findings = Vec::new();
    for change in lock.changes(catalog, now) {
        if change.is_forbidden() {
            let rule = &BREAKING_CHANGE;
            findings.extend(
                catalog
                    .fault_of(&change)
                    .map(|fault| Finding { rule, fault }),
            );
            continue;
        }
        let tool = catalog.tools.get(catalog.name_of(&change.tool));
        if let (true, Some(tool)) = (change.breaking, tool) {
            findings.extend(CONTRACT_CHANGE.on(catalog, tool, in_words(&change)));
        }
        if records_rules && change.loosens_a_rule() {
            findings.extend(loosened(catalog, &change));
        }
    }
    findings
}

/// No `allow` silences it, since that could come with the very change.
fn loosened(catalog: &Catalog, change: &Change) -> Option<Finding> {
    let tool = catalog.tools.get(catalog.name_of(&change.tool));
    let agent = change
        .agent
        .as_ref()
        .and_then(|name| catalog.agents.get(name));
    let at = agent.and_then(|agent| agent.at.as_ref());
    let at = at
        .or(tool.and_then(|tool| tool.at.as_ref()))
        .or(catalog.at.as_ref())?;
    let mut finding = RULE_LOOSENED.at(at, in_words(change));
    finding.fault.tool = tool.map(|tool| tool.name.clone());
    Some(finding)
}

fn in_words(change: &Change) -> String {
    if change.tool.is_empty() {
        return change.message.clone();
    }
    format!("`{}` is locked. {}", change.tool, change.message)
}
