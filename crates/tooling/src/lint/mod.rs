//! What is legal in a catalog and likely to hurt. A rule's id never changes.

mod agents;
mod overlap;
mod rules;
mod schemas;
mod tools;
mod words;

use interlock_contract::{Catalog, Lock};

pub use self::rules::*;

/// All that needs no upstream.
pub fn check(catalog: &Catalog, lock: &Lock, now: i64) -> Vec<Finding> {
    let mut findings = Vec::new();
    for change in lock
        .changes(catalog, now)
        .into_iter()
        .filter(|change| change.breaking)
    {
        let tool = catalog.tools.get(catalog.name_of(&change.tool));
        findings.extend(match change.is_forbidden() {
            true => catalog.fault_of(&change).map(|fault| Finding {
                rule: &BREAKING_CHANGE,
                fault,
            }),
            false => tool.and_then(|tool| {
                CONTRACT_CHANGE.on(
                    catalog,
                    tool,
                    format!("`{}` is locked. {}", change.tool, change.message),
                )
            }),
        });
    }
    for tool in catalog.tools.values() {
        let mut note =
            |rule: &'static Rule, message: String| findings.extend(rule.on(catalog, tool, message));
        tools::check(catalog, tool, &mut note);
        schemas::check(tool, &mut note);
    }
    findings.extend(agents::check(catalog));
    findings
}
