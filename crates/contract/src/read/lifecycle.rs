//! A tool's `aliases` and `deprecated`, and the `allow` of a tool or an agent.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::civil::Date;

use super::Declared;
use super::setting::{Fields, Setting};
use crate::lint::{RULES, Severity};
use crate::{BuiltIn, Deprecation, Fault, Tool};

pub(super) fn aliases(fields: &Fields) -> Vec<String> {
    let alias = |item: &Setting| {
        super::check_name(
            &Setting {
                name: item.text()?,
                ..*item
            },
            "a tool",
        );
        item.text().map(String::from)
    };
    fields.items("aliases").iter().filter_map(alias).collect()
}

/// Each alias with its tool's name.
pub(super) fn all_aliases(
    declared: &Declared,
    tools: &IndexMap<String, Arc<Tool>>,
) -> HashMap<String, String> {
    let mut aliases = HashMap::new();
    for (tool, setting) in tools
        .values()
        .filter_map(|tool| Some((tool, declared.tools.get(tool.name.as_str())?)))
    {
        for alias in &tool.aliases {
            let is_taken = declared.tools.contains_key(alias.as_str())
                || BuiltIn::ALL.iter().any(|tool| tool.name() == alias);
            if aliases.insert(alias.clone(), tool.name.clone()).is_some() || is_taken {
                let message = format!("The alias `{alias}` already names a tool.");
                setting.report(Fault::new(
                    &setting.node.nearest_to("/aliases").at,
                    message,
                    "A name may mean only one.",
                ));
            }
        }
    }
    aliases
}

pub(super) fn deprecation(setting: Setting, declared: &Declared) -> Option<Deprecation> {
    let fields = setting.fields(&["since", "sunset", "use"])?;
    let date = |key| {
        let given = fields.get(key)?;
        given
            .node
            .text()
            .and_then(|text| Date::strptime("%Y-%m-%d", text).ok())
            .or_else(|| given.expected("a date such as 2027-01-31"))
    };
    let (since, sunset) = (date("since"), date("sunset"));
    if since
        .zip(sunset)
        .is_some_and(|(since, sunset)| sunset < since)
    {
        setting.name_fault(
            "The sunset comes before the deprecation.",
            "Correct one of the dates.",
        );
    }
    let successor = fields.get("use").and_then(|named| {
        let name = named.text()?;
        let others = || {
            declared
                .tools
                .keys()
                .copied()
                .filter(|other| Some(*other) != setting.tool)
        };
        if others().all(|other| other != name) {
            named.unknown_name("another tool", name, others());
        }
        Some(name.to_owned())
    });
    Some(Deprecation { sunset, successor })
}

pub(super) fn allow(fields: &Fields) -> Vec<String> {
    let warnings = || {
        RULES
            .iter()
            .filter(|rule| rule.severity == Severity::Warning)
            .map(|rule| rule.id)
    };
    let rule = |item: &Setting| {
        let id = item.text()?;
        if warnings().all(|known| known != id) {
            item.unknown_name("a warning that can be silenced", id, warnings());
        }
        Some(id.to_owned())
    };
    fields.items("allow").iter().filter_map(rule).collect()
}
