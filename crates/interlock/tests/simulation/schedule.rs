//! One schedule: clients that repeat themselves, an operator, and then quiet.

use std::time::Duration;

use futures_util::future::join_all;
use interlock_contract::Digest;
use interlock_engine::{
    Action, CallRequest, Caller, Decision, Filter, RequestKey, RunName, Status,
};
use interlock_json::Object;
use interlock_ledger::Call;
use tokio::time::{sleep, timeout};

use crate::cluster::Cluster;
use crate::dice::Sim;
use crate::sabotage::Sabotage;
use crate::stores::Stores;
use crate::truth::{Asked, Truth, request_of};
use crate::world;

const TOOLS: [&str; 9] = [
    "held",
    "reconciled",
    "final",
    "deduplicated",
    "gated",
    "checked",
    "limited",
    "keyless",
    "gated_keyless",
];
/// Those of one group share a resource or a budget.
const GROUPS: [[&str; 3]; 2] = [
    ["locked", "locked_keyless", "gated_locked"],
    ["spending", "spending_keyless", "followed"],
];
const CLIENTS: usize = 4;
const REQUESTS_EACH: usize = 3;

/// Longer than any freeze, late effect, lease and recovery together.
const QUIET: Duration = Duration::from_secs(35);

pub fn run(seed: u64, stores: &Stores, sabotage: Sabotage) -> Truth {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build();
    runtime.unwrap().block_on(async {
        let sim = Sim::new(seed, sabotage);
        // Few tools and orders, so that calls meet.
        let group: &[_] = sim.pick(&[&TOOLS[..], &TOOLS, &TOOLS, &GROUPS[0], &GROUPS[1]]);
        let tools = [sim.pick(group), sim.pick(group)];
        let missing_tool = sim.one_in(3).then_some(tools[0]);
        let cluster = Cluster::new(seed, sim.clone(), stores, missing_tool);

        let clients = join_all((0..CLIENTS).map(|_| client(&cluster, tools)));
        tokio::join!(biased; clients, operator(&cluster));
        sim.end_faults();
        cluster.node(0).await;
        sleep(QUIET).await;

        pry(&cluster).await;
        world::judge_what_is_left(&cluster).await;
        let all = Filter {
            limit: usize::MAX,
            ..Filter::default()
        };
        let calls = cluster.store.list(all).await.unwrap().calls;
        let stories = cluster
            .store
            .stories(calls.iter().map(|call| call.id.clone()).collect())
            .await
            .unwrap();
        let mut truth = sim.truth();
        truth.judge_ending(&Vec::from_iter(calls.into_iter().zip(stories)));
        std::mem::take(&mut *truth)
    })
}

