//! An expression, and the names in it.

use super::input::Input;
use super::names::Declared;
use crate::expression::{Expression, is_function};
use crate::source::Setting;

/// What an expression can refer to in its place.
pub(super) struct ExpressionContext<'a> {
    pub variables: &'a [&'a str],
    pub input: Option<&'a Input>,
    /// The names of the tool's facts. `None` where there is no one tool.
    pub facts: Option<&'a [&'a str]>,
    pub declared: &'a Declared<'a>,
}

pub(super) const OF_A_CALL: [&str; 5] = ["args", "caller", "call", "now", "facts"];
pub(super) const OF_A_JUDGEMENT: [&str; 6] = ["args", "caller", "call", "now", "facts", "calls"];
pub(super) const OF_A_REPLY: [&str; 7] = [
    "args", "caller", "call", "now", "facts", "response", "result",
];

const FIELDS: [(&str, &[&str]); 4] = [
    ("caller", &["tenant", "agent", "subject", "claims"]),
    ("call", &["id", "tool"]),
    (
        "calls",
        &["tool", "effect", "tags", "at", "args", "status", "result"],
    ),
    (
        "response",
        &["status", "exit_code", "headers", "body", "text", "is_error"],
    ),
];

const STATUSES: [&str; 6] = [
    "succeeded",
    "failed",
    "pending",
    "running",
    "unknown",
    "rolled_back",
];

impl ExpressionContext<'_> {
    /// Notes a fault unless `name`, written at `setting`, can be a fact.
    pub fn check_fact(&self, setting: &Setting, name: &str) -> bool {
        let Some(known) = self.facts.filter(|known| !known.contains(&name)) else {
            return true;
        };
        setting.unknown_name("a fact of this tool", name, known.iter().copied());
        false
    }
}

/// A map of expressions. `None` if one has a fault.
pub(super) fn read_named(
    entries: &[Setting],
    context: &ExpressionContext,
) -> Option<Vec<(String, Expression)>> {
    let named = |entry: &Setting| Some((entry.name.to_owned(), read(entry, context)?));
    let all: Vec<_> = entries.iter().map(named).collect();
    all.into_iter().collect()
}

/// `late` are the arguments that are bound only once the facts are read.
pub(super) fn forbid_late_arguments(setting: &Setting, expression: &Expression, late: &[String]) {
    for name in late
        .iter()
        .filter(|name| expression.reads_field("args", name))
    {
        setting.fault(
            format!("`args.{name}` is bound from a fact or the clock, and has no value yet here."),
            "Use an argument that the caller gives.",
        );
    }
}

pub(super) fn read(setting: &Setting, context: &ExpressionContext) -> Option<Expression> {
    let expression = Expression::compile(setting.text()?).map_err(|reason| {
        let cure = "Expressions are CEL. Text in one needs quotes of its own, as in \"'eu'\".";
        setting.fault(format!("This is not a valid expression: {reason}."), cure);
    });
    let expression = expression.ok()?;
    let references = &expression.references;
    for variable in references
        .variables
        .iter()
        .filter(|variable| !context.variables.contains(&variable.as_str()))
    {
        let cure = format!(
            "It sees {}. Text needs quotes of its own, as in \"'{variable}'\".",
            context.variables.join(", ")
        );
        setting.fault(
            format!("`{variable}` is not known in this expression."),
            cure,
        );
    }
    for function in references
        .functions
        .iter()
        .filter(|function| !is_function(function))
    {
        setting.fault(
            format!("`{function}` is not a function."),
            "Use one of CEL's standard functions or its string extensions, or cel.bind, sum, min, max or base64.encode.",
        );
    }
    for (variable, field) in &references.fields {
        if let Some((_, known)) = FIELDS
            .iter()
            .find(|(name, known)| name == variable && !known.contains(&field.as_str()))
        {
            setting.unknown_name(
                &format!("a field of `{variable}`"),
                field,
                known.iter().copied(),
            );
        } else if let Some(input) = context.input.filter(|_| variable == "args") {
            input.check_argument(setting, field);
        } else if variable == "facts" {
            context.check_fact(setting, field);
        }
    }
    for (variable, field, text) in &references.compared {
        match (variable.as_str(), field.as_str()) {
            ("call" | "calls", "tool") if !context.declared.tools.contains_key(text.as_str()) => {
                setting.unknown_name("a tool", text, context.declared.tools.keys().copied());
            }
            ("calls", "status") if !STATUSES.contains(&text.as_str()) => {
                setting.unknown_name("a status that one of `calls` can have", text, STATUSES)
            }
            ("calls", "effect") if text != "read" && text != "write" => {
                setting.unknown_name("an effect", text, ["read", "write"]);
            }
            _ => {}
        }
    }
    Some(expression)
}
