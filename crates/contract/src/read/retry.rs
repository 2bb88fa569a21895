//! A tool's `retry` and `fallback`: what follows an error that took no effect.

use std::time::Duration;

use super::errors::is_reserved_code;
use super::run::is_function;
use crate::failure::{Fallback, Retry};
use crate::route::Run;
use crate::source::{Fields, Setting};
use crate::tool::Effect;

/// The gateway's own codes that say that a send took no effect.
const RETRIABLE: [&str; 5] = [
    "upstream_unreachable",
    "upstream_error",
    "upstream_timeout",
    "output_invalid",
    "not_applied",
];

pub(super) fn retry(setting: Setting, tool: &Fields) -> Option<Retry> {
    if setting.is("none") {
        return None;
    }
    if !setting.is_map() {
        return setting.expected("`none`, or { errors: [CODE], max_attempts: 3, backoff: 200ms }");
    }
    let fields = setting.fields(&["errors", "max_attempts", "backoff"])?;
    Some(Retry {
        errors: codes(&fields, tool),
        max_attempts: fields
            .get("max_attempts")
            .and_then(|most| most.number(1..=100))
            .unwrap_or(3),
        backoff: fields
            .get("backoff")
            .and_then(backoff)
            .unwrap_or(Retry::NONE.backoff),
    })
}

fn backoff(setting: Setting) -> Option<Duration> {
    // With its jitter, a longer one could not fit in the five minutes in which a call may be resent.
    const LONGEST: Duration = Duration::from_secs(180);
    let backoff = setting.duration()?;
    if backoff > LONGEST {
        return setting.expected("at most 3m: nothing is resent five minutes after the first send");
    }
    Some(backoff)
}

pub(super) fn fallbacks(
    tool: &Fields,
    effect: Option<Effect>,
    read_run: impl Fn(Setting) -> Option<Run>,
) -> Vec<Fallback> {
    let Some(setting) = tool.get("fallback") else {
        return Vec::new();
    };
    if effect == Some(Effect::Write) {
        setting.name_fault(
            "A write cannot have a `fallback`: its key, its reconcile and its rollback speak of one backend.",
            "Remove it, and give the other backend a tool of its own.",
        );
        return Vec::new();
    }
    tool.required_as(
        "run",
        "`fallback` needs a `run` to fall back from.",
        "Add `run`, or remove `fallback`.",
    );
    let fallback = |item: &Setting| {
        let fields = item.fields(&["errors", "run"])?;
        let listed = fields.required("errors", "List the codes after which it is tried.");
        if let Some(listed) = listed.filter(|listed| listed.items().is_empty()) {
            return listed.expected("at least one code, such as upstream_unreachable");
        }
        Some(Fallback {
            errors: codes(&fields, tool),
            run: read_run(fields.required("run", "Say how a plugin runs it.")?)?,
        })
    };
    setting.items().iter().filter_map(fallback).collect()
}

/// The codes under `errors`.
fn codes(fields: &Fields, tool: &Fields) -> Vec<String> {
    let declared = tool.entries("errors");
    let known: Vec<_> = declared
        .iter()
        .map(|error| error.name)
        .chain(RETRIABLE)
        .collect();
    let code = |item: &Setting| {
        let code = item.text()?;
        let may_be_raised = is_function(tool) && !is_reserved_code(code);
        if !known.contains(&code) && !may_be_raised {
            item.unknown_name("an error that can be retried", code, known.iter().copied());
        }
        Some(code.to_owned())
    };
    fields.items("errors").iter().filter_map(code).collect()
}
