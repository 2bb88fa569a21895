//! What the gateway finds out for itself before it judges a call.

use interlock_json::{Json, Object};

use crate::expression::{Computed, Expression, Variables};
use crate::failure::FollowUp;

/// One entry of a contract's `facts`.
#[derive(Clone, Debug)]
pub struct Fact {
    /// Expressions see it as `facts.NAME`.
    pub name: String,
    /// Where this is false, the fact is null.
    pub when: Option<Expression>,
    /// Where it comes from.
    pub source: FactSource,
    /// The names of the facts that it is made from.
    pub needs: Vec<String>,
}

/// Where a fact comes from.
#[derive(Clone, Debug)]
pub enum FactSource {
    /// It is a read's result.
    Read(FollowUp),
    /// It is a list, with a read's result for each `item` of another.
    ReadEach(FollowUp, Expression),
    /// It is an expression's value.
    Value(Expression),
}

/// The facts of one judgement.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    values: Vec<(String, Computed)>,
    record: Object,
}

impl Fact {
    /// The most items that `for_each` may give.
    pub const MOST_ITEMS: usize = 100;

    /// The read that it is had from.
    pub fn read(&self) -> Option<&FollowUp> {
        match &self.source {
            FactSource::Read(read) | FactSource::ReadEach(read, _) => Some(read),
            FactSource::Value(_) => None,
        }
    }

    /// Whether it is a list of results.
    pub fn is_list(&self) -> bool {
        matches!(self.source, FactSource::ReadEach(..))
    }

    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        let own = match &self.source {
            FactSource::ReadEach(_, expression) | FactSource::Value(expression) => Some(expression),
            FactSource::Read(_) => None,
        };
        let arguments = self.read().into_iter().flat_map(|read| &read.arguments);
        let arguments = arguments.map(|(_, value)| value);
        self.when.iter().chain(own).chain(arguments)
    }
}

impl Facts {
    /// The facts that `record` was made of. A `value` is worked out again from `variables`, since
    /// JSON has no times or durations. `declared` has each fact after those that it needs.
    pub fn restore(declared: &[Fact], record: &Object, variables: &Variables) -> Self {
        let mut facts = Facts::default();
        for (name, value) in record.members() {
            facts.set(name, value.clone());
        }
        for fact in declared {
            if let FactSource::Value(value) = &fact.source
                && record.get(&fact.name) != Some(&Json::Null)
                && let Ok(computed) = value.compute(&facts.added_to(variables.clone()))
            {
                facts.set_computed(&fact.name, computed);
            }
        }
        facts
    }

    /// Notes a fact that was read, or is null.
    pub fn set(&mut self, name: &str, value: Json) {
        self.set_computed(name, (Computed::of(&value), value));
    }

    /// Notes what [`Expression::compute`] gave.
    pub fn set_computed(&mut self, name: &str, (value, as_json): (Computed, Json)) {
        self.values.retain(|(known, _)| known != name);
        self.values.push((name.into(), value));
        self.record.insert(name, as_json);
    }

    /// The same facts, recorded in this order and not in that of their arrival.
    #[must_use]
    pub fn in_the_order_of(mut self, declared: &[Fact]) -> Self {
        let take = |fact: &Fact| Some((fact.name.clone(), self.record.remove(&fact.name)?));
        self.record = declared.iter().filter_map(take).collect();
        self
    }

    /// Whether this one is known yet.
    pub fn has(&self, name: &str) -> bool {
        self.record.get(name).is_some()
    }

    /// As the ledger keeps them.
    pub fn record(&self) -> &Object {
        &self.record
    }

    /// `variables`, with these as `facts`.
    pub fn added_to(&self, variables: Variables) -> Variables {
        variables.with_members("facts", &self.values)
    }
}
