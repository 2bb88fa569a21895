//! A contract's rules in words, for the people who review it. The model is not shown these.

use crate::duration::format_duration;
use crate::expression::Expression;
use crate::fact::{Fact, FactSource};
use crate::failure::{FollowUp, OnUnknown};
use crate::quorum::Quorum;
use crate::route::Run;
use crate::rules::Rules;
use crate::tool::{Identity, Tool};

impl Tool {
    /// Each way in which a call comes to need approval.
    fn gates_in_words(&self) -> Vec<String> {
        let mut gates = Vec::new();
        for rules in self.all_rules() {
            if let Some(approval) = &rules.approval {
                let when = approval.when.as_ref();
                let when = when.map_or("always".into(), |when| format!("when {}", when.one_line()));
                let by = match &approval.quorum {
                    quorum if *quorum == Quorum::ANY_OPERATOR => String::new(),
                    quorum => format!(", by {}", quorum.in_words()),
                };
                gates.push(format!("approval {when}{by}{}", origin(rules)));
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

    /// All but its description, its arguments and its failures. A label may come more than once.
    pub fn contract_in_words(&self) -> Vec<(&'static str, String)> {
        let deprecated = self.deprecated.as_ref().map(|notice| notice.in_words());
        let patterns: Vec<_> = self.safe_in.iter().map(|pattern| pattern.name()).collect();
        let bound = self.bind.iter();
        let bound: Vec<_> = bound
            .map(|(name, value)| format!("{name} = {}", value.source()))
            .collect();
        let mut lines = vec![
            ("version", self.version.clone().unwrap_or_default()),
            ("deprecated", deprecated.unwrap_or_default()),
            ("also called", self.aliases.join(", ")),
            ("risk", self.risk_in_words()),
            ("safe in", patterns.join(", ")),
            ("gate", self.gate_in_words()),
            ("same operation", self.sameness_in_words()),
            ("set by the gateway", bound.join("; ")),
            ("sensitive", self.sensitive.join(", ")),
            ("run by", self.runner_in_words()),
        ];
        lines.extend(self.rules_in_words());
        lines.retain(|(_, value)| !value.is_empty());
        lines
    }

    /// Whether it writes, and what undoes that.
    pub fn risk_in_words(&self) -> String {
        match &self.rollback {
            _ if !self.is_write() => "read".into(),
            Some(undo) => format!("write, undone by {}", undo.tool),
            None => "write, irreversible".into(),
        }
    }

    /// All ways in which a call comes to need approval.
    pub fn gate_in_words(&self) -> String {
        let gates = self.gates_in_words();
        if gates.is_empty() {
            return "none".into();
        }
        gates.join("; ")
    }

    /// Each error code, with what it means and what follows.
    pub fn failures_in_words(&self) -> Vec<[String; 2]> {
        let lost = match &self.on_unknown {
            _ if !self.is_write() => "It fails.".into(),
            OnUnknown::Hold => "It is held until an operator resolves it.".into(),
            OnUnknown::Report => "The caller is told, and nothing is blocked.".into(),
            OnUnknown::Retry => "It is sent again under the same id, and then held.".into(),
            OnUnknown::Reconcile(how) => format!("{} is asked whether it happened.", how.read.tool),
        };
        let lost = format!(
            "No answer came within {}. {lost}",
            format_duration(self.timeout)
        );
        let lost_code = if self.is_write() {
            "outcome_unknown"
        } else {
            "upstream_timeout"
        };
        let own = [
            ("upstream_unreachable", "Nothing was sent.".into()),
            (lost_code, lost),
        ];
        let declared = self
            .errors
            .iter()
            .map(|error| (error.code.as_str(), error.means.clone()));
        let line = |(code, mut means): (&str, String)| {
            if self.retry.errors.iter().any(|retried| retried == code) {
                means += &format!(" Tried up to {} times.", self.retry.max_attempts);
            }
            [code.into(), means]
        };
        declared.chain(own).map(line).collect()
    }

    fn sameness_in_words(&self) -> String {
        if self.is_keyless_write() {
            return "each call is new".into();
        }
        let rules = &self.idempotency;
        let mut ways = Vec::from_iter(rules.key.iter().map(|key| format!("the same {key}")));
        if let Some(identity) = &rules.identity {
            let names = match identity {
                Identity::Of(names) => names.join(" and "),
                Identity::All => "arguments".into(),
            };
            ways.push(format!(
                "the same {names}, for {}",
                format_duration(rules.window)
            ));
        }
        let scope = if rules.is_per_subject {
            ", of one subject"
        } else {
            ""
        };
        ways.join(", or ") + scope
    }

    fn runner_in_words(&self) -> String {
        match (self.run.as_ref().and_then(Run::plugin), self.application()) {
            (Some(plugin), _) => format!("the plugin {plugin}"),
            (_, Some(application)) => format!("a function of the application {application}"),
            _ => "nothing yet".into(),
        }
    }

    fn rules_in_words(&self) -> Vec<(&'static str, String)> {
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
        for rules in &self.observing.rules {
            let gate = rules.approval.as_ref().map(|approval| {
                let when = approval.when.as_ref();
                (
                    "approval",
                    when.map_or("always".into(), Expression::one_line),
                )
            });
            for (label, rule) in rules_in_words(rules).into_iter().chain(gate) {
                lines.push(("only observed", format!("{label}: {rule}{}", origin(rules))));
            }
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
        lines.push(("rate limit", limit.in_words()));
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
