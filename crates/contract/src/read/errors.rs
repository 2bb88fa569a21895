//! A tool's `errors`.

use super::expression::{self, ExpressionContext};
use super::names::check_name;
use crate::route::Run;
use crate::source::{Fields, Setting};
use crate::tool::{DeclaredError, Next};

/// Codes that the gateway gives itself, with a meaning that programs rely on. No code may be added:
/// a released catalog may have declared it.
const RESERVED: &str = "approval_denied approval_expired approval_required arguments_invalid arguments_malformed \
    arguments_too_large arguments_truncated check_failed idempotency_conflict idempotency_key_required \
    ledger_unavailable not_applied outcome_unknown output_invalid overloaded rolled_back run_budget_spent run_closed \
    run_halted run_required still_running tool_quarantined tool_retired unknown_tool upstream_error upstream_timeout \
    upstream_unreachable";

/// Whether no tool may give this code.
pub fn is_reserved_code(code: &str) -> bool {
    RESERVED
        .split_ascii_whitespace()
        .any(|reserved| reserved == code)
}

/// `runs` are the tool's own and its fallbacks.
pub(super) fn read(
    fields: &Fields,
    context: &ExpressionContext,
    runs: &[&Run],
) -> Vec<DeclaredError> {
    fields
        .entries("errors")
        .iter()
        .filter_map(|setting| read_one(setting, context, runs))
        .collect()
}

fn read_one(
    setting: &Setting,
    context: &ExpressionContext,
    runs: &[&Run],
) -> Option<DeclaredError> {
    let code = setting.name;
    check_name(setting, "an error");
    if is_reserved_code(code) {
        setting.name_fault(
            format!("`{code}` is one of the gateway's own codes."),
            "Choose another name.",
        );
    }
    let fields = setting.fields(&["http_status", "exit_code", "when", "means", "next"])?;
    let is_function = runs.iter().any(|run| matches!(run, Run::Function { .. }));
    if !is_function
        && fields
            .get("http_status")
            .or(fields.get("exit_code"))
            .is_none()
    {
        fields.required_as(
            "when",
            &format!("Nothing says which replies are `{code}`."),
            "Add `http_status`, `exit_code` or `when`.",
        );
    }
    let is_http = runs.iter().any(|run| matches!(run, Run::Http { .. }));
    let is_command = runs.iter().any(|run| matches!(run, Run::Command { .. }));
    for (key, fits, what) in [
        ("http_status", is_http, "HTTP status"),
        ("exit_code", is_command, "exit code"),
    ] {
        let Some(given) = fields.get(key) else {
            continue;
        };
        if !runs.is_empty() && !fits {
            given.name_fault(
                format!("This tool's reply has no {what}."),
                "Use `when`, such as response.is_error && response.text.contains('not found').",
            );
        } else if given.items().is_empty() {
            return given.expected(&format!("at least one {what}"));
        }
    }
    let advice = [Next::FixArguments, Next::RetryLater, Next::Stop].map(|next| (next.name(), next));
    Some(DeclaredError {
        code: code.into(),
        http_status: fields
            .items("http_status")
            .iter()
            .filter_map(|status| status.number(300..=599))
            .collect(),
        exit_code: fields
            .items("exit_code")
            .iter()
            .filter_map(|code| code.number(1..=255))
            .collect(),
        when: fields
            .get("when")
            .and_then(|when| expression::read(&when, context)),
        next: fields.get("next").and_then(|next| next.choice(&advice)),
        means: fields
            .get("means")
            .and_then(|means| means.prose())
            .unwrap_or_else(|| format!("The tool answered {code}.")),
    })
}
