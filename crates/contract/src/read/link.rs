//! What a contract takes from the rest of its catalog, once all is read.

use std::sync::Arc;

use indexmap::IndexMap;
use interlock_json::{Json, Object, WriteJson};

use crate::digest::Digest;
use crate::expression::Expression;
use crate::rules::Policy;
use crate::tool::Tool;

pub(super) fn finish(
    mut tools: IndexMap<String, Tool>,
    policies: &IndexMap<String, Policy>,
) -> IndexMap<String, Arc<Tool>> {
    let mut header_readers = Vec::new();
    for tool in tools.values() {
        for (replier, expression) in readers_of_replies(tool) {
            if expression.reads_field("response", "headers") {
                header_readers.push((replier.to_owned(), expression.clone()));
            }
        }
    }
    for (replier, expression) in header_readers {
        if let Some(tool) = tools.get_mut(&replier) {
            tool.header_readers.push(expression);
        }
    }
    let seal = |(name, mut tool): (String, Tool)| {
        let source = whole_source(&tool, policies);
        tool.digest = Digest::of(&[&name, &source.canonical()]).to_string();
        tool.source = source.to_raw();
        (name, Arc::new(tool))
    };
    tools.into_iter().map(seal).collect()
}

/// Each expression that sees a reply, with the tool whose reply that is.
fn readers_of_replies(tool: &Tool) -> Vec<(&str, &Expression)> {
    let mut of_own: Vec<_> = tool.errors.iter().flat_map(|error| &error.when).collect();
    of_own.extend(&tool.already_done);
    let following = tool.follow.iter().map(|follow| &follow.read);
    for call in tool.rollback.iter().chain(following) {
        of_own.extend(call.arguments.iter().map(|(_, value)| value));
    }
    of_own.extend(tool.follow.iter().map(|follow| &follow.when));
    let mut readers: Vec<_> = of_own.into_iter().map(|own| (&*tool.name, own)).collect();
    if let Some(reconcile) = tool.reconcile() {
        let conditions = reconcile.result.iter().chain([&reconcile.happened]);
        readers.extend(conditions.map(|condition| (&*reconcile.read.tool, condition)));
    }
    if let Some(count) = &tool.effect_count {
        readers.push((&count.read.tool, &count.value));
    }
    if let Some(follow) = &tool.follow {
        let conditions = follow
            .failed
            .iter()
            .chain(&follow.result)
            .chain([&follow.done]);
        readers.extend(conditions.map(|condition| (&*follow.read.tool, condition)));
    }
    readers
}

/// The ledger keeps all that a call was held to, so the text has its policies and budgets too.
fn whole_source(tool: &Tool, policies: &IndexMap<String, Policy>) -> Json {
    let mut own_policies = Object::default();
    let mut budgets = Object::default();
    for rules in tool.all_rules().chain(&tool.observing.rules) {
        if let Some((name, policy)) = rules
            .policy
            .as_ref()
            .and_then(|name| policies.get_key_value(name))
        {
            own_policies.insert(name, policy.source.parse().unwrap_or_default());
        }
        for spending in &rules.spends {
            budgets.insert(&spending.budget.name, spending.budget.terms_in_words());
        }
    }
    let mut source = tool.source.parse().unwrap_or_default();
    for (key, members) in [("policies", own_policies), ("budgets", budgets)] {
        if let (Some(source), false) = (source.as_object_mut(), members.is_empty()) {
            source.insert(key, members);
        }
    }
    source
}
