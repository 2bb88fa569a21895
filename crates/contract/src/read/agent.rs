//! One entry of `agents`.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use super::expression::{self, ExpressionContext};
use super::names::{Declared, check_name};
use crate::agent::Agent;
use crate::built_in::BuiltIn;
use crate::expression::Expression;
use crate::pattern::Pattern;
use crate::source::Setting;
use crate::tool::Tool;

/// `tools` lacks those that had faults; `declared` names them all.
pub(super) fn read(
    setting: Setting,
    declared: &Declared,
    tools: &IndexMap<String, Arc<Tool>>,
) -> Option<Agent> {
    let name = setting.name;
    check_name(&setting, "an agent");
    let fields = setting.fields(&[
        "purpose",
        "pattern",
        "tools",
        "max_tools",
        "max_calls",
        "outcomes",
        "discovery",
        "resources",
        "prompts",
        "allow",
    ])?;
    let pattern = fields
        .get("pattern")
        .map_or(Some(Pattern::Loop), |pattern| {
            pattern.choice(&Pattern::NAMES)
        });
    if let Some(pattern) = pattern.filter(|pattern| *pattern != Pattern::Loop) {
        let message = format!(
            "The agent `{name}` follows the pattern `{}` and has no `max_calls`.",
            pattern.name()
        );
        fields.required_as(
            "max_calls",
            &message,
            "Say how many calls one run may make.",
        );
    }

    let context = ExpressionContext {
        variables: &["calls", "caller", "now", "message"],
        input: None,
        facts: None,
        declared,
    };
    let outcomes = fields
        .entries("outcomes")
        .iter()
        .map(|setting| (setting.name.into(), outcome(setting, &context)))
        .collect();
    let listed = fields
        .required("tools", "List the tools that it may call; globs work.")?
        .items();
    let (finishing, listed): (Vec<_>, Vec<_>) = listed
        .into_iter()
        .partition(|item| item.is(BuiltIn::FinishRun.name()));
    if let Some(item) = finishing
        .first()
        .filter(|_| fields.entries("outcomes").is_empty())
    {
        item.fault(
            "`finish_run` could accept no message.",
            "Give the agent `outcomes`.",
        );
    }

    let mut own = IndexSet::new();
    for item in listed {
        for tool in matching(&item, declared).unwrap_or_default() {
            if let Some(pattern) = pattern.filter(|pattern| {
                tools
                    .get(tool)
                    .is_some_and(|tool| !tool.safe_in.contains(pattern))
            }) {
                let message = format!(
                    "`{tool}` is not safe in `{}`, the pattern of the agent `{name}`.",
                    pattern.name()
                );
                item.fault(
                    message,
                    "Take it from the agent, or add the pattern to the tool's `safe_in`.",
                );
            }
            own.insert(tool.to_owned());
        }
    }
    if let Some(cap) = fields.get("max_tools")
        && let Some(most) = cap
            .number::<usize>(1..=1_000_000)
            .filter(|most| own.len() > *most)
    {
        cap.fault(
            format!(
                "The agent `{name}` has {} tools, and `max_tools` is {most}.",
                own.len()
            ),
            "Give it fewer, or split it in two.",
        );
    }
    let mut agent = Agent::with_tools(own.iter().filter_map(|name| tools.get(name)));
    agent
        .built_ins
        .extend(finishing.first().map(|_| BuiltIn::FinishRun));
    if fields
        .get("discovery")
        .and_then(|how| how.choice(&[("list", false), ("search", true)]))
        == Some(true)
    {
        agent.built_ins.splice(
            ..0,
            [
                BuiltIn::SearchTools,
                BuiltIn::CallReadTool,
                BuiltIn::CallWriteTool,
            ],
        );
    }
    let granted = |key| {
        let plugins: IndexSet<_> = fields
            .items(key)
            .iter()
            .filter_map(|item| mcp_plugin(item, declared))
            .collect();
        plugins.into_iter().collect()
    };
    Some(Agent {
        at: Some(setting.name_at.clone()),
        allow: super::lifecycle::allow(&fields),
        max_tools: fields
            .get("max_tools")
            .and_then(|most| most.number(1..=1_000_000)),
        resources: granted("resources"),
        prompts: granted("prompts"),
        purpose: fields.get("purpose").and_then(|purpose| purpose.prose()),
        max_calls: fields
            .get("max_calls")
            .and_then(|most| most.number(1..=1_000_000)),
        pattern: pattern?,
        outcomes,
        ..agent
    })
}

fn mcp_plugin(item: &Setting, declared: &Declared) -> Option<String> {
    let name = item.text()?;
    match declared.plugins.get(name) {
        None => item.unknown_name("a plugin", name, declared.plugins.keys().copied()),
        Some(Some(plugin)) if !plugin.is_mcp() => {
            item.fault(
                format!("The plugin `{name}` has no {}.", item.name),
                "Only an `mcp` plugin does.",
            );
        }
        Some(Some(plugin)) if plugin.has_user_tokens() => item.fault(
            format!("The plugin `{name}` has a `token_service`, which serves only tool calls."),
            format!(
                "Declare the server a second time, with other credentials, for its {}.",
                item.name
            ),
        ),
        Some(_) => {}
    }
    Some(name.into())
}

fn outcome(setting: &Setting, context: &ExpressionContext) -> Option<Expression> {
    check_name(setting, "an outcome");
    expression::read(&setting.fields(&["when"])?.get("when")?, context)
}

fn matching<'a>(item: &Setting, declared: &Declared<'a>) -> Option<Vec<&'a str>> {
    let text = item.text()?;
    if let Some((name, _)) = declared.tools.get_key_value(text) {
        return Some(vec![name]);
    }
    let pattern = glob::Pattern::new(text)
        .ok()
        .or_else(|| item.expected("a tool's name, or a pattern such as \"order_*\""))?;
    let found: Vec<_> = declared
        .tools
        .keys()
        .copied()
        .filter(|name| pattern.matches(name))
        .collect();
    if found.is_empty() {
        item.unknown_name(
            "a tool, or a pattern that matches one",
            text,
            declared.tools.keys().copied(),
        );
    }
    Some(found)
}
