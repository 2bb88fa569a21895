//! What a reply has said so far, in no provider's words.

use std::collections::BTreeMap;

use interlock_json::Members;

use crate::frames::Event;
use crate::providers::{self, Dialect, Handling};
use crate::{Format, Problem, ToolCall};

const MOST_CHOICES: u64 = 128;
const MOST_CALLS: usize = 1024;

pub(crate) struct Reading {
    pub format: Format,
    pub dialect: Box<dyn Dialect>,
    pub seen: Seen,
}

#[derive(Default)]
pub(crate) struct Seen {
    /// Only OpenAI Chat and Gemini can have more than one.
    pub choices: BTreeMap<u64, Choice>,
    pub output_tokens: Option<u64>,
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
    /// The first that is not clean, or else the last.
    stop: Option<String>,
    pub has_ended: bool,
}

impl Reading {
    pub fn new(format: Format) -> Self {
        Reading {
            format,
            dialect: providers::dialect(format),
            seen: Seen::default(),
        }
    }

    /// Fails with the reason why the body is not JSON.
    pub fn take_whole<'a>(&mut self, body: &'a str) -> Result<Members<'a>, String> {
        let members = Members::parse(body.trim_start_matches('\u{feff}'))
            .map_err(|reason| format!("it is not one JSON object: {reason}"))?;
        self.dialect.read_whole(&members, &mut self.seen);
        Ok(members)
    }

    pub fn take_event(&mut self, event: &Event) -> Handling {
        let data = event.data().unwrap_or_default();
        if data.trim().is_empty() && !self.may_hold_call(event) {
            return Handling::Free;
        }
        if data.starts_with("[DONE]") && !self.may_hold_call(event) {
            return Handling::Last;
        }
        let handling = Members::parse(&data)
            .ok()
            .filter(|_| event.is_utf8())
            .and_then(|members| {
                let kind = members
                    .string("type")
                    .or_else(|| event.name())
                    .unwrap_or_default();
                let handling = self.dialect.read_event(&kind, &members, &mut self.seen)?;
                let has_failed = kind == "error" || providers::is_error(&members);
                self.seen.has_failed |= has_failed;
                Some(if has_failed { Handling::Last } else { handling })
            });
        handling.unwrap_or_else(|| {
            self.seen.has_unreadable = true;
            if self.may_hold_call(event) {
                self.seen.suspects_call = true;
                self.seen.choices.entry(0).or_default();
            }
            if self.seen.has_calls() {
                Handling::Drop
            } else {
                Handling::Free
            }
        })
    }

    /// Not by its data alone: clients also go by an event's name, and some read lines that are no field.
    pub fn may_hold_call(&self, event: &Event) -> bool {
        self.format
            .may_hold_call(&String::from_utf8_lossy(event.bytes()))
    }

    /// Each choice's index, with what keeps its calls from running.
    pub fn problems<'a>(
        &'a self,
        cap: Option<u64>,
        takes_arguments: &'a dyn Fn(&str) -> bool,
    ) -> impl Iterator<Item = (u64, Option<Problem>)> + 'a {
        let seen = &self.seen;
        // Usage is summed over the choices.
        let cap = cap.into_iter().chain(seen.cap).filter(|cap| *cap > 0).min();
        let cap = cap.map(|cap| cap.saturating_mul(seen.choices.len() as u64));
        let problem = move |choice: &Choice| match &choice.stop {
            _ if seen.is_too_large || choice.calls.len() > MOST_CALLS => Some(Problem::TooLarge),
            Some(stop) if !self.format.clean_stops().contains(&stop.as_str()) => {
                Some(Problem::Stop(stop.clone()))
            }
            stop if stop.is_none() || !choice.has_ended || seen.is_broken || seen.has_failed => {
                Some(Problem::NoEnd)
            }
            _ if seen.has_unreadable => Some(Problem::Unreadable),
            _ if cap
                .zip(seen.output_tokens)
                .is_some_and(|(cap, used)| used >= cap) =>
            {
                Some(Problem::TokenCap)
            }
            _ if choice
                .calls
                .iter()
                .any(|call| call.is_cut(|| takes_arguments(&call.name))) =>
            {
                Some(Problem::Unfinished)
            }
            _ => choice
                .calls
                .iter()
                .any(ToolCall::is_malformed)
                .then_some(Problem::Malformed),
        };
        seen.choices
            .iter()
            .map(move |(index, choice)| (*index, problem(choice)))
    }
}

impl Seen {
    pub fn choice(&mut self, index: u64) -> &mut Choice {
        self.is_recognised = true;
        self.is_too_large |= index >= MOST_CHOICES;
        let choice = self.choices.entry(index.min(MOST_CHOICES)).or_default();
        self.is_too_large |= choice.calls.len() > MOST_CALLS;
        choice
    }

    pub fn has_calls(&self) -> bool {
        self.suspects_call || self.choices.values().any(|choice| !choice.calls.is_empty())
    }

    /// Counts only grow, and some servers send a zero before or after the true one.
    pub fn count_tokens(&mut self, tokens: Option<u64>) {
        self.output_tokens = self.output_tokens.max(tokens);
    }
}

impl Choice {
    pub fn stop_with(&mut self, value: &str, format: Format) {
        if self
            .stop
            .as_deref()
            .is_none_or(|first| format.clean_stops().contains(&first))
        {
            self.stop = Some(value.into());
        }
    }

    pub fn end_with(&mut self, value: Option<impl AsRef<str>>, format: Format) {
        if let Some(value) = value {
            self.stop_with(value.as_ref(), format);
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
