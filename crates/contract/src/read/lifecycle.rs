//! A tool's `aliases` and `deprecated`, and the `allow` of a tool or an agent.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::civil::Date;

use super::names::{Declared, check_name};
use crate::built_in::BuiltIn;
use crate::fault::Fault;
use crate::source::{Fields, Setting};
use crate::tool::{Deprecation, Tool};

/// The ids of the lint rules that `allow` can silence.
pub const LINT_WARNINGS: &[&str] = &[
    "upstream_change",
    "contract_change",
    "unused_rule",
    "one_way_release",
    "verb_resource",
    "catch_all",
    "too_many_tools",
    "description_sections",
    "no_alternative",
    "overlapping_descriptions",
    "invalid_example",
    "unkeyed_write",
    "key_without_identity",
    "irreversible_in_loop",
    "default_on_write",
    "free_text_identity",
    "bound_token",
    "nobody_can_approve",
    "numeric_id",
    "unknown_keyword",
    "provider_limits",
];

pub(super) fn aliases(fields: &Fields) -> Vec<String> {
    let alias = |item: &Setting| {
        check_name(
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
    let rule = |item: &Setting| {
        let id = item.text()?;
        if !LINT_WARNINGS.contains(&id) {
            item.unknown_name(
                "a warning that can be silenced",
                id,
                LINT_WARNINGS.iter().copied(),
            );
        }
        Some(id.to_owned())
    };
    fields.items("allow").iter().filter_map(rule).collect()
}
