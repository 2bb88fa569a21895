//! What a transaction is about.

use std::sync::Arc;

use interlock_contract::HistoryNeed;
use interlock_ledger::{Call, Query, RunKey};

#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub query: Query,
    /// For a transaction that reads its run's calls, or adds one that rules read.
    pub history: Option<HistoryScope>,
    /// The calls that the query is believed to give. The first try then loads nothing, and a wrong
    /// belief is a conflict like any other.
    pub belief: Option<Vec<Call>>,
    /// The holder of a lease may still renew it when it is overdue.
    pub is_by_holder: bool,
}

#[derive(Clone)]
pub(crate) struct HistoryScope {
    /// What this process keeps of each run.
    pub kept: Arc<HistoryNeed>,
    pub used: HistoryUse,
}

#[derive(Clone)]
pub(crate) enum HistoryUse {
    /// The transaction reads none of it.
    AddsOnly,
    /// It asks whether the run is halted.
    Halts,
    /// Its rules also read these calls.
    Calls(HistoryNeed),
}

impl Scope {
    /// The call with this id, as it is stored.
    pub fn call(id: &str) -> Self {
        Scope {
            query: Query::calls([id.into()]),
            ..Scope::default()
        }
    }

    /// A call that is likely to be as this process last saw it.
    pub fn known_call(call: &Call) -> Self {
        let mut scope = Scope::call(&call.id);
        // A change to it can change these, so they must be loaded.
        scope.query.calls.extend(call.tied_calls().cloned());
        if scope.query.calls.len() == 1 {
            scope.belief = Some(vec![call.clone()]);
        }
        scope
    }

    pub fn run(key: RunKey, history: Option<HistoryScope>) -> Self {
        Scope {
            query: Query {
                run: Some(key),
                ..Query::default()
            },
            history,
            ..Scope::default()
        }
    }

    /// The history that the transaction's decisions rely on.
    pub(super) fn history_read(&self) -> Option<&HistoryScope> {
        let history = self.history.as_ref()?;
        let is_read = self.query.run.is_some() && !matches!(history.used, HistoryUse::AddsOnly);
        is_read.then_some(history)
    }
}

impl HistoryScope {
    pub(super) fn calls_read(&self) -> Option<&HistoryNeed> {
        match &self.used {
            HistoryUse::Calls(need) => Some(need),
            HistoryUse::AddsOnly | HistoryUse::Halts => None,
        }
    }
}
