//! The seam for metrics and traces.

use std::time::Duration;

use crate::{Answer, Engine};

/// Told of each call as it is answered, and of each that was sent after its caller had gone. It must not wait.
pub trait Observer: Send + Sync + 'static {
    fn observe(&self, observation: &Observation<'_>);
}

pub struct Observation<'a> {
    pub answer: &'a Answer,
    /// `None` if the agent has no such tool, so that a caller's text never becomes a label.
    pub tool: Option<&'a str>,
    pub agent: &'a str,
    pub tenant: &'a str,
    pub took: Duration,
    pub trace: Option<Trace>,
}

/// A call's place in a trace, by the W3C's Trace Context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trace {
    pub id: u128,
    pub span: u64,
    pub parent: Option<u64>,
    pub is_sampled: bool,
}

impl Trace {
    /// The caller's own span. `None` unless the header is well-formed.
    pub fn parse(traceparent: &str) -> Option<Self> {
        let mut parts = traceparent.trim().split('-');
        let mut hex = |digits| {
            let part = parts.next().filter(|part| {
                part.len() == digits && part.bytes().all(|digit| digit.is_ascii_hexdigit())
            })?;
            u128::from_str_radix(part, 16).ok()
        };
        let (version, id, span, flags) = (hex(2)?, hex(32)?, hex(16)? as u64, hex(2)?);
        (version != 0xff && id != 0 && span != 0).then_some(Trace {
            id,
            span,
            parent: None,
            is_sampled: flags & 1 == 1,
        })
    }

    /// A new span below `parent`, or the first of a new trace.
    pub fn below(parent: Option<Trace>, random: u128) -> Self {
        let span = (random >> 64) as u64 | 1;
        let root = Trace {
            id: random.rotate_left(32) | 1,
            span,
            parent: None,
            is_sampled: true,
        };
        parent.map_or(root, |parent| Trace {
            span,
            parent: Some(parent.span),
            ..parent
        })
    }

    pub fn traceparent(self) -> String {
        format!(
            "00-{:032x}-{:016x}-{:02x}",
            self.id,
            self.span,
            u8::from(self.is_sampled)
        )
    }
}

impl Engine {
    /// Only the first observer is kept.
    pub fn observe_with(&self, observer: std::sync::Arc<dyn Observer>) {
        self.observer.get_or_init(|| observer);
    }

    /// For a call that no door waits for.
    pub(crate) async fn observe_recorded(&self, call_id: &str, took: Duration) {
        if let Some(observer) = self.observer.get()
            && let Ok(Some(call)) = self.ledger.find_record(call_id).await
        {
            let (answer, tool) = (&Answer::of(&call), Some(call.tool.as_str()));
            observer.observe(&Observation {
                answer,
                tool,
                agent: &call.agent,
                tenant: &call.tenant,
                took,
                trace: None,
            });
        }
    }
}
