//! A tool's `checks`, `approval`, `retry` and `rate_limit`.

use std::time::Duration;

use super::expression::{self, ExpressionContext};
use crate::policy::{Approval, Check, RateLimit, Retry, Scope};
use crate::source::{Fields, Setting};

const DEFAULT_EXPIRY: Duration = Duration::from_secs(24 * 3600);

/// The gateway's own codes that say that a send took no effect.
const RETRIABLE: [&str; 5] = [
    "upstream_unreachable",
    "upstream_error",
    "upstream_timeout",
    "output_invalid",
    "not_applied",
];

pub(super) fn check(setting: &Setting, context: &ExpressionContext) -> Option<Check> {
    let fields = setting.fields(&["that", "else"])?;
    let otherwise = fields
        .required("else", "Say what the model should do when the check fails.")
        .and_then(|advice| advice.prose());
    Some(Check {
        that: expression::read(
            &fields.required("that", "Add the condition that must hold.")?,
            context,
        )?,
        otherwise: otherwise?,
    })
}

pub(super) fn approval(setting: Setting, context: &ExpressionContext) -> Option<Approval> {
    match setting.node.text() {
        Some("never") => return None,
        Some("always") => {
            return Some(Approval {
                when: None,
                expires: DEFAULT_EXPIRY,
            });
        }
        _ if !setting.is_map() => {
            return setting.expected("`never`, `always`, or { when: CONDITION, expires: 24h }");
        }
        _ => {}
    }
    let fields = setting.fields(&["when", "expires"])?;
    Some(Approval {
        when: fields
            .get("when")
            .filter(|when| !when.is("always"))
            .and_then(|when| expression::read(&when, context)),
        expires: fields
            .get("expires")
            .and_then(|expires| expires.positive_duration())
            .unwrap_or(DEFAULT_EXPIRY),
    })
}

pub(super) fn retry(setting: Setting, tool: &Fields) -> Option<Retry> {
    if !setting.is_map() {
        return if setting.is("none") {
            None
        } else {
            setting.expected("`none`, or { errors: [CODE], max_attempts: 3, backoff: 200ms }")
        };
    }
    let fields = setting.fields(&["errors", "max_attempts", "backoff"])?;
    let known: Vec<_> = tool
        .entries("errors")
        .iter()
        .map(|error| error.name)
        .chain(RETRIABLE)
        .collect();
    let code = |item: &Setting| {
        let code = item.text()?;
        if !known.contains(&code) {
            item.unknown_name("an error that can be retried", code, known.iter().copied());
        }
        Some(code.to_owned())
    };
    Some(Retry {
        errors: fields.items("errors").iter().filter_map(code).collect(),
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
        setting.expected("at most 3m: nothing is resent five minutes after the first send")
    } else {
        Some(backoff)
    }
}

pub(super) fn rate_limits(setting: Setting) -> Vec<RateLimit> {
    let limit = |item: &Setting| {
        if !item.is_map() {
            return item
                .expected("`none`, or a list such as [{ calls: 30, per: 1m, scope: tenant }]");
        }
        let fields = item.fields(&["calls", "per", "scope"])?;
        let calls = fields
            .required("calls", "Say how many calls are allowed.")
            .and_then(|calls| calls.number(1..=1_000_000_000));
        let per = fields
            .required("per", "Say in what time, such as `per: 1m`.")
            .and_then(|per| per.positive_duration());
        let scope = fields.get("scope").map_or(Some(Scope::Tenant), |scope| {
            scope.choice(&Scope::ALL.map(|scope| (scope.name(), scope)))
        });
        Some(RateLimit {
            calls: calls?,
            per: per?,
            scope: scope?,
        })
    };
    if setting.is("none") {
        Vec::new()
    } else {
        setting.items().iter().filter_map(limit).collect()
    }
}
