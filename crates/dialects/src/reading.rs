//! Reading a reply in its provider's dialect, and finding what keeps its calls from running.

use interlock_json::Members;

use crate::call::ToolCall;
use crate::format::Format;
use crate::frames::Event;
use crate::problem::Problem;
use crate::providers;
use crate::providers::{Dialect, Handling};
use crate::seen::{Choice, MAX_CALLS, Seen};

pub(crate) struct Reading {
    pub format: Format,
    pub dialect: Box<dyn Dialect>,
    pub seen: Seen,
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
            _ if seen.is_too_large || choice.calls.len() > MAX_CALLS => Some(Problem::TooLarge),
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
