//! One entry of `tools`.

use std::time::Duration;

use interlock_json::WriteJson;

use super::expression::{self, ExpressionContext};
use super::input::Input;
use super::names::{Declared, check_name};
use super::{description, errors, follow_up, idempotency, input, lifecycle, operation, run};
use crate::built_in::BuiltIn;
use crate::digest::Digest;
use crate::expression::Expression;
use crate::pattern::Pattern;
use crate::policy::{OnUnknown, Retry};
use crate::source::{Fields, Setting};
use crate::tool::{Effect, Identity, OutputCap, Role, Tool};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

const DEFAULT_OUTPUT_BYTES: usize = 32 << 10;
const KEYS: [&str; 25] = [
    "version",
    "title",
    "effect",
    "role",
    "safe_in",
    "description",
    "input",
    "coerce",
    "bind",
    "checks",
    "approval",
    "idempotency",
    "errors",
    "retry",
    "timeout",
    "rate_limit",
    "on_unknown",
    "rollback",
    "output",
    "run",
    "sensitive",
    "aliases",
    "deprecated",
    "allow",
    "meta",
];

/// What every write must answer, and how.
const SEVEN_ANSWERS: [(&str, &str); 7] = [
    (
        "safe_in",
        "List the agent patterns that may call it, such as `safe_in: [chain, loop]`.",
    ),
    (
        "approval",
        "Say who must approve it: `approval: never`, `always`, or { when: CONDITION }.",
    ),
    (
        "idempotency",
        "Say what makes two calls the same: { key: ARGUMENT }, { identity: [ARGUMENT] }, or `none`.",
    ),
    (
        "retry",
        "Say which errors are retried: { errors: [CODE], max_attempts: 3 }, or `none`.",
    ),
    (
        "rate_limit",
        "Say how often it may run: [{ calls: 30, per: 1m, scope: tenant }], or `none`.",
    ),
    (
        "on_unknown",
        "Say what follows a lost reply: `hold`, `report`, `retry`, or { reconcile: … }.",
    ),
    (
        "rollback",
        "Say how it is undone: { tool: TOOL, arguments: … }, or `irreversible`.",
    ),
];

