//! Which items of a response's output are calls for the client to run.

use std::collections::BTreeSet;

use interlock_json::Members;

use crate::call::{Kind, text};

/// How the id of a notice's item starts.
pub(super) const NOTICE_ID: &str = "msg_withheld_";

/// Such as `web_search_call`, which no client is asked to answer.
pub(super) fn is_providers_call(item: &Members) -> bool {
    let is_call = item
        .string("type")
        .is_some_and(|kind| kind.ends_with("_call"));
    (is_call && call_kind(item).is_none()) || answered_call(item).is_some()
}

pub(super) fn is_complete(item: &Members) -> bool {
    item.string("status")
        .is_none_or(|status| status == "completed")
}

/// `None` for an item that the client is not asked to answer.
pub(super) fn call_kind(item: &Members) -> Option<Kind> {
    match item.string("type")?.as_ref() {
        "function_call" => Some(Kind::Function),
        "custom_tool_call" => Some(Kind::Custom),
        other => {
            (other.ends_with("_call") && item.given("call_id").is_some()).then_some(Kind::Native)
        }
    }
}

/// The provider may run one of its own tools itself, and then the output follows the call.
pub(super) fn answered_call(item: &Members) -> Option<String> {
    item.string("type")
        .filter(|kind| kind.ends_with("_output"))?;
    text(item, "call_id").map(String::from)
}

/// For each item, its kind if it is a call that the client is to run.
pub(super) fn open_calls(output: &[Members]) -> Vec<Option<Kind>> {
    let answered: BTreeSet<_> = output.iter().filter_map(answered_call).collect();
    let is_answered = |item| text(item, "call_id").is_some_and(|id| answered.contains(id.as_ref()));
    output
        .iter()
        .map(|item| call_kind(item).filter(|kind| *kind != Kind::Native || !is_answered(item)))
        .collect()
}