async fn client(cluster: &Cluster, tools: [&'static str; 2]) {
    let sim = &cluster.sim;
    let tenant = sim.pick(&["acme", "acme", "acme", "zeta"]);
    let subject = sim.pick(&["ann", "ann", "bob"]);
    let mut last: Option<Asked> = None;
    for _ in 0..REQUESTS_EACH {
        sim.pause(sim.pick(&[1, 100, 6000, 12_000])).await;
        let asked = match last {
            Some(last) if sim.one_in(3) => last,
            _ => new_request(sim, tenant, subject, sim.pick(&tools)),
        };
        last = Some(asked.clone());
        let number = sim.truth().requests.len();
        sim.truth().requests.push(asked.clone());

        let (engine, node) = cluster.any_node().await;
        let patience = if sim.one_in(5) {
            sim.up_to(100)
        } else {
            Duration::from_secs(12)
        };
        let answer = timeout(patience, engine.call(call_request(sim, number, &asked))).await;
        // What a dead process would have said reaches nobody.
        if let (Ok(answer), false) = (answer, node.is_dead()) {
            sim.truth().judge_answer(number, answer);
        }
    }
}

fn new_request(
    sim: &Sim,
    tenant: &'static str,
    subject: &'static str,
    tool: &'static str,
) -> Asked {
    let order = sim.below(2);
    let header = sim.truth().requests.len() as u64;
    Asked {
        tenant,
        subject,
        run: (tool == "checked" || sim.one_in(2)).then(|| sim.pick(&["r1", "r1", "r2"])),
        header: sim.one_in(2).then_some(header),
        tool,
        key: if sim.one_in(2) {
            order
        } else {
            2 + sim.below(1000)
        },
        order,
        cents: if sim.one_in(6) { 200 } else { 100 },
    }
}

fn call_request(sim: &Sim, number: usize, asked: &Asked) -> CallRequest {
    let Asked {
        key, order, cents, ..
    } = asked;
    let arguments = if asked.is_keyless() {
        format!(r#"{{"order":{order},"cents":{cents}}}"#)
    } else {
        format!(r#"{{"key":{key},"order":{order},"cents":{cents}}}"#)
    };
    let caller = Caller {
        subject: if sim.sabotage == Sabotage::SubjectsAreOne {
            "ann"
        } else {
            asked.subject
        }
        .into(),
        claims: Object::default().with("request", number as i64),
        ..Caller::anonymous(asked.tenant, "default")
    };
    CallRequest {
        run: asked.run.map(|run| RunName::Named(run.into())),
        request_key: asked.header.map(|header| RequestKey {
            key: header.to_string(),
            content: Digest::of(&[]),
            part: None,
        }),
        ..CallRequest::new(caller, asked.tool, arguments)
    }
}

async fn operator(cluster: &Cluster) {
    let sim = &cluster.sim;
    for _ in 0..7 {
        sim.pause(4000).await;
        let mut calls: Vec<_> = sim
            .truth()
            .ledger
            .values()
            .map(|recorded| recorded.call.clone())
            .collect();
        calls.retain(|call| {
            matches!(
                call.status(),
                Status::Pending | Status::Unknown | Status::Succeeded
            )
        });
        if calls.is_empty() {
            continue;
        }
        let call = &calls[sim.below(calls.len() as u64) as usize];
        let (engine, _) = cluster.any_node().await;
        let decision = Decision::new("oncall", interlock_engine::Via::Key);
        let acting = async {
            match choose_action(sim, call) {
                Some(action) => drop(
                    engine
                        .decide_on(&call.id, call.intent().at, action, decision)
                        .await,
                ),
                None if call.status() == Status::Succeeded => {
                    drop(engine.roll_back(&call.id, decision).await)
                }
                None => {}
            }
        };
        timeout(Duration::from_secs(1), acting).await.ok();
    }
}

/// An operator looks at the backend before resolving a call, and waits while a send may still land.
fn choose_action(sim: &Sim, call: &Call) -> Option<Action> {
    let is_unusual = sim.one_in(4);
    let mut truth = sim.truth();
    match call.status() {
        Status::Pending if is_unusual => Some(Action::Deny),
        Status::Pending => {
            let asked = &truth.requests[request_of(&call.intent().caller())];
            let approval = (
                call.id.clone(),
                asked.subject.into(),
                asked.cents.to_string(),
            );
            truth.approved.push(approval);
            Some(Action::Approve)
        }
        Status::Unknown => {
            // Recovery may send these again between the operator's look and the decision.
            let may_be_resent = ["deduplicated", "final"].contains(&call.intent().tool.as_str());
            let must_wait = truth.may_yet_have_effect(&call.id)
                || (may_be_resent && !call.state().needs_person());
            (!must_wait).then(|| Action::Resolve {
                happened: truth.has_effect(&call.id),
                result: None,
            })
        }
        _ if is_unusual => {
            truth.released.insert(call.id.clone());
            Some(Action::Release)
        }
        _ => None,
    }
}

/// Another tenant, with a subject of the same name, asks for a call's result.
async fn pry(cluster: &Cluster) {
    let Some(call) = cluster
        .sim
        .truth()
        .ledger
        .values()
        .next()
        .map(|recorded| recorded.call.clone())
    else {
        return;
    };
    let stranger = Caller {
        tenant: "stranger".into(),
        ..call.first_intent.caller()
    };
    let (engine, _) = cluster.node(0).await;
    let result = engine
        .result(&stranger, &call.id, Duration::ZERO, None)
        .await;
    cluster
        .sim
        .truth()
        .require(result.is_err(), "a tenant saw another's call", &call);
}
