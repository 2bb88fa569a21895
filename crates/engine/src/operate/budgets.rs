//! How much of each budget is used.

use std::sync::Arc;

use interlock_contract::{Amount, Budget, Scope};
use interlock_ledger::{Ceiling, CommitError, Filter, Intent, StoreError};

use crate::engine::Engine;
use crate::view::CallView;

/// Sums are kept under digests, so their owners are found among the latest calls of this many.
const CALLS_LOOKED_AT: usize = 200;

/// One owner's part of a budget.
pub struct BudgetUse {
    /// The budget.
    pub budget: Arc<Budget>,
    /// Whose it is, in words.
    pub owner: String,
    /// What its window holds now.
    pub used: Amount,
}

impl Engine {
    /// The budgets that `call` spends.
    pub async fn budgets_of(&self, call: &CallView) -> Result<Vec<BudgetUse>, StoreError> {
        self.measure(std::slice::from_ref(call)).await
    }

    /// The budgets that the latest calls of `tenants` have spent. `None` is all tenants.
    pub async fn budgets_in_use(
        &self,
        tenants: Option<Vec<String>>,
    ) -> Result<Vec<BudgetUse>, StoreError> {
        let generation = self.generation();
        let mut calls = Vec::new();
        for tool in generation.catalog.tools.values() {
            if tool.all_rules().all(|rules| rules.spends.is_empty()) {
                continue;
            }
            let filter = Filter {
                tool: Some(tool.name.clone()),
                tenants: tenants.clone(),
                limit: CALLS_LOOKED_AT,
                ..Filter::default()
            };
            calls.extend(self.list(filter).await?);
        }
        self.measure(&calls).await
    }

    async fn measure(&self, calls: &[CallView]) -> Result<Vec<BudgetUse>, StoreError> {
        let generation = self.generation();
        let catalog = &generation.catalog;
        let mut ceilings: Vec<Ceiling> = Vec::new();
        let mut uses = Vec::new();
        for call in calls {
            let owner = owner_of(call);
            for budget in call
                .spends
                .iter()
                .filter_map(|(name, _)| catalog.budgets.get(name))
            {
                let ceiling = Ceiling::probing(budget, &owner, catalog.retention);
                if !ceilings.contains(&ceiling) {
                    ceilings.push(ceiling);
                    uses.push(BudgetUse {
                        budget: budget.clone(),
                        owner: owner_in_words(call, budget.scope),
                        used: Amount::ZERO,
                    });
                }
            }
        }
        let sums = match self.ledger.check(ceilings.clone()).await {
            Ok(()) => Vec::new(),
            Err(CommitError::OverBudget(sums)) => sums,
            Err(error) => return Err(error.into()),
        };
        for (one, ceiling) in uses.iter_mut().zip(ceilings) {
            let sum = sums.iter().find(|sum| sum.account == ceiling.account);
            one.used = sum.map_or(Amount::ZERO, |sum| sum.used);
        }
        Ok(uses)
    }
}

fn owner_of(call: &CallView) -> Intent {
    Intent {
        tenant: call.tenant.clone(),
        subject: call.subject.clone(),
        agent: call.agent.clone(),
        run: call.run.clone(),
        ..Intent::default()
    }
}

fn owner_in_words(call: &CallView, scope: Scope) -> String {
    let tenant = format!("tenant {}", call.tenant);
    match scope {
        Scope::Global => "all tenants".into(),
        Scope::Tenant => tenant,
        Scope::Agent => format!("{tenant}, agent {}", call.agent),
        Scope::Subject => format!("{tenant}, subject {}", call.subject),
        Scope::Run => format!("{tenant}, run {}", call.run.as_deref().unwrap_or_default()),
    }
}
