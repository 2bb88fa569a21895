//! A tool's rules as lock files hold them. A key never changes its meaning.
//!
//! Defaults and policies are worked in, so moving a rule into one changes nothing here.

use std::time::Duration;

use interlock_json::{Json, Object, parse};

use crate::agent::Agent;
use crate::duration::format_duration;
use crate::expression::Expression;
use crate::quorum::Quorum;
use crate::rules::{Approval, RateLimit, Rules, Spending};
use crate::tool::{Role, Tool};

/// The fields that are recorded as they were written.
const AS_WRITTEN: [&str; 7] = [
    "run",
    "fallback",
    "follow",
    "releases",
    "retry",
    "on_unknown",
    "rollback",
];

pub(super) fn of_tool(tool: &Tool, retention: Duration) -> Object {
    let source = tool.source.parse().unwrap_or_default();
    let mut record = Object::default();
    for rules in tool.all_rules() {
        add_rules(&mut record, rules);
    }
    for key in AS_WRITTEN {
        if let Some(written) = source
            .get(key)
            .filter(|value| value.as_str() != Some("none"))
        {
            record.insert(key, written.clone());
        }
    }
    let mut put = |key, value: Json| record.insert(key, value);
    for (key, expression) in [
        ("one_at_a_time", &tool.one_at_a_time),
        ("already_done", &tool.already_done),
    ] {
        if let Some(expression) = expression {
            put(key, expression.one_line().into());
        }
    }
    put("timeout", format_duration(tool.timeout).into());
    put("bind", by_name(&tool.bind).into());
    put("facts", source.get("facts").cloned().unwrap_or_default());
    put("errors", errors(&source).into());
    put("tags", sorted(&tool.tags));
    put("sensitive", sorted(&tool.sensitive));
    put("omit", sorted(&tool.omit.0));
    let mut spends = tool.all_rules().flat_map(|rules| &rules.spends);
    if tool.idempotency.key.is_some() || spends.any(|spending| spending.budget.per.is_none()) {
        put("retention", format_duration(retention).into());
    }
    if tool.hides_undeclared_errors {
        put("undeclared_errors", "hide".into());
    }
    if tool.role == Role::Orchestration {
        put("role", "orchestration".into());
    }
    without_empty(record)
}

pub(super) fn of_agent(agent: &Agent) -> Object {
    let outcome = |(name, when): (&String, &Option<Expression>)| {
        let when = when.as_ref().map_or("always".into(), Expression::one_line);
        (name.clone(), when.into())
    };
    let mut record = Object::default()
        .with("tools", sorted(&agent.tools))
        .with("resources", sorted(&agent.resources))
        .with("prompts", sorted(&agent.prompts))
        .with("pattern", agent.pattern.name())
        .with(
            "outcomes",
            agent.outcomes.iter().map(outcome).collect::<Object>(),
        );
    if let Some(most) = agent.max_calls {
        record.insert("max_calls", i64::from(most));
    }
    if agent.at.is_none() {
        record.insert("is_implicit", true);
    }
    without_empty(record)
}

fn add_rules(record: &mut Object, rules: &Rules) {
    let mut add = |key, mut entry: Object| {
        if let Some(agents) = &rules.agents {
            entry.insert("agents", sorted(agents));
        }
        let mut entries = record
            .get(key)
            .and_then(Json::as_array)
            .unwrap_or_default()
            .to_vec();
        entries.push(entry.into());
        entries.sort_by_cached_key(Json::canonical);
        record.insert(key, entries);
    };
    let condition = |that: &Expression| Object::default().with("that", that.one_line());
    if let Some(when) = &rules.available_when {
        add("available_when", condition(when));
    }
    for check in &rules.checks {
        add("checks", condition(&check.that));
    }
    if let Some(gate) = &rules.approval {
        add("approval", approval(gate));
    }
    for limit in &rules.rate_limits {
        add("rate_limit", rate_limit(limit, rules));
    }
    for entry in &rules.spends {
        add("spends", spending(entry));
    }
}

fn approval(approval: &Approval) -> Object {
    let when = approval.when.as_ref();
    let mut record = Object::default()
        .with("when", when.map_or("always".into(), Expression::one_line))
        .with("expires", format_duration(approval.expires))
        .with("shows", by_name(&approval.shows))
        .with("by", sorted(approval.quorum.groups()));
    match approval.quorum {
        Quorum::Subject => record.insert("by", "subject"),
        Quorum::Operators { count: 1, .. } => {}
        Quorum::Operators { count, .. } => record.insert("count", i64::from(count)),
    }
    without_empty(record)
}

fn rate_limit(limit: &RateLimit, rules: &Rules) -> Object {
    let mut record = Object::default()
        .with("calls", i64::from(limit.calls))
        .with("per", format_duration(limit.per))
        .with("scope", limit.scope.name());
    if let Some(policy) = &rules.policy {
        record.insert("policy", policy.as_str());
    }
    record
}

fn spending(Spending { budget, amount }: &Spending) -> Object {
    let mut record = Object::default()
        .with("budget", budget.name.as_str())
        .with("amount", amount.one_line())
        .with("max", parse(&budget.max.to_string(), 1).unwrap_or_default())
        .with("scope", budget.scope.name())
        .with(
            "over",
            if budget.asks_when_over {
                "approval"
            } else {
                "refuse"
            },
        );
    if let Some(per) = budget.per {
        record.insert("per", format_duration(per));
    }
    record
}

/// Which replies count as no effect. What the model is told of them is no rule.
fn errors(source: &Json) -> Object {
    let mut errors = source
        .get("errors")
        .and_then(Json::as_object)
        .cloned()
        .unwrap_or_default();
    for error in errors.values_mut().filter_map(Json::as_object_mut) {
        error.retain(|key, _| key != "means" && key != "next");
    }
    errors
}

fn by_name(expressions: &[(String, Expression)]) -> Object {
    let named = expressions.iter();
    named
        .map(|(name, value)| (name.clone(), value.one_line().into()))
        .collect()
}

fn sorted(names: &[String]) -> Json {
    let mut names = names.to_vec();
    names.sort();
    names.into()
}

fn without_empty(mut record: Object) -> Object {
    record.retain(|_, value| match value {
        Json::Array(items) => !items.is_empty(),
        Json::Object(members) => !members.is_empty(),
        other => *other != Json::Null,
    });
    record
}
