//! The rules of a tool or a policy, and the catalog's `budgets`.

use super::expression::{self, ExpressionContext};
use super::names::check_name;
use crate::advice::Advice;
use crate::amount::Amount;
use crate::quorum::Quorum;
use crate::rules::{Approval, Budget, Check, RateLimit, Rules, Scope, Spending};
use crate::source::{Fields, Setting};

/// `context` has the variables of a judgement.
pub(super) fn read(fields: &Fields, context: &ExpressionContext) -> Rules {
    let of_caller = ExpressionContext {
        variables: &["caller"],
        ..*context
    };
    Rules {
        policy: None,
        agents: None,
        is_observed: false,
        available_when: fields
            .get("available_when")
            .and_then(|when| expression::read(&when, &of_caller)),
        checks: fields
            .items("checks")
            .iter()
            .filter_map(|setting| check(setting, context))
            .collect(),
        approval: fields
            .get("approval")
            .and_then(|setting| approval(setting, context)),
        rate_limits: fields
            .get("rate_limit")
            .map(rate_limits)
            .unwrap_or_default(),
        spends: fields
            .entries("spends")
            .iter()
            .filter_map(|entry| spending(entry, context))
            .collect(),
    }
}

fn check(setting: &Setting, context: &ExpressionContext) -> Option<Check> {
    let fields = setting.fields(&["that", "else", "observe"])?;
    let otherwise = fields
        .required("else", "Say what the model should do when the check fails.")
        .and_then(|setting| advice(&setting, context));
    let that = fields.required("that", "Add the condition that must hold.")?;
    Some(Check {
        is_observed: is_observed(&fields),
        that: expression::read(&that, context)?,
        otherwise: otherwise?,
    })
}

pub(super) fn is_observed(fields: &Fields) -> bool {
    fields
        .get("observe")
        .and_then(|flag| flag.boolean())
        .unwrap_or(false)
}

/// In a tool with no facts, braces around a name that it does not have are text.
fn advice(setting: &Setting, context: &ExpressionContext) -> Option<Advice> {
    let is_meant = |path: &[String]| {
        let name = &path[1];
        match (context.input, context.facts) {
            (Some(input), Some([])) => path[0] == "args" && input.may_have(name),
            (Some(input), _) if path[0] == "args" => input.check_argument(setting, name),
            _ => path[0] == "args" || context.check_fact(setting, name),
        }
    };
    Some(Advice::parse(&setting.prose()?, is_meant))
}

fn approval(setting: Setting, context: &ExpressionContext) -> Option<Approval> {
    let always = Approval {
        when: None,
        expires: Approval::DEFAULT_EXPIRY,
        shows: Vec::new(),
        quorum: Quorum::ANY_OPERATOR,
    };
    match setting.node.text() {
        Some("never") => return None,
        Some("always") => return Some(always),
        _ if !setting.is_map() => {
            return setting.expected("`never`, `always`, or { when: CONDITION, expires: 24h }");
        }
        _ => {}
    }
    let fields = setting.fields(&["when", "expires", "shows", "by", "count"])?;
    Some(Approval {
        quorum: quorum(&fields),
        when: fields
            .get("when")
            .filter(|when| !when.is("always"))
            .and_then(|when| expression::read(&when, context)),
        expires: fields
            .get("expires")
            .and_then(|expires| expires.positive_duration())
            .unwrap_or(always.expires),
        shows: expression::read_named(&fields.entries("shows"), context).unwrap_or_default(),
    })
}

fn quorum(approval: &Fields) -> Quorum {
    let mut groups = approval.some_texts("by").unwrap_or_default();
    groups.sort();
    groups.dedup();
    let count = approval.get("count").and_then(|count| count.number(1..=20));
    let count = count.unwrap_or(1);
    if !groups.iter().any(|group| group == "subject") {
        return Quorum::Operators { groups, count };
    }
    if let Some(by) = approval.get("by").filter(|_| groups.len() > 1 || count > 1) {
        by.name_fault(
            "`by: subject` is one person, so it takes no group and no `count`.",
            "To need operators as well, add a policy with an `approval` of its own.",
        );
    }
    Quorum::Subject
}

fn rate_limits(setting: Setting) -> Vec<RateLimit> {
    if setting.is("none") {
        return Vec::new();
    }
    setting.items().iter().filter_map(rate_limit).collect()
}

fn rate_limit(item: &Setting) -> Option<RateLimit> {
    if !item.is_map() {
        return item.expected("`none`, or a list such as [{ calls: 30, per: 1m, scope: tenant }]");
    }
    let fields = item.fields(&["calls", "per", "scope"])?;
    let calls = fields
        .required("calls", "Say how many calls are allowed.")
        .and_then(|calls| calls.number(1..=1_000_000_000));
    let per = fields
        .required("per", "Say in what time, such as `per: 1m`.")
        .and_then(|per| per.positive_duration());
    Some(RateLimit {
        scope: scope(&fields)?,
        calls: calls?,
        per: per?,
    })
}

fn scope(fields: &Fields) -> Option<Scope> {
    let Some(scope) = fields.get("scope") else {
        return Some(Scope::Tenant);
    };
    scope.choice(&Scope::ALL.map(|scope| (scope.name(), scope)))
}

fn spending(entry: &Setting, context: &ExpressionContext) -> Option<Spending> {
    let budgets = &context.declared.budgets;
    let amount = expression::read(entry, context);
    let Some(budget) = budgets.get(entry.name) else {
        entry.unknown_key("a budget", budgets.keys().copied());
        return None;
    };
    Some(Spending {
        budget: budget.clone()?,
        amount: amount?,
    })
}

pub(super) fn budget(setting: Setting) -> Option<Budget> {
    check_name(&setting, "a budget");
    let fields = setting.fields(&["max", "per", "scope", "over", "observe"])?;
    let max = fields
        .required("max", "Say how much may be spent.")
        .and_then(|max| match Amount::of(&max.node.to_json()) {
            Ok(amount) => Some(amount),
            Err(_) => max.expected("a number from 0 to below 1e20"),
        });
    let scope = scope(&fields);
    if scope.is_some_and(|scope| scope != Scope::Run) {
        fields.required(
            "per",
            "Say in what time, such as `per: 24h`. Only `scope: run` needs none.",
        );
    }
    let asks_when_over = fields
        .get("over")
        .and_then(|over| over.choice(&[("refuse", false), ("approval", true)]));
    Some(Budget {
        is_observed: is_observed(&fields),
        name: setting.name.into(),
        per: fields.get("per").and_then(|per| per.positive_duration()),
        max: max?,
        scope: scope?,
        asks_when_over: asks_when_over.unwrap_or(false),
        at: setting.name_at.clone(),
    })
}
