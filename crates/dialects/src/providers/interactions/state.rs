//! What is kept of a stream in order to end it without its calls, and which steps those are.

use std::collections::BTreeSet;

use interlock_json::{Members, RawJson};

use crate::call::text;
use crate::providers::members::is_kind;

#[derive(Default)]
pub(crate) struct Interactions {
    /// The interaction as it was first stated, less its steps.
    pub(super) interaction: Option<RawJson>,
    /// One more than the highest index of a step.
    pub(super) steps: u64,
    /// The newest step, unless it has stopped.
    pub(super) open: Option<u64>,
}

/// An interaction that is fetched later may list the earlier turns too.
pub(super) fn answered_calls(steps: &[Members]) -> BTreeSet<String> {
    let results = steps.iter().filter(|step| is_kind(step, "function_result"));
    let ids = results.filter_map(|result| text(result, "call_id"));
    ids.map(String::from).collect()
}

pub(super) fn is_open_call(step: &Members, answered: &BTreeSet<String>) -> bool {
    is_kind(step, "function_call") && text(step, "id").is_none_or(|id| !answered.contains(&*id))
}
