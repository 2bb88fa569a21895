//! Why the calls of a turn may not run, and what the model is told in their place.

use std::fmt;

use interlock_json::{clip, printable};

/// Why a turn's calls may not run. It is displayed as a clause for a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    /// The stop value is not a clean one.
    Stop(String),
    /// The reply broke off, failed, or never said why the model stopped.
    NoEnd,
    /// The output reached the request's token limit, whatever the stop value says.
    TokenCap,
    /// A call's arguments end early, or the provider states them in two different ways.
    Unfinished,
    /// A part of the reply cannot be read.
    Unreadable,
    /// The reply has too many bytes, choices or calls.
    TooLarge,
    /// A call has no name, or its arguments are not one JSON object. The only one that is not a cut.
    Malformed,
}

/// The calls of one turn that the guard left out.
#[derive(Clone, Debug)]
pub struct Withheld {
    /// Why they were left out.
    pub problem: Problem,
    /// The tool's name for each call. A call that named none has an empty one.
    pub tools: Vec<String>,
}

impl Problem {
    /// Whether the turn may be incomplete, as opposed to whole and wrong.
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
