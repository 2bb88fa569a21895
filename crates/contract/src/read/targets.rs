//! Holds what a contract says of other tools against those tools, once all are read.

use indexmap::IndexMap;
use interlock_json::Json;

use super::names::Declared;
use crate::failure::FollowUp;
use crate::fault::Fault;
use crate::rules::Rules;
use crate::source::Setting;
use crate::tool::{Effect, Identity, Tool};

/// What is wrong, and its cure.
type Misfit = (String, &'static str);

pub(super) fn check(declared: &Declared, tools: &IndexMap<String, Tool>) {
    for tool in tools.values() {
        let Some(setting) = declared.tools.get(tool.name.as_str()) else {
            continue;
        };
        let report = |pointer: &str, misfits: Vec<Misfit>| {
            for (message, cure) in misfits {
                let fault = Fault::new(&setting.node.nearest_to(pointer).at, message, cure);
                let owner = Setting {
                    tool: Some(&tool.name),
                    ..*setting
                };
                owner.report(fault);
            }
        };
        let against = |call: &FollowUp, misfits: &dyn Fn(&FollowUp, &Tool) -> Vec<Misfit>| {
            let target = tools.get(&call.tool);
            target
                .map(|target| misfits(call, target))
                .unwrap_or_default()
        };
        report("", defaults_that_rules_would_miss(tool));
        if let Some(reconcile) = tool.reconcile() {
            let misfits = |call: &_, target: &_| of_read(call, target, "a reconciling read");
            report(
                "/on_unknown/reconcile/tool",
                against(&reconcile.read, &misfits),
            );
        }
        if let Some(follow) = &tool.follow {
            let misfits = |call: &_, target: &_| of_read(call, target, "a following read");
            report("/follow/tool", against(&follow.read, &misfits));
        }
        if let Some(count) = &tool.effect_count {
            let misfits = |call: &_, target: &_| of_read(call, target, "a counting read");
            report("/drill/count/tool", against(&count.read, &misfits));
        }
        for fact in &tool.facts {
            if let Some(read) = fact.read() {
                report(
                    &format!("/facts/{}/tool", fact.name),
                    against(read, &of_fact),
                );
            }
        }
        if let Some(undo) = &tool.rollback {
            report("/rollback/tool", against(undo, &of_rollback));
        }
        for (place, release) in tool.releases.iter().enumerate() {
            report(
                &format!("/releases/{place}/tool"),
                against(release, &of_release),
            );
        }
        for rules in tool.all_rules() {
            for (place, check) in rules.checks.iter().enumerate() {
                let hidden = check
                    .otherwise
                    .paths()
                    .filter(|path| is_hidden(tool, path, tools));
                let pointer = match rules.policy {
                    Some(_) => String::new(),
                    None => format!("/checks/{place}/else"),
                };
                report(&pointer, hidden.map(|path| telling(rules, path)).collect());
            }
        }
    }
}

/// A function fills in its defaults after the call has been judged without them.
fn defaults_that_rules_would_miss(tool: &Tool) -> Vec<Misfit> {
    if tool.application().is_none() {
        return Vec::new();
    }
    let is_judged = |name: &String| {
        let identity = &tool.idempotency.identity;
        let mut expressions = tool.all_rules().flat_map(Rules::expressions);
        matches!(identity, Some(Identity::Of(names)) if names.contains(name))
            || expressions.any(|rule| rule.reads_field("args", name))
    };
    let mut misfits = Vec::new();
    for (name, schema) in tool.input.json().entries("properties") {
        if schema
            .get("default")
            .is_some_and(|value| *value != Json::Null)
            && is_judged(name)
        {
            misfits.push((
                format!("`{name}` has a default, which its rules and its identity would not see."),
                "Make the parameter required.",
            ));
        }
    }
    misfits
}

fn of_rollback(call: &FollowUp, target: &Tool) -> Vec<Misfit> {
    if target.effect != Effect::Write {
        return vec![(
            format!("`{}` is not a write.", target.name),
            "Roll back with a write.",
        )];
    }
    of_arguments(call, target)
}

/// `role` is what the read is used as.
fn of_read(call: &FollowUp, target: &Tool, role: &str) -> Vec<Misfit> {
    let name = &target.name;
    if target.effect != Effect::Read {
        return vec![(
            format!("`{name}` is not a read."),
            "Name a tool that changes nothing.",
        )];
    }
    let mut misfits = of_arguments(call, target);
    if target.can_be_gated() || target.needs_run() {
        misfits.push((
            format!("`{name}` needs an approval or a run, and {role} has neither."),
            "Give the read a contract of its own with no such rule, and keep it out of policies that add one.",
        ));
    }
    if target.follow.is_some() {
        misfits.push((
            format!("`{name}` is itself followed, and {role} must answer at once."),
            "Give the read a contract of its own.",
        ));
    }
    misfits
}

fn of_fact(call: &FollowUp, target: &Tool) -> Vec<Misfit> {
    let mut misfits = of_read(call, target, "the read of a fact");
    if !target.is_write() && !target.facts.is_empty() {
        misfits.push((
            format!(
                "`{}` has facts of its own, so it cannot give one.",
                target.name
            ),
            "Give the read a contract of its own, without `facts`.",
        ));
    }
    misfits
}

fn of_arguments(call: &FollowUp, target: &Tool) -> Vec<Misfit> {
    let name = &target.name;
    let mut misfits = Vec::new();
    for (argument, _) in &call.arguments {
        if !target.input.may_have(argument) || target.sets_itself(argument) {
            let message = format!("`{argument}` is not an argument of `{name}`.");
            misfits.push((message, "Correct it under `arguments`."));
        }
    }
    for argument in target.input.properties() {
        let is_key = target.idempotency.key.as_deref() == Some(argument);
        if target.input.requires(argument) && !gives(call, argument) && !is_key {
            let message = format!("`{name}` requires `{argument}`.");
            misfits.push((message, "Add it under `arguments`."));
        }
    }
    misfits
}

/// An identity that lacks a part, or has one too many, would never match.
fn of_release(release: &FollowUp, target: &Tool) -> Vec<Misfit> {
    let name = &target.name;
    let rules = &target.idempotency;
    let parts: Vec<&str> = match &rules.identity {
        Some(Identity::Of(names)) => names.iter().map(String::as_str).collect(),
        Some(Identity::All) => {
            let arguments = target.input.properties();
            let required = arguments.filter(|argument| target.input.requires(argument));
            required
                .filter(|argument| rules.compares(argument))
                .collect()
        }
        None => {
            let message = format!("`{name}` has no `identity` to release.");
            return vec![(message, "Name a write whose `idempotency` has one.")];
        }
    };
    let is_part = |argument: &str| match rules.identity {
        Some(Identity::All) => {
            rules.compares(argument)
                && (target.input.may_have(argument) || target.sets_itself(argument))
        }
        _ => parts.contains(&argument),
    };
    let mut misfits = Vec::new();
    for (argument, _) in release.arguments.iter().filter(|(name, _)| !is_part(name)) {
        let message = format!("`{argument}` is not part of the identity of `{name}`.");
        misfits.push((message, "Correct it under `identity`."));
    }
    for part in &parts {
        if !gives(release, part) && !target.sets_itself(part) {
            let message = format!("The identity of `{name}` also has `{part}`.");
            misfits.push((message, "Add it under `identity`."));
        }
    }
    misfits
}

fn gives(call: &FollowUp, argument: &str) -> bool {
    call.arguments.iter().any(|(given, _)| given == argument)
}

/// `path` starts with `args` or `facts`.
fn is_hidden(tool: &Tool, path: &[String], tools: &IndexMap<String, Tool>) -> bool {
    let is_sensitive_in = |tool: &Tool| path[1..].iter().any(|step| tool.sensitive.contains(step));
    let fact = tool
        .facts
        .iter()
        .find(|fact| path[0] == "facts" && fact.name == path[1]);
    let reader = fact.and_then(|fact| tools.get(&fact.read()?.tool));
    is_sensitive_in(tool)
        || reader.is_some_and(|reader| is_sensitive_in(reader) || reader.omit.hides(&path[2..]))
}

fn telling(rules: &Rules, path: &[String]) -> Misfit {
    let whose = match &rules.policy {
        Some(policy) => format!("An `else` of the policy `{policy}`"),
        None => "This `else`".into(),
    };
    (
        format!(
            "{whose} would tell the model `{}`, which is omitted or sensitive.",
            path.join(".")
        ),
        "Take it out of the text.",
    )
}
