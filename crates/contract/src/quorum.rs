//! Who must approve a call, and how many of them.

use serde::{Deserialize, Serialize};

/// An approval's `by` and `count`. Ledgers keep it as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quorum {
    /// This many different operators.
    Operators {
        /// Each must be in one of these. If there are none, any operator will do.
        groups: Vec<String>,
        /// At least 1.
        count: u32,
    },
    /// The user for whom the call is made.
    Subject,
}

impl Quorum {
    /// What an approval asks for unless it says otherwise.
    pub const ANY_OPERATOR: Quorum = Quorum::Operators {
        groups: Vec::new(),
        count: 1,
    };

    /// The groups that it names.
    pub fn groups(&self) -> &[String] {
        match self {
            Quorum::Operators { groups, .. } => groups,
            Quorum::Subject => &[],
        }
    }

    /// How many people it takes.
    pub fn count(&self) -> u32 {
        match self {
            Quorum::Operators { count, .. } => *count,
            Quorum::Subject => 1,
        }
    }

    /// Such as "2 of finance".
    pub fn in_words(&self) -> String {
        match (self, self.groups(), self.count()) {
            (Quorum::Subject, ..) => "the call's own user".into(),
            (_, [], 1) => "any operator".into(),
            (_, [], count) => format!("{count} operators"),
            (_, groups, count) => format!("{count} of {}", groups.join(" or ")),
        }
    }
}
