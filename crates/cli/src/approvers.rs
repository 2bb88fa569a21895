//! Stands in for the people whom a call needs, where no real effect depends on them.

use interlock_contract::Quorum;
use interlock_engine::{Action, CallView, Decision, Engine, Refusal, Via};

/// Someone who is in every group that the catalog names.
pub fn member_of_all(engine: &Engine, name: &str) -> Decision {
    let mut decision = Decision::new(name, Via::Program);
    let generation = engine.generation();
    let groups = generation
        .catalog
        .tools
        .values()
        .flat_map(|tool| tool.approving_groups());
    decision.by.groups = groups.chain([name.into()]).collect();
    decision
}

/// Gives the call as many approvals as it needs.
pub async fn approve_fully(engine: &Engine, id: &str, name: &str) -> Result<CallView, Refusal> {
    let call = engine.find(id).await?;
    let needs = call
        .gate
        .map_or(vec![Quorum::ANY_OPERATOR], |gate| gate.needs);
    let of_operators = needs.iter().filter(|quorum| **quorum != Quorum::Subject);
    let mut decisions = Vec::new();
    for number in 1..=of_operators.map(Quorum::count).max().unwrap_or(0) {
        let name = if number == 1 {
            name.into()
        } else {
            format!("{name} {number}")
        };
        decisions.push(member_of_all(engine, &name));
    }
    if needs.contains(&Quorum::Subject) {
        decisions.push(Decision::new(call.subject, Via::Subject));
    }
    for decision in decisions {
        engine.decide(id, Action::Approve, decision).await?;
    }
    engine.find(id).await
}
