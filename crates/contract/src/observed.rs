//! Rules that are only watched. They stand apart from a tool's rules, so that nothing which decides
//! a call can come to read one.

use crate::expression::Expression;
use crate::fact::Fact;
use crate::rules::Rules;

/// What is worked out beside a call, to record what it would have done.
#[derive(Clone, Debug, Default)]
pub struct Observing {
    /// The observed part of the tool's own rules, and of each policy's.
    pub rules: Vec<Rules>,
    /// The facts that they need. Each stands after those that it is made from.
    pub facts: Vec<Fact>,
}

impl Observing {
    /// All that the rules evaluate.
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.rules.iter().flat_map(Rules::expressions)
    }
}
