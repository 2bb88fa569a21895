//! An expression, and the names in it.

use super::input::Input;
use super::names::Declared;
use crate::expression::{Expression, is_function};
use crate::source::Setting;

/// What an expression can refer to in its place.
pub(super) struct ExpressionContext<'a> {
    pub variables: &'a [&'a str],
    pub input: Option<&'a Input>,
    pub declared: &'a Declared<'a>,
}

const FIELDS: [(&str, &[&str]); 4] = [
    ("caller", &["tenant", "agent", "subject", "claims"]),
    ("call", &["id", "tool"]),
    ("calls", &["tool", "args", "status", "result"]),
    (
        "response",
        &["status", "exit_code", "body", "text", "is_error"],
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
            "Use one of CEL's standard functions or its string extensions.",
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
            _ => {}
        }
    }
    Some(expression)
}
