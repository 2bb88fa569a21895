//! One difference between two catalogs.

/// One difference in one tool or agent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// The tool's old name, or its only one. It is empty for a change to an agent alone.
    pub tool: String,
    /// The agent, if it is the agent that has changed.
    pub agent: Option<String>,
    /// A fixed code, such as `input_narrowed`.
    pub kind: &'static str,
    /// Whether a caller that relied on the old tool could be hurt.
    pub breaking: bool,
    /// False only if it is sure to let nothing happen that could not before.
    pub loosens: bool,
    /// What changed, as a sentence about the tool or the agent.
    pub message: String,
}

impl Change {
    /// A change to a tool that breaks no caller and loosens nothing.
    pub(crate) fn of(tool: &str, kind: &'static str, message: impl Into<String>) -> Self {
        Change {
            tool: tool.into(),
            agent: None,
            kind,
            breaking: false,
            loosens: false,
            message: message.into(),
        }
    }

    pub(crate) fn breaking_if(self, breaking: bool) -> Self {
        Change { breaking, ..self }
    }

    pub(crate) fn loosening_if(self, loosens: bool) -> Self {
        Change { loosens, ..self }
    }

    /// Whether the evolution rule forbids it. Other breaking changes are mostly a contract made safer.
    pub fn is_forbidden(&self) -> bool {
        matches!(
            self.kind,
            "tool_removed" | "alias_removed" | "input_narrowed" | "became_write" | "name_reused"
        )
    }

    /// Whether it may weaken a rule. A new tool and a wider input are how a catalog grows.
    pub fn loosens_a_rule(&self) -> bool {
        self.loosens && !matches!(self.kind, "tool_added" | "input_changed" | "input_narrowed")
    }
}
