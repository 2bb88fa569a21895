//! Whether the calls of a turn may run.

use std::collections::HashSet;
use std::fmt;

use interlock_json::{clip, printable};

use crate::call::Kind;
use crate::frames::{Frame, Splitter};
use crate::reading::Reading;
use crate::{Format, ToolCall};

/// A provider's whole response, read.
#[derive(Debug)]
pub struct Turn {
    pub calls: Vec<ToolCall>,
    /// Why none of the calls may run.
    pub cut: Option<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    /// The stop value is not a clean one.
    Stop(String),
    NoEnd,
    TokenCap,
    Unfinished,
    Unreadable,
    TooLarge,
    /// The only one that is not a cut.
    Malformed,
}

/// The calls of one turn that the guard left out.
#[derive(Clone, Debug)]
pub struct Withheld {
    pub problem: Problem,
    pub tools: Vec<String>,
}

impl Turn {
    /// `body` is JSON, server-sent events, or a JSON array of a stream's events. `cap` is the request's
    /// limit on output tokens. Fails with the reason why this is not one turn in `format`.
    pub fn read(
        format: Format,
        body: &str,
        cap: Option<u64>,
        takes_arguments: &dyn Fn(&str) -> bool,
    ) -> Result<Turn, String> {
        let (mut reading, mut splitter) = (Reading::new(format), Splitter::new(usize::MAX));
        splitter.push(body.as_bytes());
        while let Ok(Some(event)) = splitter.next_event() {
            reading.take_event(&event);
        }
        match splitter.into_rest() {
            Frame::Whole(_) => drop(reading.take_whole(body)?),
            Frame::Last(event) if !event.is_stump() => drop(reading.take_event(&event)),
            Frame::Last(_) | Frame::Broken => reading.seen.is_broken = true,
        }
        if !reading.seen.is_recognised {
            return Err(format!(
                "it is not a response in the format {}",
                format.name()
            ));
        }
        if reading.seen.choices.len() > 1 {
            return Err("it has several choices, and only you know which to take".into());
        }
        let cut = reading
            .problems(cap, takes_arguments)
            .next()
            .and_then(|(_, problem)| problem);
        let mut calls = reading
            .seen
            .choices
            .into_values()
            .next()
            .unwrap_or_default()
            .calls;
        // A server that lists one call twice has not asked for it twice.
        let mut listed = HashSet::new();
        let mut is_new = |call: &ToolCall| {
            let arguments = call.arguments().map(String::from);
            call.id
                .as_ref()
                .is_none_or(|id| listed.insert((id.clone(), call.name.clone(), arguments)))
        };
        calls.retain(|call| call.kind != Kind::Native && is_new(call));
        Ok(Turn {
            cut: cut.filter(Problem::is_cut),
            calls,
        })
    }
}

impl Problem {
    pub fn is_cut(&self) -> bool {
        *self != Problem::Malformed
    }

    /// One of a fixed few, for counters.
    pub fn name(&self) -> &'static str {
        match self {
            Problem::Stop(_) => "stop",
            Problem::NoEnd => "no_end",
            Problem::TokenCap => "token_cap",
            Problem::Unfinished => "unfinished",
            Problem::Unreadable => "unreadable",
            Problem::TooLarge => "too_large",
            Problem::Malformed => "malformed",
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Problem::Stop(value) => {
                return write!(f, "it stopped with {}", printable(&clip(value, 40)));
            }
            Problem::NoEnd => "the reply broke off",
            Problem::TokenCap => "it reached the limit on output tokens",
            Problem::Unfinished => "a call's arguments end early",
            Problem::Unreadable => "a part of the reply is not valid JSON",
            Problem::TooLarge => "the reply is too large to hold",
            Problem::Malformed => {
                "a call has no name, or arguments that are not one valid JSON object"
            }
        })
    }
}

impl Withheld {
    /// What the reply says in place of the calls.
    pub(crate) fn notice(&self) -> String {
        let mut names: Vec<_> = self
            .tools
            .iter()
            .filter(|name| !name.is_empty())
            .take(8)
            .map(|name| clip(name, 64))
            .collect();
        names.dedup();
        let names = if names.is_empty() {
            String::new()
        } else {
            format!(" ({})", printable(&names.join(", ")))
        };
        let what = match self.tools.len() {
            0 | 1 => format!("A tool call{names} was withheld and did not run"),
            count => format!("{count} tool calls{names} were withheld and did not run"),
        };
        match &self.problem {
            Problem::Malformed => format!(
                "[Interlock] {what}: {}. Correct it and call again.",
                self.problem
            ),
            problem => format!(
                "[Interlock] {what}: the turn was cut off ({problem}). Call again, with less in one turn."
            ),
        }
    }

    /// The provider's word for a length stop if the turn was cut, and for an ordinary end if not.
    pub(crate) fn stop(&self, [length, end]: [&'static str; 2]) -> &'static str {
        if self.problem.is_cut() { length } else { end }
    }
}
