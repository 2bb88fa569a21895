//! A tool's `on_unknown` and `rollback`, which can call other tools.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;

use super::expression::{self, ExpressionContext};
use super::names::Declared;
use crate::fault::Fault;
use crate::policy::{FollowUp, OnUnknown, Reconcile};
use crate::source::{Fields, Setting};
use crate::tool::{Effect, Idempotency, Tool};

const BEFORE_A_REPLY: [&str; 3] = ["args", "caller", "call"];
const DEFAULT_AFTER: Duration = Duration::from_secs(1);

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
            variables: &BEFORE_A_REPLY,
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

fn follow_up(fields: &Fields, context: &ExpressionContext) -> Option<FollowUp> {
    let argument =
        |entry: &Setting| Some((entry.name.to_owned(), expression::read(entry, context)?));
    let arguments: Vec<_> = fields.entries("arguments").iter().map(argument).collect();
    let named = fields.required("tool", "Name the tool to call.")?;
    let tool = named.text()?;
    if !context.declared.tools.contains_key(tool) {
        named.unknown_name("a tool", tool, context.declared.tools.keys().copied());
    }
    Some(FollowUp {
        tool: tool.into(),
        arguments: arguments.into_iter().collect::<Option<_>>()?,
    })
}

/// Holds each follow-up against the tool that it calls, once all are read.
pub(super) fn check_targets(declared: &Declared, tools: &IndexMap<String, Arc<Tool>>) {
    for tool in tools.values() {
        let Some(setting) = declared.tools.get(tool.name.as_str()) else {
            continue;
        };
        let reconcile = tool
            .reconcile()
            .map(|reconcile| (&reconcile.read, "/on_unknown/reconcile/tool", Effect::Read));
        for (follow_up, pointer, effect) in reconcile.into_iter().chain(
            tool.rollback
                .as_ref()
                .map(|undo| (undo, "/rollback/tool", Effect::Write)),
        ) {
            for (message, cure) in tools
                .get(&follow_up.tool)
                .map(|target| misfits(follow_up, target, effect))
                .unwrap_or_default()
            {
                Setting {
                    tool: Some(&tool.name),
                    ..*setting
                }
                .report(Fault::new(
                    &setting.node.nearest_to(pointer).at,
                    message,
                    cure,
                ));
            }
        }
    }
}

fn misfits(follow_up: &FollowUp, target: &Tool, effect: Effect) -> Vec<(String, &'static str)> {
    let name = &target.name;
    if target.effect != effect {
        return vec![(
            format!("`{name}` is not a {}.", effect.name()),
            "Reconcile with a read, and roll back with a write.",
        )];
    }
    let given = |argument: &str| {
        follow_up
            .arguments
            .iter()
            .any(|(given, _)| given == argument)
    };
    let unknown = follow_up
        .arguments
        .iter()
        .filter(|(argument, _)| !target.input.may_have(argument) || target.sets_itself(argument));
    let missing = target.input.properties().filter(|argument| {
        target.input.requires(argument)
            && !given(argument)
            && target.idempotency.key.as_deref() != Some(argument)
    });
    let waits = effect == Effect::Read && (target.approval.is_some() || target.needs_run());
    unknown
        .map(|(argument, _)| {
            (
                format!("`{argument}` is not an argument of `{name}`."),
                "Correct it under `arguments`.",
            )
        })
        .chain(missing.map(|argument| {
            (
                format!("`{name}` requires `{argument}`."),
                "Add it under `arguments`.",
            )
        }))
        .chain(waits.then(|| {
            (
                format!("`{name}` needs an approval or a run, and a reconciling read has neither."),
                "Give the read a contract of its own.",
            )
        }))
        .collect()
}
