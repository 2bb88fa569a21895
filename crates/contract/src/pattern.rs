//! The shapes that an agent can have, which a tool names in `safe_in`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Chain,
    Routing,
    Parallel,
    Workers,
    Evaluator,
    Loop,
}

impl Pattern {
    pub const NAMES: [(&str, Pattern); 6] = [
        ("chain", Pattern::Chain),
        ("routing", Pattern::Routing),
        ("parallel", Pattern::Parallel),
        ("workers", Pattern::Workers),
        ("evaluator", Pattern::Evaluator),
        ("loop", Pattern::Loop),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES
            .iter()
            .find(|(_, pattern)| *pattern == self)
            .map_or("", |(name, _)| name)
    }
}
