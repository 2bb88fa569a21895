//! A tool's `idempotency`.

use std::time::Duration;

use super::address::header_name;
use super::input::Input;
use crate::source::Setting;
use crate::tool::{Effect, Forward, Idempotency, Identity};

const DEFAULT_WINDOW: Duration = Duration::from_secs(24 * 3600);

/// `has_user_tokens` says that the tool's backend sees each subject as a user of its own.
pub(super) fn read(
    setting: Setting,
    effect: Option<Effect>,
    input: &Input,
    has_user_tokens: bool,
) -> Option<Idempotency> {
    if setting.is("none") {
        return Some(Idempotency::default());
    }
    if !setting.is_map() {
        return setting
            .expected("`none`, or a map such as { key: ARGUMENT } or { identity: [ARGUMENT] }");
    }
    let fields = setting.fields(&[
        "idempotent",
        "key",
        "identity",
        "ignore",
        "window",
        "forward",
        "scope",
    ])?;
    let idempotent = fields
        .get("idempotent")
        .and_then(|setting| setting.boolean())
        .unwrap_or(false);
    if effect == Some(Effect::Read) {
        for setting in ["key", "identity", "ignore", "window", "forward", "scope"]
            .iter()
            .filter_map(|key| fields.get(key))
        {
            setting.name_fault(
                format!(
                    "`{}` has no effect on a read, which is never replayed.",
                    setting.name
                ),
                "Remove it, or make the tool a write.",
            );
        }
        return Some(Idempotency {
            idempotent,
            ..Idempotency::default()
        });
    }

    let mut rules = Idempotency {
        idempotent,
        key: fields.get("key").and_then(|setting| key(&setting, input)),
        ignore: fields
            .items("ignore")
            .iter()
            .filter_map(|item| input.argument(item))
            .collect(),
        ..Idempotency::default()
    };
    rules.identity = fields
        .get("identity")
        .and_then(|setting| identity(&setting, input, &rules));
    rules.forward = fields
        .get("forward")
        .and_then(|setting| forward(&setting, input, &rules));
    match (fields.get("identity"), fields.get("window")) {
        (Some(_), window) => {
            rules.window = window
                .and_then(|window| window.positive_duration())
                .unwrap_or(DEFAULT_WINDOW)
        }
        (None, Some(window)) => window.name_fault(
            "`window` has no effect without `identity`.",
            "Add `identity`, or remove it: a key lasts for the catalog's `retention`.",
        ),
        (None, None) => {}
    }
    let has_names = fields.get("key").or(fields.get("identity")).is_some();
    match fields.get("scope") {
        Some(scope) if has_names => {
            rules.is_per_subject = scope.choice(&[("tenant", false), ("subject", true)])?;
        }
        Some(scope) if !scope.is("subject") => scope.name_fault(
            "Without `key` or `identity`, only one subject's calls can repeat each other.",
            "Add one of the two, or remove `scope`.",
        ),
        _ => rules.is_per_subject = has_names && has_user_tokens,
    }
    Some(rules)
}

fn key(setting: &Setting, input: &Input) -> Option<String> {
    let name = input.argument(setting)?;
    if input.is_bound(&name) {
        setting.fault(
            format!("The key `{name}` is bound, so no caller could send one."),
            "Use `identity` for bound values.",
        );
    } else if !input.always_has(&name) {
        setting.fault(
            format!("The key `{name}` is not required by the schema."),
            "Add it to `required` under `input`: a key is never defaulted.",
        );
    }
    Some(name)
}

fn identity(setting: &Setting, input: &Input, rules: &Idempotency) -> Option<Identity> {
    if setting.is("all") {
        return Some(Identity::All);
    }
    let items = setting.items();
    if items.is_empty() {
        return setting.expected("`all`, or at least one argument");
    }
    let compared = |item: &Setting| {
        let name = input.argument(item)?;
        if !rules.compares(&name) {
            item.fault(
                format!("`{name}` cannot be in `identity`: it is the key, or ignored."),
                "An identity is made of arguments that a retry repeats.",
            );
        }
        Some(name)
    };
    Some(Identity::Of(items.iter().filter_map(compared).collect()))
}

fn forward(setting: &Setting, input: &Input, rules: &Idempotency) -> Option<Forward> {
    let way = setting
        .fields(&["header", "argument"])?
        .one_of(&["header", "argument"])?;
    let name = way.text()?;
    if way.name == "header" {
        return header_name(&way, name).map(Forward::Header);
    }
    let is_declared = input.is_bound(name)
        || input
            .shown
            .as_ref()
            .is_some_and(|schema| schema.properties().any(|known| known == name));
    if is_declared && rules.key.as_deref() != Some(name) {
        way.fault(
            format!("Forwarding the call's id would overwrite the argument `{name}`."),
            "Name the key argument, or one that `input` does not have.",
        );
    }
    Some(Forward::Argument(name.into()))
}
