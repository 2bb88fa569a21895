//! How a tool's rules have changed, and whether the new ones are sure to be no weaker.

use interlock_json::{Json, clip};

use super::change::Change;
use crate::duration::parse_duration;

/// Is given the old value and the new one. A rule that is absent is null.
pub(super) type Test = fn(&Json, &Json) -> bool;

/// One field of a contract.
struct Topic {
    key: &'static str,
    kind: &'static str,
    /// Whether the change can hurt a caller. It sees the fields that the first lock format has.
    breaks: Test,
    is_no_weaker: Test,
}

macro_rules! topics {
    ($($key:literal $kind:literal $breaks:ident $is_no_weaker:ident)*) => {
        [$(Topic { key: $key, kind: $kind, breaks: $breaks, is_no_weaker: $is_no_weaker }),*]
    };
}

const TOPICS: [Topic; 28] = topics! {
    // Callers must learn to wait for a new gate, and operators count on an old one.
    "approval"          "approval_changed"      always            gates_as_much
    "idempotency"       "idempotency_changed"   changes_sameness  remembers_as_much
    "safe_in"           "patterns_changed"      loses             only_loses
    "checks"            "checks_changed"        adds              demands_as_much
    "coerce"            "coercions_changed"     loses             only_loses
    "rate_limit"        "rate_limit_changed"    adds              limits_as_much
    "rollback"          "rollback_changed"      is_gone           was_irreversible
    "on_unknown"        "on_unknown_changed"    never             holds
    "deprecated"        "deprecation_changed"   never             ends_as_soon
    "retention"         "retention_changed"     never             lasts_as_long
    "available_when"    "availability_changed"  never             demands_as_much
    "spends"            "spends_changed"        never             spends_as_much
    "one_at_a_time"     "resource_changed"      never             is_new
    "facts"             "facts_changed"         never             only_adds
    "bind"              "bind_changed"          never             never
    "run"               "run_changed"           never             never
    "fallback"          "fallback_changed"      never             only_loses
    "follow"            "follow_changed"        never             never
    "already_done"      "already_done_changed"  never             is_gone
    "releases"          "releases_changed"      never             only_loses
    "errors"            "errors_changed"        never             never
    "retry"             "retry_changed"         never             is_gone
    "timeout"           "timeout_changed"       never             always
    "tags"              "tags_changed"          never             only_adds
    "role"              "role_changed"          never             is_new
    "sensitive"         "sensitive_changed"     never             only_adds
    "omit"              "omit_changed"          never             only_adds
    "undeclared_errors" "error_text_changed"    never             is_new
};

/// Beside a lock that has no `rules`, only what it does have is compared.
pub(super) fn compare(tool: &str, old: &Json, new: &Json) -> Vec<Change> {
    let in_full = old.get("rules").zip(new.get("rules"));
    let mut changes = Vec::new();
    for topic in &TOPICS {
        let in_brief = (member(old, topic.key), member(new, topic.key));
        let (before, after) = in_full
            .map(|(old, new)| (member(old, topic.key), member(new, topic.key)))
            .filter(|values| *values != (&Json::Null, &Json::Null))
            .unwrap_or(in_brief);
        // A tool has a retention only while a rule rests on it, and that rule has its own topic.
        let is_implied = topic.key == "retention" && [before, after].contains(&&Json::Null);
        if is_implied || !differ(before, after) {
            continue;
        }
        let is_brief_enough = differ(in_brief.0, in_brief.1);
        let (was, is) = if is_brief_enough {
            in_brief
        } else {
            (before, after)
        };
        changes.push(
            Change::of(tool, topic.kind, sentence(topic.key, was, is))
                .breaking_if(is_brief_enough && (topic.breaks)(was, is))
                .loosening_if(!(topic.is_no_weaker)(before, after)),
        );
    }
    changes
}

pub(super) fn member<'a>(record: &'a Json, key: &str) -> &'a Json {
    record.get(key).unwrap_or(&Json::Null)
}

pub(super) fn differ(old: &Json, new: &Json) -> bool {
    old.canonical() != new.canonical()
}

pub(super) fn sentence(key: &str, old: &Json, new: &Json) -> String {
    let shown = |value: &Json| match value {
        Json::Null => "none".into(),
        _ => clip(&value.to_plain_text(), 300).into_owned(),
    };
    format!("Its {key} was {}, and is now {}.", shown(old), shown(new))
}

