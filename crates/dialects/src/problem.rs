//! Why the calls of a turn may not run, and what the model is told in their place.

use std::fmt;

use interlock_json::{clip, printable};

use crate::stop::is_policy_stop;

/// How every notice starts.
pub(crate) const NOTICE_MARK: &str = "[Interlock] ";

/// Why a turn's calls may not run. It is displayed as a clause for a message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    /// The stop value is not a clean one.
    Stop(String),
    /// The reply ended without saying why the model stopped.
    NoStop,
    /// The reply broke off, or failed.
    NoEnd,
    /// The output reached the request's token limit, whatever the stop value says.
    TokenCap,
    /// A call's arguments end early, or the provider states them in two different ways.
    Unfinished,
    /// A part of the reply cannot be read.
    Unreadable,
    /// The reply has too many bytes or choices.
    TooLarge,
    /// The turn has too many calls.
    TooManyCalls,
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

    /// Whether a shorter turn might get through.
    pub fn is_for_length(&self) -> bool {
        match self {
            Problem::Stop(value) => !is_policy_stop(value),
            other => matches!(other, Problem::TokenCap | Problem::TooLarge),
        }
    }

    /// One of a fixed few, for counters.
    pub fn name(&self) -> &'static str {
        match self {
            Problem::Stop(_) => "stop",
            Problem::NoStop | Problem::NoEnd => "no_end",
            Problem::TokenCap => "token_cap",
            Problem::Unfinished => "unfinished",
            Problem::Unreadable => "unreadable",
            Problem::TooLarge | Problem::TooManyCalls => "too_large",
            Problem::Malformed => "malformed",
        }
    }

    /// A clause that tells the model what happened to its turn.
    pub fn cause(&self) -> String {
        match self {
            Problem::Stop(value) if is_policy_stop(value) => {
                format!("the provider ended the turn by its policy ({self})")
            }
            Problem::Stop(_) | Problem::NoEnd | Problem::TokenCap => {
                format!("the turn was cut off ({self})")
            }
            Problem::NoStop => format!("the turn may be incomplete ({self})"),
            _ => self.to_string(),
        }
    }

    /// What the model should do. `None` if it should not try again.
    pub fn advice(&self) -> Option<&'static str> {
        Some(match self {
            Problem::Stop(value) if is_policy_stop(value) => return None,
            Problem::Stop(_) | Problem::TokenCap | Problem::TooLarge => {
                "Call again, with less in one turn."
            }
            Problem::TooManyCalls => "Make fewer calls in one turn.",
            Problem::NoStop | Problem::NoEnd | Problem::Unreadable => "Call again.",
            Problem::Unfinished => "Call again, with each call's JSON complete.",
            Problem::Malformed => "Correct it and call again.",
        })
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Problem::Stop(value) => {
                return write!(f, "it stopped with {}", printable(&clip(value, 40)));
            }
            Problem::NoStop => "the provider gave no finish reason",
            Problem::NoEnd => "the reply broke off",
            Problem::TokenCap => "it reached the limit on output tokens",
            Problem::Unfinished => "a call's arguments end early, and are not closed",
            Problem::Unreadable => "a part of the reply is not valid JSON",
            Problem::TooLarge => "the reply is too large to hold",
            Problem::TooManyCalls => "the turn is over the limit of 1,024 calls",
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
        let notice = format!("{NOTICE_MARK}{what}: {}.", self.problem.cause());
        match self.problem.advice() {
            Some(advice) => format!("{notice} {advice}"),
            None => notice,
        }
    }

    /// The provider's own stop, unless it gave none or called the turn clean. Then it is the
    /// provider's word for a length stop if the turn was cut, and for an ordinary end if not.
    pub(crate) fn stop(&self, [length, end]: [&'static str; 2]) -> &str {
        match &self.problem {
            Problem::Stop(own) => own,
            Problem::Malformed => end,
            _ => length,
        }
    }
}
