//! What a reply has said so far, in no provider's words.

use std::collections::BTreeMap;

use crate::call::ToolCall;
use crate::stop::{is_clean_stop, is_policy_stop};
use crate::usage::Usage;

const MAX_CHOICES: u64 = 128;

pub(crate) const MAX_CALLS: usize = 1024;

#[derive(Default)]
pub(crate) struct Seen {
    /// Only OpenAI Chat and Gemini can have more than one.
    pub choices: BTreeMap<u64, Choice>,
    pub usage: Usage,
    /// The request's cap, if the reply repeats it.
    pub cap: Option<u64>,
    /// What the dialect keeps of events that have passed.
    pub kept_bytes: usize,
    pub is_recognised: bool,
    pub is_broken: bool,
    pub is_too_large: bool,
    /// The provider sent an error in place of the turn's end.
    pub has_failed: bool,
    pub has_unreadable: bool,
    /// Something unreadable looked like a call.
    pub suspects_call: bool,
}

#[derive(Default)]
pub(crate) struct Choice {
    pub calls: Vec<ToolCall>,
    /// A policy's stop, or else the first that is not clean, or else the last.
    pub stop: Option<String>,
    pub has_ended: bool,
}

impl Seen {
    pub fn choice(&mut self, index: u64) -> &mut Choice {
        self.is_recognised = true;
        self.is_too_large |= index >= MAX_CHOICES;
        let choice = self.choices.entry(index.min(MAX_CHOICES)).or_default();
        self.is_too_large |= choice.calls.len() > MAX_CALLS;
        choice
    }

    pub fn has_calls(&self) -> bool {
        self.suspects_call || self.choices.values().any(|choice| !choice.calls.is_empty())
    }
}

impl Choice {
    pub fn stop_with(&mut self, value: &str) {
        if is_policy_stop(value) || self.stop.as_deref().is_none_or(is_clean_stop) {
            self.stop = Some(value.into());
        }
    }

    pub fn end_with(&mut self, value: Option<impl AsRef<str>>) {
        if let Some(value) = value {
            self.stop_with(value.as_ref());
            self.has_ended = true;
        }
    }

    /// The newest call at that place of the stream, or a new one with no name.
    pub fn call_at(&mut self, index: Option<u64>) -> &mut ToolCall {
        let found = self.calls.iter().rposition(|call| call.index == index);
        let position = found.unwrap_or_else(|| self.add(ToolCall::default(), index));
        &mut self.calls[position]
    }

    /// Gives its position.
    pub fn add(&mut self, mut call: ToolCall, index: Option<u64>) -> usize {
        call.index = index;
        self.calls.push(call);
        self.calls.len() - 1
    }
}
