//! Calls as they were recorded, whatever they were read from.

use interlock_engine::{Caller, Millis, Output};
use interlock_json::Object;

/// Calls that one caller made in one run, oldest first.
pub struct Recorded {
    pub caller: Caller,
    pub run: Option<String>,
    /// The fields of `caller` that the record does not have.
    pub unknown_fields: Vec<&'static str>,
    /// No later record has its tenant.
    pub stands_alone: bool,
    pub at: Millis,
    pub calls: Vec<RecordedCall>,
}

#[derive(Clone, Default)]
pub struct RecordedCall {
    pub tool: String,
    /// The model's text.
    pub arguments: String,
    /// The facts that it was judged on.
    pub facts: Object,
    pub end: End,
}

#[derive(Clone, Default)]
pub enum End {
    Succeeded(Output),
    /// It failed, or was never sent.
    NoEffect,
    /// The record has no result.
    #[default]
    Untold,
}
