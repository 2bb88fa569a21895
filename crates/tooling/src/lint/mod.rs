//! What is legal in a catalog and likely to hurt. A rule's id never changes.

mod access;
mod agents;
mod locked;
mod overlap;
mod rules;
mod schemas;
mod tools;
mod unused;
mod words;

use interlock_contract::{Catalog, Lock};

pub use self::rules::*;

/// All that needs no upstream.
pub fn check(catalog: &Catalog, lock: &Lock, now: i64) -> Vec<Finding> {
    let mut findings = locked::check(catalog, lock, now);
    for tool in catalog.tools.values() {
        let mut note =
            |rule: &'static Rule, message: String| findings.extend(rule.on(catalog, tool, message));
        tools::check(catalog, tool, &mut note);
        schemas::check(tool, &mut note);
        access::check(catalog, tool, &mut note);
    }
    findings.extend(agents::check(catalog));
    findings.extend(unused::check(catalog));
    findings
}
