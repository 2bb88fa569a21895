//! How much of `calls` an expression can depend on, so that no more of a run is loaded.
//!
//! What the analysis does not recognise counts as needing everything.

mod results;
#[cfg(test)]
mod tests;
mod tools;

use std::collections::BTreeSet;

use cel::IdedExpr;

/// The part of a run's earlier calls that a rule reads.
///
/// The rule has the same value on that part as on the whole, unless the whole exceeds the cost limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HistoryNeed {
    /// The tools whose calls matter. `None` is every tool.
    pub tools: Option<BTreeSet<String>>,
    /// Whether a call's `result` may be read. If not, any value will do in its place.
    pub results: bool,
}

impl HistoryNeed {
    pub(super) fn of(expression: &IdedExpr) -> Self {
        HistoryNeed {
            tools: tools::needed_by(expression),
            results: results::are_read_by(expression),
        }
    }

    /// Whether calls of this tool must be in `calls`.
    pub fn includes(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.contains(tool))
    }

    /// What serves both rules.
    #[must_use]
    pub fn merge(self, other: &HistoryNeed) -> HistoryNeed {
        let tools = match (self.tools, &other.tools) {
            (Some(ours), Some(theirs)) => Some(&ours | theirs),
            _ => None,
        };
        HistoryNeed {
            tools,
            results: self.results || other.results,
        }
    }

    /// `None` if there are none.
    pub fn merge_all<'a>(mut needs: impl Iterator<Item = &'a HistoryNeed>) -> Option<Self> {
        let first = needs.next()?.clone();
        Some(needs.fold(first, HistoryNeed::merge))
    }
}
