//! One schedule: clients that repeat themselves, an operator, and then quiet.

use std::time::Duration;

use futures_util::future::join_all;
use interlock_engine::{Action, Call, CallRequest, Caller, Decision, Filter, Status};
use tokio::time::{sleep, timeout};

use crate::cluster::Cluster;
use crate::truth::Truth;

const TOOLS: [&str; 5] = ["held", "reconciled", "final", "deduplicated", "gated"];

/// A deliberate fault, to show that the simulation would catch it.
#[derive(Clone, Copy, PartialEq)]
pub enum Sabotage {
    None,
    RecordAfterSending,
    ResendOnUnknown,
}

pub fn run(seed: u64, sabotage: Sabotage) -> Truth {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .unwrap();
    runtime.block_on(async {
        let cluster = Cluster::new(seed, sabotage);
        let sim = &cluster.sim;
        // Few tools and orders, so that calls meet.
        let tools = [(); 2].map(|()| TOOLS[sim.below(5) as usize]);
        tokio::join!(biased; join_all((0..4).map(|_| client(&cluster, tools))), operator(&cluster));

        sim.end_faults();
        cluster.any_node().await;
        sleep(Duration::from_secs(25)).await;
        let ledger = ledger(&cluster).await;
        let mut truth = sim.truth();
        truth.judge_ending(&ledger);
        std::mem::take(&mut *truth)
    })
}

async fn ledger(cluster: &Cluster) -> Vec<Call> {
    cluster
        .store
        .query(Filter {
            limit: usize::MAX,
            ..Filter::default()
        })
        .await
        .unwrap()
        .calls
}

async fn client(cluster: &Cluster, tools: [&str; 2]) {
    let sim = &cluster.sim;
    for _ in 0..4 {
        sim.pause([1, 100, 6000][sim.below(3) as usize]).await;
        let (order, cents) = (sim.below(2), if sim.below(6) == 0 { 200 } else { 100 });
        let key = if sim.below(2) == 0 {
            order
        } else {
            2 + sim.below(1000)
        };
        let request = CallRequest::new(
            Caller::anonymous("acme", "default"),
            tools[sim.below(2) as usize],
            format!(r#"{{"key":{key},"order":{order},"cents":{cents}}}"#),
        );
        let (engine, node) = cluster.any_node().await;
        let patience = Duration::from_millis(if sim.below(4) == 0 {
            sim.below(100)
        } else {
            8000
        });
        // What a dead process would have said reaches nobody.
        if let Some(answer) = timeout(patience, engine.call(request))
            .await
            .ok()
            .filter(|_| !node.is_dead())
        {
            sim.truth().answered(answer, cents.to_string());
        }
    }
}

/// It looks at the backend before it resolves a call, and waits while a send may still land.
async fn operator(cluster: &Cluster) {
    let sim = &cluster.sim;
    for _ in 0..8 {
        sim.pause(3000).await;
        let mut calls = ledger(cluster).await;
        calls.retain(|call| {
            call.is_write()
                && matches!(
                    call.status,
                    Status::Pending | Status::Unknown | Status::Succeeded
                )
        });
        let Some(call) = calls.get(sim.below(calls.len().max(1) as u64) as usize) else {
            continue;
        };
        let ((engine, _), decision, dice) = (
            cluster.any_node().await,
            Decision {
                by: "oncall".into(),
                reason: None,
            },
            sim.below(4),
        );
        let action = {
            let mut truth = sim.truth();
            match call.status {
                Status::Pending if dice == 0 => Some(Action::Deny),
                Status::Pending => {
                    truth.approved.push((
                        call.id.clone(),
                        call.arguments.as_raw().get("cents").unwrap().text().into(),
                    ));
                    Some(Action::Approve)
                }
                Status::Unknown if truth.may_yet_have_effect(&call.id) => continue,
                Status::Unknown => Some(Action::Resolve {
                    happened: truth.has_effect(&call.id),
                    result: None,
                }),
                _ if dice == 0 => {
                    truth.released.insert(call.id.clone());
                    Some(Action::Release)
                }
                _ => None,
            }
        };
        let acting = async {
            match action {
                Some(action) => drop(engine.decide(&call.id, action, decision).await),
                None => drop(engine.roll_back(&call.id, decision).await),
            }
        };
        timeout(Duration::from_secs(1), acting).await.ok();
    }
}
