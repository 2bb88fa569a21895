//! The fields of a chunk, and of a choice in it.

use interlock_json::{Members, ObjectWriter};

use crate::providers::members::object;

pub(super) const CALLS: [&str; 2] = ["tool_calls", "function_call"];

pub(super) const TEXTS: [&str; 4] = ["content", "reasoning_content", "reasoning", "refusal"];

/// What every chunk repeats.
const ENVELOPE: [&str; 5] = ["id", "object", "created", "model", "system_fingerprint"];

pub(super) fn delta<'a>(entry: &Members<'a>) -> Option<Members<'a>> {
    object(entry.given("delta").or(entry.get("message")))
}

pub(super) fn index(entry: &Members) -> u64 {
    entry.count("index").unwrap_or(0)
}

pub(super) fn is_non_empty(members: &Members, name: &str) -> bool {
    members
        .given(name)
        .is_some_and(|value| !matches!(value.text(), "\"\"" | "[]"))
}

pub(super) fn envelope(chunk: &Members) -> ObjectWriter {
    ObjectWriter::new().fields(chunk.iter().filter(|(name, _)| ENVELOPE.contains(name)))
}
