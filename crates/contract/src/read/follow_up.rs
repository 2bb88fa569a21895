//! A tool's `on_unknown`, `follow`, `rollback` and `releases`, which name other tools.

use std::time::Duration;

use super::expression::{self, ExpressionContext, OF_A_CALL};
use crate::failure::{EffectCount, Follow, FollowUp, OnUnknown, Reconcile};
use crate::source::{Fields, Setting};
use crate::tool::Idempotency;

const DEFAULT_AFTER: Duration = Duration::from_secs(1);
const DEFAULT_EVERY: Duration = Duration::from_secs(2);
const DEFAULT_WITHIN: Duration = Duration::from_secs(3600);

/// `context` has a reply's variables too.
pub(super) fn on_unknown(
    setting: Setting,
    context: &ExpressionContext,
    idempotency: &Idempotency,
) -> Option<OnUnknown> {
    match setting.node.text() {
        Some("hold") => Some(OnUnknown::Hold),
        Some("report") => Some(OnUnknown::Report),
        Some("retry") if idempotency.makes_resending_safe() => Some(OnUnknown::Retry),
        Some("retry") => {
            let cure = "If the backend makes a repeat harmless, say so with `idempotent: true` or `forward`. If not, use `hold` or `reconcile`.";
            setting.fault("`on_unknown: retry` could run this write twice.", cure);
            None
        }
        _ if setting.is_map() => reconcile(
            setting.fields(&["reconcile"])?.one_of(&["reconcile"])?,
            context,
        )
        .map(Box::new)
        .map(OnUnknown::Reconcile),
        _ => setting.expected(
            "`hold`, `report`, `retry`, or { reconcile: { tool: …, arguments: …, happened: … } }",
        ),
    }
}

fn reconcile(setting: Setting, context: &ExpressionContext) -> Option<Reconcile> {
    let fields = setting.fields(&["tool", "arguments", "happened", "result", "after", "final"])?;
    let read = follow_up(
        &fields,
        &ExpressionContext {
            variables: &OF_A_CALL,
            ..*context
        },
    );
    let happened = fields.required(
        "happened",
        "Add the condition on the read's `result` that shows that the write took effect.",
    );
    Some(Reconcile {
        result: fields
            .get("result")
            .and_then(|result| expression::read(&result, context)),
        after: fields
            .get("after")
            .and_then(|after| after.duration())
            .unwrap_or(DEFAULT_AFTER),
        is_final: fields
            .get("final")
            .and_then(|is_final| is_final.boolean())
            .unwrap_or(false),
        happened: expression::read(&happened?, context)?,
        read: read?,
    })
}

pub(super) fn rollback(setting: Setting, context: &ExpressionContext) -> Option<FollowUp> {
    if !setting.is_map() {
        return if setting.is("irreversible") {
            None
        } else {
            setting.expected("`irreversible`, or { tool: TOOL, arguments: … }")
        };
    }
    follow_up(&setting.fields(&["tool", "arguments"])?, context)
}

/// `context` has a reply's variables too.
pub(super) fn follow(setting: Setting, context: &ExpressionContext) -> Option<Follow> {
    let fields = setting.fields(&[
        "when",
        "tool",
        "arguments",
        "done",
        "failed",
        "result",
        "every",
        "within",
    ])?;
    let required = |key, cure| expression::read(&fields.required(key, cure)?, context);
    let optional = |key| expression::read(&fields.get(key)?, context);
    let duration = |key| fields.get(key)?.positive_duration();
    let when = required(
        "when",
        "Say which replies only mean \"accepted\", such as response.status == 202.",
    );
    let done = required(
        "done",
        "Add the condition on the read's `result` that shows that it is done.",
    );
    let read = follow_up(&fields, context);
    let every = duration("every").unwrap_or(DEFAULT_EVERY);
    let within = duration("within").unwrap_or(DEFAULT_WITHIN);
    if within <= every {
        setting.name_fault(
            "The call would be given up before it is first looked at.",
            "Make `within` longer than `every`.",
        );
    }
    Some(Follow {
        failed: optional("failed"),
        result: optional("result"),
        when: when?,
        read: read?,
        done: done?,
        every,
        within,
    })
}

/// `context` has a reply's variables too.
pub(super) fn effect_count(drill: Setting, context: &ExpressionContext) -> Option<EffectCount> {
    let fields =
        drill
            .fields(&["count"])?
            .one_of(&["count"])?
            .fields(&["tool", "arguments", "value"])?;
    let read = follow_up(
        &fields,
        &ExpressionContext {
            variables: &OF_A_CALL,
            ..*context
        },
    );
    let value = fields.required(
        "value",
        "Say how many effects the read's `result` shows, such as size(result.refunds).",
    );
    Some(EffectCount {
        value: expression::read(&value?, context)?,
        read: read?,
    })
}

pub(super) fn release(setting: &Setting, context: &ExpressionContext) -> Option<FollowUp> {
    let fields = setting.fields(&["tool", "identity"])?;
    fields.required(
        "identity",
        "Give each argument of that tool's identity a value.",
    );
    with_tool(&fields, "identity", context)
}

/// The `tool` and the `arguments` of `fields`.
pub(super) fn follow_up(fields: &Fields, context: &ExpressionContext) -> Option<FollowUp> {
    with_tool(fields, "arguments", context)
}

fn with_tool(fields: &Fields, key: &str, context: &ExpressionContext) -> Option<FollowUp> {
    let arguments = expression::read_named(&fields.entries(key), context);
    let named = fields.required("tool", "Name the tool to call.")?;
    let tool = named.text()?;
    if !context.declared.tools.contains_key(tool) {
        named.unknown_name("a tool", tool, context.declared.tools.keys().copied());
    }
    Some(FollowUp {
        tool: tool.into(),
        arguments: arguments?,
    })
}
