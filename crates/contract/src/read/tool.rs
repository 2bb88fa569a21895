//! One entry of `tools`.

use std::time::Duration;

use interlock_json::{Object, RawJson, WriteJson};

use super::defaults::{self, Defaults};
use super::expression::{self, ExpressionContext, OF_A_CALL, OF_A_JUDGEMENT, OF_A_REPLY};
use super::names::{Declared, check_name};
use super::{
    description, errors, facts, follow_up, idempotency, input, lifecycle, output, retry, rules, run,
};
use crate::built_in::BuiltIn;
use crate::expression::Expression;
use crate::failure::{OnUnknown, Retry};
use crate::pattern::Pattern;
use crate::source::{Fields, Setting};
use crate::tool::{Effect, Idempotency, Identity, Role, Tool};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) const KEYS: [&str; 35] = [
    "version",
    "title",
    "effect",
    "role",
    "tags",
    "safe_in",
    "available_when",
    "description",
    "input",
    "coerce",
    "one_at_a_time",
    "facts",
    "bind",
    "checks",
    "approval",
    "spends",
    "idempotency",
    "releases",
    "errors",
    "already_done",
    "retry",
    "fallback",
    "follow",
    "timeout",
    "rate_limit",
    "on_unknown",
    "rollback",
    "drill",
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

/// The tool has no policies and no digest yet.
pub(super) fn read<'a>(
    setting: Setting<'a>,
    declared: &Declared,
    defaults: &[Defaults<'a>],
) -> Option<Tool> {
    let (fields, effect) = fields_and_effect(setting, defaults)?;
    let bindings = fields.entries("bind");
    let input = input::read(&fields, &bindings);
    let fact_entries = fields.entries("facts");
    let fact_names: Vec<_> = fact_entries.iter().map(|fact| fact.name).collect();
    let seeing = |variables| ExpressionContext {
        variables,
        input: Some(&input),
        facts: Some(&fact_names),
        declared,
    };
    let of_writes = |key| only_for_writes(&fields, key, effect);

    let bind = expression::read_named(&bindings, &seeing(&OF_A_CALL)).unwrap_or_default();
    let late_binds = bind.iter().filter(|(_, value)| value.reads_world());
    let late: Vec<_> = late_binds.map(|(name, _)| name.clone()).collect();
    let facts = facts::read(&fact_entries, &seeing(&OF_A_CALL), &late);
    let one_at_a_time = of_writes("one_at_a_time").and_then(|setting| {
        let resource = expression::read(&setting, &seeing(&["args", "caller"]))?;
        expression::forbid_late_arguments(&setting, &resource, &late);
        Some(resource)
    });
    let rules = rules::read(&fields, &seeing(&OF_A_JUDGEMENT));

    let mut idempotency = fields
        .get("idempotency")
        .and_then(|setting| {
            idempotency::read(setting, effect, &input, has_user_tokens(&fields, declared))
        })
        .unwrap_or_default();
    let read_run = |setting: Setting| run::read(setting, &fields, declared, &input, &idempotency);
    let run = fields.get("run").and_then(read_run);
    let fallbacks = retry::fallbacks(&fields, effect, read_run);
    ignore_varying_binds(&fields, &bind, &mut idempotency);
    let releases = of_writes("releases").map(|setting| setting.items());
    let releases = releases
        .iter()
        .flatten()
        .filter_map(|item| follow_up::release(item, &seeing(&OF_A_CALL)))
        .collect();

    let with_reply = seeing(&OF_A_REPLY);
    let other_runs = fallbacks.iter().map(|fallback| &fallback.run);
    let runs: Vec<_> = run.iter().chain(other_runs).collect();
    let errors = errors::read(&fields, &with_reply, &runs);
    let already_done =
        of_writes("already_done").and_then(|when| expression::read(&when, &with_reply));
    let follow = fields
        .get("follow")
        .and_then(|setting| follow_up::follow(setting, &with_reply));
    let on_unknown = of_writes("on_unknown")
        .and_then(|setting| follow_up::on_unknown(setting, &with_reply, &idempotency));
    let rollback =
        of_writes("rollback").and_then(|setting| follow_up::rollback(setting, &with_reply));

    let effect_count =
        of_writes("drill").and_then(|drill| follow_up::effect_count(drill, &with_reply));
    let description = fields
        .required("description", "Add what the model should read about it.")
        .and_then(description::read);
    let role = fields
        .get("role")
        .and_then(|role| role.choice(&Role::NAMES));
    let safe_in = safe_in(&fields);
    let output = output::read(&fields);
    let source = fields.given().iter();
    let source: Object = source
        .map(|setting| (setting.name.to_owned(), setting.node.to_json()))
        .collect();
    // Each field that can fail stands last, so that the faults of all others are found.
    Some(Tool {
        name: setting.name.into(),
        title: fields.get("title").and_then(|title| title.prose()),
        version: fields.get("version").and_then(|version| version.prose()),
        aliases: lifecycle::aliases(&fields),
        deprecated: fields
            .get("deprecated")
            .and_then(|setting| lifecycle::deprecation(setting, declared)),
        allow: lifecycle::allow(&fields),
        tags: fields.texts("tags"),
        sensitive: fields
            .items("sensitive")
            .iter()
            .filter_map(|item| input.argument(item))
            .collect(),
        input_with_bound: input.with_bound,
        coerce: input.coerce,
        one_at_a_time,
        facts,
        bind,
        rules,
        policies: Vec::new(),
        observing: Default::default(),
        effect_count,
        idempotency,
        releases,
        retry: fields
            .get("retry")
            .and_then(|setting| retry::retry(setting, &fields))
            .unwrap_or(Retry::NONE),
        fallbacks,
        follow,
        already_done,
        rollback,
        errors,
        timeout: fields
            .get("timeout")
            .and_then(|setting| setting.positive_duration())
            .unwrap_or(DEFAULT_TIMEOUT),
        on_unknown: on_unknown.unwrap_or(OnUnknown::Hold),
        output_schema: output.schema,
        output_cap: output.cap,
        omit: output.omit,
        hides_undeclared_errors: output.hides_undeclared_errors,
        header_readers: Vec::new(),
        meta: fields.get("meta").and_then(meta),
        run,
        digest: String::new(),
        source: source.to_raw(),
        at: Some(setting.name_at.clone()),
        effect: effect?,
        role: role.unwrap_or(effect?.default_role()),
        safe_in: safe_in?,
        description: description?,
        input: input.shown?,
    })
}

/// The tool's own fields, and then its defaults.
fn fields_and_effect<'a>(
    setting: Setting<'a>,
    defaults: &[Defaults<'a>],
) -> Option<(Fields<'a>, Option<Effect>)> {
    let name = setting.name;
    check_name(&setting, "a tool");
    if BuiltIn::ALL.iter().any(|tool| tool.name() == name) {
        setting.name_fault(
            format!("`{name}` is the name of a built-in tool."),
            "Choose another; `run` can still name the upstream's own.",
        );
    }
    let mut fields = setting.fields(&KEYS)?;
    let cure = "Add `effect: read`, or `effect: write` if a call can change anything.";
    let effect = fields.required("effect", cure);
    let effect = effect.and_then(|effect| effect.choice(&Effect::NAMES));
    if let Some(effect) = effect {
        defaults::fill(&mut fields, effect, defaults);
    }
    if effect == Some(Effect::Write) {
        for (key, cure) in SEVEN_ANSWERS {
            let message = format!("The write `{name}` does not answer `{key}`.");
            fields.required_as(key, &message, cure);
        }
    }
    Some((fields, effect))
}

/// A value made from the call's id, its key, a fact or the clock may differ in a repeat, and so
/// says nothing of sameness.
fn ignore_varying_binds(fields: &Fields, bind: &[(String, Expression)], rules: &mut Idempotency) {
    for (name, value) in bind {
        let reads_key = rules.key.iter().any(|key| value.reads_field("args", key));
        if !(reads_key || value.reads_field("call", "id") || value.reads_world()) {
            continue;
        }
        if let (Some(Identity::Of(names)), Some(setting)) =
            (&rules.identity, fields.get("idempotency"))
            && names.contains(name)
        {
            setting.name_fault(
                format!("`{name}` cannot be in `identity`: it differs in every retry."),
                "Take it out.",
            );
        }
        rules.ignore.push(name.clone());
    }
}

fn has_user_tokens(fields: &Fields, declared: &Declared) -> bool {
    let run = fields.get("run").map(|run| run.node.to_json());
    let name = run.as_ref().and_then(|run| run.text("plugin"));
    let plugin = name.and_then(|name| declared.plugins.get(name)?.as_ref());
    plugin.is_some_and(|plugin| plugin.has_user_tokens())
}

fn meta(setting: Setting) -> Option<RawJson> {
    if !setting.is_map() {
        return setting.expected("a map, as the tool's `_meta` is in MCP");
    }
    Some(setting.node.to_json().to_raw())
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
