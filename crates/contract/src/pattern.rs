//! The shapes that an agent can have, which a tool names in `safe_in`.

/// How an agent's steps are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// Fixed steps, each fed by the one before.
    Chain,
    /// A first step chooses which of several paths follows.
    Routing,
    /// Independent steps run at once.
    Parallel,
    /// An orchestrator hands parts of the task to workers.
    Workers,
    /// One model drafts and another judges, in rounds.
    Evaluator,
    /// The model chooses each next call until it is done.
    Loop,
}

impl Pattern {
    /// Every pattern, with its name in a catalog.
    pub const NAMES: [(&str, Pattern); 6] = [
        ("chain", Pattern::Chain),
        ("routing", Pattern::Routing),
        ("parallel", Pattern::Parallel),
        ("workers", Pattern::Workers),
        ("evaluator", Pattern::Evaluator),
        ("loop", Pattern::Loop),
    ];

    /// As a catalog spells it.
    pub fn name(self) -> &'static str {
        Self::NAMES
            .iter()
            .find(|(_, pattern)| *pattern == self)
            .map_or("", |(name, _)| name)
    }
}
