//! The promises on facts, resources, budgets and fallbacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use interlock_contract::Amount;
use interlock_json::Json;
use interlock_ledger::{
    Call, Ceiling, Commit, CommitError, EventKind, Millis, Query, State, Status, Write,
    resource_name,
};

use crate::cluster::Cluster;
use crate::truth::{Effect, Truth};

/// As in the catalog: each budget's name, its `max`, and its window.
const BUDGETS: [(&str, i64, Millis); 2] = [("short", 300, 8000), ("long", 200, 3_600_000)];

impl Truth {
    pub fn effects_on(&self, tenant: &str, order: &str) -> usize {
        let is_on_it = |effect: &&Effect| effect.tenant == tenant && effect.order == order;
        self.effects.iter().filter(is_on_it).count()
    }

    /// A fallback comes after the read's own backend, under the same call.
    pub fn judge_attempt(&mut self, tool: &str, call_id: &str) {
        if tool == "peek" {
            self.world.peeks.insert(call_id.into());
        } else if tool == "fallback" {
            self.note("fell_back");
            let is_in_turn = self.world.peeks.remove(call_id);
            self.require(is_in_turn, "a fallback was asked out of turn", &call_id);
        }
    }

    /// No other write of its resource has landed since its facts were read.
    pub fn judge_turn(&mut self, effect: &Effect) {
        let effects = self.effects_on(&effect.tenant, &effect.order);
        let is_current = !effect.tool.contains("locked") || effect.seen == effects.to_string();
        self.require(
            is_current,
            "a write came between another's facts and its effect",
            effect,
        );
    }

    /// `write` has been recorded.
    pub fn judge_holdings(&mut self, write: &Write, now: Millis) {
        let call = &write.call;
        if let Some(resource) = call.resource() {
            let holders = self
                .calls()
                .filter(|other| other.resource() == Some(resource));
            let is_alone = holders.count() == 1;
            self.require(is_alone, "a resource is held twice", call);
        }
        if write
            .events
            .iter()
            .any(|event| event.kind == EventKind::Sent)
        {
            self.judge_facts(call);
            self.judge_budgets(call, now);
        }
    }

    fn judge_facts(&mut self, call: &Call) {
        let facts = Json::from(call.intent().fact_values());
        let Some(read_at) = facts.pointer("/order/at") else {
            return;
        };
        let is_open = facts.pointer("/order/is_open") == Some(&true.into());
        self.require(is_open, "a send that its facts forbid", call);
        if let Some(approved_at) = self.approved_at(call) {
            self.note("sent_on_fresh_facts");
            let read_at: Millis = read_at.to_plain_text().parse().unwrap();
            self.require(
                read_at >= approved_at,
                "a send relied on a fact older than its approval",
                call,
            );
        }
    }

    fn judge_budgets(&mut self, call: &Call, now: Millis) {
        self.world.let_go_at.insert(call.id.clone(), now);
        for (budget, max, window) in BUDGETS
            .into_iter()
            .filter(|(budget, ..)| spends(call, budget))
        {
            let is_over = self.spent(budget, &call.intent().tenant, now - window) > max;
            let mut approved_over = call
                .intent()
                .gate
                .iter()
                .flat_map(|gate| &gate.over_budgets);
            let may_pass =
                approved_over.any(|name| name == budget) && self.approved_at(call).is_some();
            if is_over && may_pass {
                self.note("over_budget_approved");
            }
            self.require(!is_over || may_pass, "a budget was passed", call);
        }
    }

    /// What was let go after this time, and has or may have an effect.
    fn spent(&self, budget: &str, tenant: &str, after: Millis) -> i64 {
        let mut cents = 0;
        for call in self
            .calls()
            .filter(|call| spends(call, budget) && call.intent().tenant == tenant)
        {
            let stands = matches!(
                call.status(),
                Status::Running | Status::Unknown | Status::Succeeded
            );
            let is_let_go = !matches!(call.state(), State::Preparing { .. });
            if stands && is_let_go && self.world.let_go_at[&call.id] > after {
                cents += call
                    .intent()
                    .arguments
                    .as_raw()
                    .get("cents")
                    .unwrap()
                    .integer()
                    .unwrap();
            }
        }
        cents
    }

    fn approved_at(&self, call: &Call) -> Option<Millis> {
        let mut events = self.ledger[&call.id].events.iter();
        Some(events.rfind(|event| event.kind == EventKind::Approved)?.at)
    }

    fn calls(&self) -> impl Iterator<Item = &Call> {
        self.ledger.values().map(|recorded| &recorded.call)
    }
}

fn spends(call: &Call, budget: &str) -> bool {
    match call.intent().tool.as_str() {
        "spending" => true,
        "spending_keyless" | "followed" => budget == "short",
        _ => false,
    }
}

/// Once all is quiet, only a call that may yet land has a resource, and the store's sums are true.
pub async fn judge_what_is_left(cluster: &Cluster) {
    let resources = [("acme", "0"), ("acme", "1"), ("zeta", "0"), ("zeta", "1")];
    let query = Query {
        names: resources
            .map(|(tenant, order)| resource_name(tenant, order))
            .into(),
        ..Query::default()
    };
    for holder in cluster.store.load(query).await.unwrap().calls {
        let may_land = holder.status() == Status::Unknown;
        cluster
            .sim
            .truth()
            .require(may_land, "a resource was left behind", &holder);
    }
    let mut accounts = BTreeMap::new();
    for call in cluster.sim.truth().calls() {
        let long = call
            .progress
            .reservations
            .iter()
            .filter(|held| held.budget == "long");
        accounts.extend(long.map(|held| (held.account, call.intent().tenant.clone())));
    }
    for (account, tenant) in accounts {
        let asking = Commit {
            ceilings: vec![Ceiling {
                account,
                per_ms: BUDGETS[1].2,
                most: "-1".parse().unwrap(),
            }],
            ..Commit::default()
        };
        let Err(CommitError::OverBudget(found)) = cluster.store.commit(Arc::new(asking)).await
        else {
            panic!("no sum is below zero");
        };
        let mut truth = cluster.sim.truth();
        let spent = Amount::of(&truth.spent("long", &tenant, 0).into()).unwrap();
        truth.require(
            found[0].used == spent,
            "a sum is not what was spent",
            &(found, spent),
        );
    }
}
