//! Takes what has `observe: true` out of a tool's rules, with the facts that nothing else needs.

use std::collections::HashSet;
use std::sync::Arc;

use crate::expression::Expression;
use crate::fact::Fact;
use crate::rules::Rules;
use crate::tool::Tool;

pub(super) fn set_apart(tool: &mut Tool) {
    let mut observed = Vec::from_iter(take_observed(&mut tool.rules));
    for mut policy in std::mem::take(&mut tool.policies) {
        if policy.is_observed {
            observed.push(Rules::clone(&policy));
            continue;
        }
        if has_observed(&policy) {
            observed.extend(take_observed(Arc::make_mut(&mut policy)));
        }
        tool.policies.push(policy);
    }
    tool.observing.rules = observed;

    let late_binds = tool.late_binds().filter(|(name, _)| {
        let mut rules = tool.observing.expressions();
        rules.any(|rule| rule.reads_field("args", name))
    });
    let watching = tool
        .observing
        .expressions()
        .chain(late_binds.map(|(_, value)| value));
    let mut watched = read_by(&tool.facts, watching);
    add_their_needs(&mut watched, &tool.facts);
    let mut only_watched = watched.clone();
    only_watched.extend(told_by(&tool.observing.rules));
    add_their_needs(&mut only_watched, &tool.facts);

    // A fact that no rule names is still read, since a call is refused if it cannot be had.
    let mut enforced = read_by(&tool.facts, enforced_expressions(tool).into_iter());
    enforced.extend(told_by(tool.all_rules()));
    let names = tool.facts.iter().map(|fact| fact.name.clone());
    enforced.extend(names.filter(|name| !only_watched.contains(name)));
    add_their_needs(&mut enforced, &tool.facts);

    tool.observing.facts.clone_from(&tool.facts);
    tool.observing
        .facts
        .retain(|fact| watched.contains(&fact.name));
    tool.facts.retain(|fact| enforced.contains(&fact.name));
}

fn has_observed(rules: &Rules) -> bool {
    rules.checks.iter().any(|check| check.is_observed)
        || rules
            .spends
            .iter()
            .any(|spending| spending.budget.is_observed)
}

fn take_observed(rules: &mut Rules) -> Option<Rules> {
    has_observed(rules).then(|| Rules {
        policy: rules.policy.clone(),
        agents: rules.agents.clone(),
        is_observed: true,
        checks: rules
            .checks
            .extract_if(.., |check| check.is_observed)
            .collect(),
        spends: rules
            .spends
            .extract_if(.., |spending| spending.budget.is_observed)
            .collect(),
        ..Rules::default()
    })
}

/// Every expression that bears on a call's answer, but for the facts' own.
fn enforced_expressions(tool: &Tool) -> Vec<&Expression> {
    let mut all = Vec::from_iter(tool.all_rules().flat_map(Rules::expressions));
    let mut calls = Vec::from_iter(tool.releases.iter().chain(&tool.rollback));
    all.extend(tool.bind.iter().map(|(_, value)| value));
    all.extend(tool.errors.iter().flat_map(|error| &error.when));
    all.extend(&tool.already_done);
    if let Some(reconcile) = tool.reconcile() {
        calls.push(&reconcile.read);
        all.extend(reconcile.result.iter().chain([&reconcile.happened]));
    }
    if let Some(follow) = &tool.follow {
        calls.push(&follow.read);
        all.extend([&follow.when, &follow.done]);
        all.extend(follow.failed.iter().chain(&follow.result));
    }
    if let Some(count) = &tool.effect_count {
        calls.push(&count.read);
        all.push(&count.value);
    }
    all.extend(
        calls
            .into_iter()
            .flat_map(|call| &call.arguments)
            .map(|(_, value)| value),
    );
    all
}

fn read_by<'a>(
    facts: &[Fact],
    expressions: impl Iterator<Item = &'a Expression>,
) -> HashSet<String> {
    let mut names = HashSet::new();
    for expression in expressions {
        let read = facts
            .iter()
            .filter(|fact| expression.reads_field("facts", &fact.name));
        names.extend(read.map(|fact| fact.name.clone()));
    }
    names
}

/// The facts that an `else` quotes.
fn told_by<'a>(all_rules: impl IntoIterator<Item = &'a Rules>) -> Vec<String> {
    let checks = all_rules.into_iter().flat_map(|rules| &rules.checks);
    let paths = checks.flat_map(|check| check.otherwise.paths());
    paths
        .filter(|path| path[0] == "facts")
        .map(|path| path[1].clone())
        .collect()
}

/// `facts` has each after those that it needs.
fn add_their_needs(names: &mut HashSet<String>, facts: &[Fact]) {
    for fact in facts.iter().rev() {
        if names.contains(&fact.name) {
            names.extend(fact.needs.iter().cloned());
        }
    }
}
