//! A contract's rules in words, for the people who review it. The model is not shown these.

use crate::duration::format_duration;
use crate::expression::Expression;
use crate::fact::{Fact, FactSource};
use crate::failure::FollowUp;
use crate::rules::Rules;
use crate::tool::Tool;

impl Tool {
    /// Each way in which a call comes to need approval.
    pub fn gates_in_words(&self) -> Vec<String> {
        let mut gates = Vec::new();
        for rules in self.all_rules() {
            if let Some(approval) = &rules.approval {
                let when = approval.when.as_ref();
                let when = when.map_or("always".into(), |when| format!("when {}", when.one_line()));
                gates.push(format!("approval {when}{}", origin(rules)));
            }
            for spending in rules
                .spends
                .iter()
                .filter(|spending| spending.budget.asks_when_over)
            {
                gates.push(format!(
                    "approval over the budget {}{}",
                    spending.budget.name,
                    origin(rules)
                ));
            }
        }
        gates
    }

    /// Each rule but the gates, with a label. A label may come more than once.
    pub fn rules_in_words(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        if !self.tags.is_empty() {
            lines.push(("tags", self.tags.join(", ")));
        }
        if let Some(resource) = &self.one_at_a_time {
            lines.push(("one at a time", format!("for each {}", resource.one_line())));
        }
        lines.extend(self.facts.iter().map(|fact| ("fact", fact_in_words(fact))));
        for rules in self.all_rules() {
            let own = rules_in_words(rules).into_iter();
            lines.extend(own.map(|(label, rule)| (label, rule + &origin(rules))));
        }
        for fallback in &self.fallbacks {
            let errors = fallback.errors.join(" or ");
            lines.push((
                "fallback",
                format!(
                    "the plugin {}, after {errors}",
                    fallback.run.plugin().unwrap_or_default()
                ),
            ));
        }
        if let Some(follow) = &self.follow {
            let line = format!(
                "when {}: {} is asked every {} until {}, for up to {}",
                follow.when.one_line(),
                follow.read.tool,
                format_duration(follow.every),
                follow.done.one_line(),
                format_duration(follow.within)
            );
            lines.push(("followed", line));
        }
        if let Some(when) = &self.already_done {
            lines.push((
                "already done",
                format!("if a resend after doubt gets {}", when.one_line()),
            ));
        }
        lines.extend(
            self.releases
                .iter()
                .map(|release| ("releases", call_in_words(release))),
        );
        if !self.omit.is_empty() {
            lines.push(("kept from the model", self.omit.0.join(", ")));
        }
        lines
    }
}

fn rules_in_words(rules: &Rules) -> Vec<(&'static str, String)> {
    let mut lines = Vec::new();
    if let Some(when) = &rules.available_when {
        lines.push(("available when", when.one_line()));
    }
    for check in &rules.checks {
        lines.push((
            "check",
            format!(
                "{}, or else: {}",
                check.that.one_line(),
                check.otherwise.source()
            ),
        ));
    }
    if let Some(approval) = rules
        .approval
        .as_ref()
        .filter(|approval| !approval.shows.is_empty())
    {
        lines.push(("the approver sees", named_in_words(&approval.shows)));
    }
    for limit in &rules.rate_limits {
        let window = format_duration(limit.per);
        lines.push((
            "rate limit",
            format!("{} calls in {window} ({})", limit.calls, limit.scope.name()),
        ));
    }
    for spending in &rules.spends {
        let budget = &spending.budget;
        let amount = spending.amount.one_line();
        lines.push((
            "spends",
            format!(
                "{amount} of the budget {}: {}",
                budget.name,
                budget.terms_in_words()
            ),
        ));
    }
    lines
}

fn fact_in_words(fact: &Fact) -> String {
    let source = match &fact.source {
        FactSource::Value(value) => value.one_line(),
        FactSource::Read(read) => call_in_words(read),
        FactSource::ReadEach(read, list) => format!(
            "{} for each item of {}",
            call_in_words(read),
            list.one_line()
        ),
    };
    let when = fact
        .when
        .as_ref()
        .map(|when| format!(", if {}", when.one_line()));
    format!("{} = {source}{}", fact.name, when.unwrap_or_default())
}

fn call_in_words(call: &FollowUp) -> String {
    format!("{}({})", call.tool, named_in_words(&call.arguments))
}

fn named_in_words(expressions: &[(String, Expression)]) -> String {
    let each = expressions
        .iter()
        .map(|(name, value)| format!("{name}: {}", value.one_line()));
    each.collect::<Vec<_>>().join(", ")
}

fn origin(rules: &Rules) -> String {
    match (&rules.policy, &rules.agents) {
        (None, _) => String::new(),
        (Some(policy), None) => format!(" (policy {policy})"),
        (Some(policy), Some(agents)) => format!(" (policy {policy}, for {})", agents.join(" and ")),
    }
}