/// A list's items. One value alone is a list of one.
fn items(value: &Json) -> &[Json] {
    match value {
        Json::Null => &[],
        Json::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn always(_: &Json, _: &Json) -> bool {
    true
}

pub(super) fn never(_: &Json, _: &Json) -> bool {
    false
}

fn is_new(old: &Json, _: &Json) -> bool {
    *old == Json::Null
}

fn is_gone(_: &Json, new: &Json) -> bool {
    *new == Json::Null
}

fn adds(old: &Json, new: &Json) -> bool {
    !only_loses(old, new)
}

fn loses(old: &Json, new: &Json) -> bool {
    !only_adds(old, new)
}

/// Whether `new` has every item of a list, or every member of a map.
fn only_adds(old: &Json, new: &Json) -> bool {
    match old {
        Json::Object(members) if new.as_array().is_none() => {
            let mut members = members.members().iter();
            members.all(|(name, value)| !differ(value, member(new, name)))
        }
        _ => each_is_met(old, new, never),
    }
}

pub(super) fn only_loses(old: &Json, new: &Json) -> bool {
    only_adds(new, old)
}

/// Whether each old entry has a new one of its own that is equal, or `is_as_strong` for the same
/// agents or more.
fn each_is_met(old: &Json, new: &Json, is_as_strong: Test) -> bool {
    let mut unused: Vec<_> = items(new).iter().collect();
    items(old).iter().all(|old| {
        let covers_agents = |new: &Json| match (old.get("agents"), new.get("agents")) {
            (_, None) => true,
            (None, Some(_)) => false,
            (Some(before), Some(after)) => only_adds(before, after),
        };
        let is_equal = |new: &&Json| !differ(old, new);
        let meets =
            |new: &&Json| old.as_object().is_some() && covers_agents(new) && is_as_strong(old, new);
        let place = unused.iter().position(is_equal);
        let place = place.or_else(|| unused.iter().position(meets));
        place.map(|place| unused.swap_remove(place)).is_some()
    })
}

fn agree_in(old: &Json, new: &Json, keys: &[&str]) -> bool {
    keys.iter()
        .all(|key| !differ(member(old, key), member(new, key)))
}

/// Whether the number under `key` has not grown.
pub(super) fn is_at_most(old: &Json, new: &Json) -> bool {
    match (old, new) {
        (Json::Number(old), Json::Number(new)) => new.compare(old).is_le(),
        _ => *old == Json::Null,
    }
}

/// A time that is not given has no end.
fn length(record: &Json, key: &str) -> std::time::Duration {
    let given = record.text(key).and_then(parse_duration);
    given.unwrap_or(std::time::Duration::MAX)
}

fn demands_as_much(old: &Json, new: &Json) -> bool {
    each_is_met(old, new, |old, new| agree_in(old, new, &["that"]))
}

fn gates_as_much(old: &Json, new: &Json) -> bool {
    new.as_str() == Some("always")
        || each_is_met(old, new, |old, new| {
            (agree_in(old, new, &["when"]) || new.text("when") == Some("always"))
                && length(new, "expires") <= length(old, "expires")
                && only_adds(member(old, "shows"), member(new, "shows"))
                && needs_as_many(old, new)
        })
}

/// Whether nobody new can approve, and no fewer must.
fn needs_as_many(old: &Json, new: &Json) -> bool {
    let admits_no_others = match (member(old, "by"), member(new, "by")) {
        (Json::Null, Json::Array(_)) => true,
        (before @ Json::Array(_), after @ Json::Array(_)) => only_loses(before, after),
        (before, after) => !differ(before, after),
    };
    let keeps_count = match (old.get("count"), new.get("count")) {
        (Some(before), Some(after)) => is_at_most(after, before),
        (before, _) => before.is_none(),
    };
    admits_no_others && keeps_count
}

fn limits_as_much(old: &Json, new: &Json) -> bool {
    each_is_met(old, new, |old, new| {
        agree_in(old, new, &["scope", "policy"])
            && is_at_most(member(old, "calls"), member(new, "calls"))
            && length(new, "per") >= length(old, "per")
    })
}

fn spends_as_much(old: &Json, new: &Json) -> bool {
    each_is_met(old, new, |old, new| {
        agree_in(old, new, &["budget", "amount", "scope"])
            && is_at_most(member(old, "max"), member(new, "max"))
            && old.get("per").is_some() == new.get("per").is_some()
            && length(new, "per") >= length(old, "per")
            && (agree_in(old, new, &["over"]) || new.text("over") == Some("refuse"))
    })
}

fn changes_sameness(old: &Json, new: &Json) -> bool {
    old.is("idempotent")
        || !agree_in(
            old,
            new,
            &["key", "identity", "ignore", "window", "forward", "scope"],
        )
}

/// Whether every two calls that were one operation still are, and no more resends count as safe.
fn remembers_as_much(old: &Json, new: &Json) -> bool {
    let keeps = |key| old.get(key).is_none() || agree_in(old, new, &[key]);
    let keeps_window =
        old.get("window").is_none() || length(new, "window") >= length(old, "window");
    keeps("key")
        && keeps("identity")
        && keeps_window
        && agree_in(old, new, &["ignore", "forward", "scope"])
        && (old.is("idempotent") || !new.is("idempotent"))
}

fn lasts_as_long(old: &Json, new: &Json) -> bool {
    new.as_str().and_then(parse_duration) >= old.as_str().and_then(parse_duration)
}

/// Days are written so that they sort as text.
fn ends_as_soon(old: &Json, new: &Json) -> bool {
    let is_no_later = |old| new.text("sunset").is_some_and(|new| new <= old);
    old.text("sunset").is_none_or(is_no_later)
}

fn was_irreversible(old: &Json, _: &Json) -> bool {
    *old == Json::Null || old.as_str() == Some("irreversible")
}

fn holds(_: &Json, new: &Json) -> bool {
    new.as_str() == Some("hold")
}
