//! What really happened in one schedule.

use std::collections::{BTreeMap, BTreeSet};

use interlock_engine::{Answer, Caller, Event, Millis};
use interlock_ledger::Call;

/// One request of a client's. Its number travels in its caller's claims, which the ledger keeps and
/// never compares, so that each effect can be traced to the request whose intent was sent.
#[derive(Clone, Debug)]
pub struct Asked {
    pub tenant: &'static str,
    pub subject: &'static str,
    pub run: Option<&'static str>,
    pub header: Option<u64>,
    pub tool: &'static str,
    pub key: u64,
    pub order: u64,
    pub cents: u64,
}

#[derive(Clone, Debug)]
pub struct Effect {
    pub tool: String,
    pub call_id: String,
    pub tenant: String,
    /// The order that it is for, or the call that it undoes.
    pub order: String,
    pub cents: String,
    /// How many effects its order had when its facts were read. Empty if it has no facts.
    pub seen: String,
    /// For a compensation, that of the call that it undoes.
    pub request: usize,
}

/// A call as the commits that landed have left it.
pub struct Recorded {
    pub call: Call,
    pub events: Vec<Event>,
    /// Whether the ledger ever took its caller to have missed its answer.
    pub was_owed: bool,
}

/// What only the promises on facts, budgets and fallbacks need.
#[derive(Default)]
pub struct World {
    /// When each call that spends was last let go.
    pub let_go_at: BTreeMap<String, Millis>,
    /// The calls of `peek` that have gone to its own backend.
    pub peeks: BTreeSet<String>,
    pub first_read_at: Option<Millis>,
}

#[derive(Default)]
pub struct Truth {
    pub requests: Vec<Asked>,
    /// By the number of their request.
    pub answers: BTreeMap<usize, Answer>,
    pub effects: Vec<Effect>,
    /// The calls of which the backend has a send that it is yet to commit.
    pub landing: Vec<String>,
    /// The call, subject and cents that an operator asked to approve. The request may have been lost.
    pub approved: Vec<(String, String, String)>,
    pub released: BTreeSet<String>,
    pub ledger: BTreeMap<String, Recorded>,
    /// When each tenant was counted under the rate limit.
    pub spends: Vec<(String, Millis)>,
    pub world: World,
    pub broken: Vec<String>,
    pub seen: BTreeMap<String, u64>,
}

pub fn request_of(caller: &Caller) -> usize {
    caller
        .claims
        .get("request")
        .unwrap()
        .to_plain_text()
        .parse()
        .unwrap()
}

impl Asked {
    pub fn is_keyless(&self) -> bool {
        self.tool.ends_with("keyless")
    }
}

impl Truth {
    pub fn note(&mut self, case: &str) {
        match self.seen.get_mut(case) {
            Some(times) => *times += 1,
            None => drop(self.seen.insert(case.into(), 1)),
        }
    }

    pub fn require(&mut self, holds: bool, otherwise: &str, about: &dyn std::fmt::Debug) {
        if !holds {
            self.broken.push(format!("{otherwise}: {about:?}"));
        }
    }

    pub fn has_effect(&self, call_id: &str) -> bool {
        self.effects.iter().any(|effect| effect.call_id == call_id)
    }

    pub fn may_yet_have_effect(&self, call_id: &str) -> bool {
        self.landing.iter().any(|landing| landing == call_id)
    }

    pub fn is_undone(&self, call_id: &str) -> bool {
        self.effects
            .iter()
            .any(|effect| effect.tool == "undo" && effect.order == call_id)
    }
}
