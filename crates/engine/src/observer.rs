//! The seam for metrics and traces.

use std::time::Duration;

use interlock_contract::Amount;
use interlock_ledger::Observed;

use crate::answer::Answer;

/// Told of each call as it is answered, and of each that was sent after its caller had gone.
pub trait Observer: Send + Sync + 'static {
    /// It must not wait.
    fn observe(&self, observation: &Observation<'_>);

    /// It must not wait.
    fn note(&self, _happening: Happening<'_>) {}
}

/// What a rule has done on a call's way. Every name in it is the catalog's.
#[derive(Clone, Copy, Debug)]
pub enum Happening<'a> {
    /// A tool was read for a fact.
    FactRead {
        /// The read.
        tool: &'a str,
        /// The code of its error.
        error: Option<&'a str>,
    },
    /// A call has got its resource.
    ResourceTaken {
        /// The call's tool.
        tool: &'a str,
        /// How long that took.
        waited: Duration,
    },
    /// A call that is let go has taken from a budget.
    Reserved {
        /// Its name.
        budget: &'a str,
        /// How much.
        amount: Amount,
    },
    /// An observed rule would have stopped a call.
    Observed {
        /// The call's tool.
        tool: &'a str,
        /// Which, and how.
        observed: &'a Observed,
    },
    /// A read is sent to a fallback.
    FellBack {
        /// The read.
        tool: &'a str,
    },
}

/// One answered call.
pub struct Observation<'a> {
    /// What was said.
    pub answer: &'a Answer,
    /// `None` if the agent has no such tool, so that a caller's text never becomes a label.
    pub tool: Option<&'a str>,
    /// The caller's agent.
    pub agent: &'a str,
    /// The caller's tenant.
    pub tenant: &'a str,
    /// Tells its run from others, within this process. `None` if it is in none.
    pub run: Option<u64>,
    /// From its arrival to its answer.
    pub took: Duration,
    /// Its own span.
    pub trace: Option<Trace>,
}

/// A call's place in a trace, by the W3C's Trace Context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trace {
    /// The trace's id.
    pub id: u128,
    /// The span's id.
    pub span: u64,
    /// The id of the span above it.
    pub parent: Option<u64>,
    /// Whether it is to be exported.
    pub is_sampled: bool,
}

impl Trace {
    /// The caller's own span. `None` unless the header is well-formed.
    pub fn parse(traceparent: &str) -> Option<Self> {
        let mut parts = traceparent.trim().split('-');
        let version = hex(parts.next()?, 2)?;
        let id = hex(parts.next()?, 32)?;
        let span = hex(parts.next()?, 16)? as u64;
        let flags = hex(parts.next()?, 2)?;
        if version == 0xff || id == 0 || span == 0 {
            return None;
        }
        Some(Trace {
            id,
            span,
            parent: None,
            is_sampled: flags & 1 == 1,
        })
    }

    /// A new span below `parent`, or the first of a new trace.
    pub fn below(parent: Option<Trace>, random: u128) -> Self {
        let span = (random >> 64) as u64 | 1;
        match parent {
            Some(parent) => Trace {
                span,
                parent: Some(parent.span),
                ..parent
            },
            None => Trace {
                id: random.rotate_left(32) | 1,
                span,
                parent: None,
                is_sampled: true,
            },
        }
    }

    /// The header that makes this span the parent of an upstream's.
    pub fn traceparent(self) -> String {
        format!(
            "00-{:032x}-{:016x}-{:02x}",
            self.id,
            self.span,
            u8::from(self.is_sampled)
        )
    }
}

fn hex(text: &str, digits: usize) -> Option<u128> {
    if text.len() != digits || !text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return None;
    }
    u128::from_str_radix(text, 16).ok()
}
