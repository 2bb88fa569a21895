//! One entry of `policies`.

use std::sync::Arc;

use indexmap::IndexMap;
use interlock_json::WriteJson;

use super::expression::{ExpressionContext, OF_A_JUDGEMENT};
use super::names::{Declared, check_name};
use super::rules;
use crate::rules::{Policy, Rules};
use crate::source::{Fields, Setting};
use crate::tool::{Effect, Role, Tool};

/// Reads the policy, and gives it to each of `tools` that it matches.
pub(super) fn read(
    setting: Setting,
    declared: &Declared,
    agents: &[&str],
    tools: &mut IndexMap<String, Tool>,
) -> Option<Policy> {
    check_name(&setting, "a policy");
    let fields = setting.fields(&[
        "match",
        "available_when",
        "checks",
        "approval",
        "rate_limit",
        "spends",
        "observe",
    ])?;
    forbid_loosening(&fields);
    let context = ExpressionContext {
        variables: &OF_A_JUDGEMENT,
        input: None,
        facts: None,
        declared,
    };
    let rules = rules::read(&fields, &context);
    let matching = fields
        .required(
            "match",
            "Say which tools it is for, such as { effect: write }.",
        )?
        .fields(&["effect", "role", "tags", "tools", "agents"])?;
    let is_named = globs(&matching, "agents");
    let named_agents = agents.iter().filter(|agent| is_named(agent));
    let rules = Arc::new(Rules {
        policy: Some(setting.name.into()),
        is_observed: rules::is_observed(&fields),
        agents: matching
            .get("agents")
            .map(|_| named_agents.map(|agent| agent.to_string()).collect()),
        ..rules
    });
    let matches = matcher(&matching);
    let has_callers = rules.agents.as_ref().is_none_or(|all| !all.is_empty());
    let mut matched = Vec::new();
    for tool in tools
        .values_mut()
        .filter(|tool| has_callers && matches(tool))
    {
        tool.policies.push(rules.clone());
        matched.push(&*tool);
    }
    check_names(&setting, &rules, &matched);
    Some(Policy {
        tools: matched.iter().map(|tool| tool.name.clone()).collect(),
        rules,
        source: setting.node.to_json().to_raw(),
        at: setting.name_at.clone(),
    })
}

fn forbid_loosening(fields: &Fields) {
    for (key, nothing) in [("approval", "never"), ("rate_limit", "none")] {
        if let Some(setting) = fields.get(key).filter(|setting| setting.is(nothing)) {
            setting.fault(
                format!("`{key}: {nothing}` has no effect in a policy, which can only tighten."),
                "Remove it.",
            );
        }
    }
}

/// A tool must fit each key of `match`, by any one of its values.
fn matcher(matching: &Fields) -> impl Fn(&Tool) -> bool + use<> {
    let effects = choices(matching, "effect", &Effect::NAMES);
    let roles = choices(matching, "role", &Role::NAMES);
    let has_tags = matching.get("tags").is_some();
    let is_tag = globs(matching, "tags");
    let is_name = globs(matching, "tools");
    move |tool| {
        effects.contains(&tool.effect)
            && roles.contains(&tool.role)
            && (!has_tags || tool.tags.iter().any(|tag| is_tag(tag)))
            // A renamed tool must not slip out of its policies.
            && (is_name(&tool.name) || tool.aliases.iter().any(|alias| is_name(alias)))
    }
}

/// All of them, if `key` is not given.
fn choices<T: Copy>(matching: &Fields, key: &str, names: &[(&str, T)]) -> Vec<T> {
    match matching.get(key) {
        Some(given) => given
            .items()
            .iter()
            .filter_map(|item| item.choice(names))
            .collect(),
        None => names.iter().map(|(_, value)| *value).collect(),
    }
}

/// It holds of every name, if `key` is not given.
fn globs(matching: &Fields, key: &str) -> impl Fn(&str) -> bool + use<> {
    let pattern = |item: &Setting| match glob::Pattern::new(item.text()?) {
        Ok(pattern) => Some(pattern),
        Err(_) => item.expected("a name, or a pattern such as \"order_*\""),
    };
    let patterns: Option<Vec<_>> = matching
        .get(key)
        .map(|given| given.items().iter().filter_map(pattern).collect());
    move |name| {
        let patterns = patterns.as_ref();
        patterns.is_none_or(|all| all.iter().any(|pattern| pattern.matches(name)))
    }
}

/// An argument or a fact that none of its tools has is a slip.
fn check_names(setting: &Setting, rules: &Rules, tools: &[&Tool]) {
    let takes = |tool: &Tool, name: &str| tool.input.may_have(name) || tool.sets_itself(name);
    let knows = |tool: &Tool, name: &str| tool.facts.iter().any(|fact| fact.name == name);
    for expression in rules.expressions().filter(|_| !tools.is_empty()) {
        let arguments = expression.fields_of("args");
        let facts = expression.fields_of("facts");
        let unknown = arguments
            .filter(|name| !tools.iter().any(|tool| takes(tool, name)))
            .map(|name| format!("args.{name}"))
            .chain(
                facts
                    .filter(|name| !tools.iter().any(|tool| knows(tool, name)))
                    .map(|name| format!("facts.{name}")),
            );
        for name in unknown {
            setting.name_fault(
                format!(
                    "No tool that the policy `{}` matches has `{name}`.",
                    setting.name
                ),
                "Correct the name, or the policy's `match`.",
            );
        }
    }
}
