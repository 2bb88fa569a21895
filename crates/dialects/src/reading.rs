//! Reading a reply in its provider's dialect, and finding what keeps its calls from running.

use interlock_json::Members;

use crate::api::Api;
use crate::call::ToolCall;
use crate::frames::Event;
use crate::problem::Problem;
use crate::providers;
use crate::providers::{Dialect, Handling};
use crate::seen::{Choice, MAX_CALLS, Seen};
use crate::stop::is_clean_stop;

pub(crate) struct Reading {
    pub api: Api,
    pub dialect: Box<dyn Dialect>,
    pub seen: Seen,
}

impl Reading {
    pub fn new(api: Api) -> Self {
        Reading {
            api,
            dialect: providers::dialect(api),
            seen: Seen::default(),
        }
    }

    /// Fails with the reason why the body is not JSON.
    pub fn take_whole<'a>(&mut self, body: &'a str) -> Result<Members<'a>, String> {
        let members = Members::parse(body.trim_start_matches('\u{feff}'))
            .map_err(|reason| format!("it is not one JSON object: {reason}"))?;
        self.dialect.read_whole(&members, &mut self.seen);
        self.seen.usage.note_report(&members);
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
                self.seen.usage.note_report(&members);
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
        self.api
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
        let problem = move |choice| problem_of(choice, seen, cap, takes_arguments);
        seen.choices
            .iter()
            .map(move |(index, choice)| (*index, problem(choice)))
    }
}

fn problem_of(
    choice: &Choice,
    seen: &Seen,
    cap: Option<u64>,
    takes_arguments: &dyn Fn(&str) -> bool,
) -> Option<Problem> {
    let is_cut = |call: &ToolCall| call.is_cut(|| takes_arguments(&call.name));
    Some(match &choice.stop {
        _ if choice.calls.len() > MAX_CALLS => Problem::TooManyCalls,
        _ if seen.is_too_large => Problem::TooLarge,
        Some(stop) if !is_clean_stop(stop) => Problem::Stop(stop.clone()),
        _ if seen.is_broken || seen.has_failed => Problem::NoEnd,
        None => Problem::NoStop,
        _ if !choice.has_ended => Problem::NoEnd,
        _ if seen.has_unreadable => Problem::Unreadable,
        _ if cap.is_some_and(|cap| seen.usage.reaches(cap)) => Problem::TokenCap,
        _ if choice.calls.iter().any(is_cut) => Problem::Unfinished,
        _ if choice.calls.iter().any(ToolCall::is_malformed) => Problem::Malformed,
        _ => return None,
    })
}