pub(super) fn read(setting: Setting, declared: &Declared) -> Option<Tool> {
    let name = setting.name;
    check_name(&setting, "a tool");
    if BuiltIn::ALL.iter().any(|tool| tool.name() == name) {
        setting.name_fault(
            format!("`{name}` is the name of a built-in tool."),
            "Choose another; `run` can still name the upstream's own.",
        );
    }
    let fields = setting.fields(&KEYS)?;
    let effect = fields.required(
        "effect",
        "Add `effect: read`, or `effect: write` if a call can change anything.",
    );
    let effect = effect
        .and_then(|effect| effect.choice(&[("read", Effect::Read), ("write", Effect::Write)]));
    if effect == Some(Effect::Write) {
        for (key, cure) in SEVEN_ANSWERS {
            fields.required_as(
                key,
                &format!("The write `{name}` does not answer `{key}`."),
                cure,
            );
        }
    }

    let bindings = fields.entries("bind");
    let input = input::read(&fields, &bindings);
    let bind = bind(&bindings, &input, declared);
    let description = fields
        .required("description", "Add what the model should read about it.")
        .and_then(description::read);
    let mut idempotency = fields
        .get("idempotency")
        .and_then(|setting| idempotency::read(setting, effect, &input))
        .unwrap_or_default();
    let run = fields
        .get("run")
        .and_then(|setting| run::read(setting, &fields, declared, &input, &idempotency));
    // A value made from the call's id or its key differs in a repeat, and so says nothing of sameness.
    let varies = |value: &Expression| {
        value.reads_field("call", "id")
            || idempotency
                .key
                .as_ref()
                .is_some_and(|key| value.reads_field("args", key))
    };
    let varying: Vec<_> = bind
        .iter()
        .filter(|(_, value)| varies(value))
        .map(|(name, _)| name.clone())
        .collect();
    if let (Some(Identity::Of(names)), Some(setting)) =
        (&idempotency.identity, fields.get("idempotency"))
        && let Some(name) = varying.iter().find(|name| names.contains(name))
    {
        setting.name_fault(
            format!("`{name}` cannot be in `identity`: it differs in every retry."),
            "Take it out.",
        );
    }
    idempotency.ignore.extend(varying);

    let at_admission = ExpressionContext {
        variables: &["args", "caller", "call", "calls"],
        input: Some(&input),
        declared,
    };
    let checks = fields
        .items("checks")
        .iter()
        .filter_map(|check| operation::check(check, &at_admission))
        .collect();
    let approval = fields
        .get("approval")
        .and_then(|setting| operation::approval(setting, &at_admission));
    let retry = fields
        .get("retry")
        .and_then(|setting| operation::retry(setting, &fields))
        .unwrap_or(Retry::NONE);
    let rate_limits = fields
        .get("rate_limit")
        .map(operation::rate_limits)
        .unwrap_or_default();

    let with_reply = ExpressionContext {
        variables: &["args", "caller", "call", "response", "result"],
        ..at_admission
    };
    let errors = errors::read(&fields, &with_reply, run.as_ref());
    let on_unknown = only_for_writes(&fields, "on_unknown", effect)
        .and_then(|setting| follow_up::on_unknown(setting, &with_reply, &idempotency));
    let rollback = only_for_writes(&fields, "rollback", effect)
        .and_then(|setting| follow_up::rollback(setting, &with_reply));

    let role = fields.get("role").and_then(|role| {
        role.choice(&[
            ("data", Role::Data),
            ("action", Role::Action),
            ("orchestration", Role::Orchestration),
        ])
    });
    let safe_in = safe_in(&fields);
    let timeout = fields
        .get("timeout")
        .and_then(|setting| setting.positive_duration())
        .unwrap_or(DEFAULT_TIMEOUT);
    let output = fields
        .get("output")
        .and_then(|output| output.fields(&["max_bytes", "keep", "schema", "undeclared_errors"]));
    let hides_undeclared_errors = output
        .as_ref()
        .and_then(|output| output.get("undeclared_errors"))
        .and_then(|setting| setting.choice(&[("show", false), ("hide", true)]))
        .unwrap_or(false);
    let meta = fields.get("meta").and_then(|setting| {
        if !setting.is_map() {
            return setting.expected("a map, as the tool's `_meta` is in MCP");
        }
        Some(setting.node.to_json().to_raw())
    });
    let output_schema = output
        .as_ref()
        .and_then(|output| output.get("schema"))
        .and_then(|schema| input::compile(&schema, schema.node.to_json()));
    let output_cap = output_cap(output.as_ref());
    let [title, version] =
        ["title", "version"].map(|key| fields.get(key).and_then(|setting| setting.prose()));

    let sensitive = fields
        .items("sensitive")
        .iter()
        .filter_map(|item| input.argument(item))
        .collect();
    let (aliases, allow) = (lifecycle::aliases(&fields), lifecycle::allow(&fields));
    let deprecated = fields
        .get("deprecated")
        .and_then(|setting| lifecycle::deprecation(setting, declared));
    let source = setting.node.to_json();
    let Input {
        shown,
        with_bound,
        coerce,
        ..
    } = input;
    Some(Tool {
        name: name.into(),
        title,
        version,
        aliases,
        deprecated,
        allow,
        sensitive,
        effect: effect?,
        role: role.unwrap_or(effect?.default_role()),
        safe_in: safe_in?,
        description: description?,
        input: shown?,
        input_with_bound: with_bound,
        coerce,
        bind,
        checks,
        approval,
        idempotency,
        retry,
        rate_limits,
        rollback,
        errors,
        timeout,
        on_unknown: on_unknown.unwrap_or(OnUnknown::Hold),
        output_schema,
        output_cap,
        hides_undeclared_errors,
        meta,
        run,
        digest: Digest::of(&[name, &source.canonical()]).to_string(),
        source: source.to_raw(),
        at: Some(setting.name_at.clone()),
    })
}

fn bind(bindings: &[Setting], input: &Input, declared: &Declared) -> Vec<(String, Expression)> {
    let context = ExpressionContext {
        variables: &["args", "caller", "call"],
        input: Some(input),
        declared,
    };
    bindings
        .iter()
        .filter_map(|binding| Some((binding.name.into(), expression::read(binding, &context)?)))
        .collect()
}

fn only_for_writes<'a>(
    fields: &Fields<'a>,
    key: &str,
    effect: Option<Effect>,
) -> Option<Setting<'a>> {
    let setting = fields.get(key)?;
    if effect == Some(Effect::Read) {
        setting.name_fault(
            format!("`{key}` has no effect on a read."),
            "Remove it, or make the tool a write.",
        );
        return None;
    }
    Some(setting)
}

fn safe_in(fields: &Fields) -> Option<Vec<Pattern>> {
    let Some(setting) = fields.get("safe_in") else {
        return Some(Pattern::NAMES.map(|(_, pattern)| pattern).into());
    };
    let patterns: Vec<_> = setting
        .items()
        .iter()
        .map(|item| item.choice(&Pattern::NAMES))
        .collect();
    patterns.into_iter().collect()
}

fn output_cap(output: Option<&Fields>) -> Option<OutputCap> {
    let (cap, keep) = (
        output.and_then(|output| output.get("max_bytes")),
        output.and_then(|output| output.get("keep")),
    );
    if cap.is_some_and(|cap| cap.is("none")) {
        keep.inspect(|keep| keep.name_fault("`keep` has no effect without a cap.", "Remove it."));
        return None;
    }
    Some(OutputCap {
        max_bytes: cap
            .and_then(|cap| cap.number(1..=128 << 20))
            .unwrap_or(DEFAULT_OUTPUT_BYTES),
        keeps_tail: keep
            .and_then(|keep| keep.choice(&[("head", false), ("tail", true)]))
            .unwrap_or(false),
    })
}
