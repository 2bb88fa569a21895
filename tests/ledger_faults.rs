//! The real binary on a ledger that is damaged, on a link that loses a reply, and behind a pooler.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::crashes::{effects, paying, payment};
use crate::support::{
    Backend, Faults, Gateway, Ledger, Postgres, Project, eventually, link_to, verdict,
};

fn project(backend: &Backend, store: &str) -> Project {
    let more = "
  gated: { <<: *write, input: { required: [key] }, idempotency: { key: key }, approval: always,
    run: { plugin: web, http: POST /echo } }
  recovered: { <<: *write, idempotency: { idempotent: true, identity: all }, on_unknown: retry,
    retry: { max_attempts: 3, errors: [] }, run: { plugin: web, http: POST /echo } }
store: ${STORE}";
    Project::with_catalog(&backend.catalog(&(paying("/echo") + more))).with_env("STORE", store)
}

async fn outcome(gateway: &Gateway, answer: &Value) -> String {
    let id = answer["id"].as_str().unwrap();
    let route = format!("GET /v1/agents/default/calls/{id}?wait=60s");
    verdict(&gateway.send(&route, &[], "").await.json())
}

async fn a_damaged_record_stops_nothing_else(ledger: Ledger) {
    let backend = Backend::start().await;
    let project = project(&backend, &ledger.address());
    let mut calls = Vec::new();
    for order in ["damaged", "healthy"] {
        let pending = project
            .json(&["call", "gated", &payment(order, order)])
            .await;
        let id = pending["id"].as_str().unwrap();
        assert_eq!(project.run(&["calls", "approve", id]).await.status, 0);
        calls.push(pending);
    }
    let table = ledger.calls_table();
    let row = format!("id = '{}'", calls[0]["id"].as_str().unwrap());
    ledger.sql(&format!(
        "UPDATE {table} SET record = '!' || record WHERE {row}"
    ));

    let gateway = project.serve().await;
    assert_eq!(outcome(&gateway, &calls[1]).await, "succeeded");
    let degraded = json!({ "status": "degraded", "damaged_calls": 1 });
    eventually(async || gateway.send("GET /readyz", &[], "").await.json() == degraded).await;
    let metrics = gateway.send("GET /metrics", &[], "").await.text;
    assert!(metrics.contains("interlock_calls_damaged 1\n"), "{metrics}");
    let shown = project
        .json(&["calls", "list", "--status", "unknown"])
        .await;
    assert_eq!(shown["calls"][0]["id"], calls[0]["id"]);
    assert_eq!(verdict(&shown["calls"][0]), "unknown record_damaged");

    let again = payment("damaged", "damaged");
    let again = gateway.call("default", "gated", &again).await;
    assert_eq!(verdict(&again), "unknown replayed record_damaged");
    assert_eq!(Vec::from_iter(effects(&backend)), [("healthy".into(), 1)]);

    // As it would be in a minute, when the gateway looks at it again.
    ledger.sql(&format!(
        "UPDATE {table} SET record = substr(record, 2), due_at = 0 WHERE {row}"
    ));
    eventually(async || outcome(&gateway, &calls[0]).await == "succeeded").await;
    let readiness = gateway.send("GET /readyz", &[], "").await.json();
    assert_eq!(readiness["status"], "ok");
}

#[tokio::test]
async fn a_damaged_record_on_sqlite_is_counted_and_shown_and_stops_nothing_else() {
    let folder = Project::empty();
    a_damaged_record_stops_nothing_else(Ledger::Sqlite(folder.path("ledger.db"))).await;
}

#[tokio::test]
async fn a_damaged_record_on_postgres_is_counted_and_shown_and_stops_nothing_else() {
    a_damaged_record_stops_nothing_else(Ledger::Postgres(Postgres::start())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_whose_commit_lost_its_reply_is_unknown_or_is_never_sent() {
    let backend = Backend::start().await;
    let database = Postgres::start();
    let direct = project(&backend, &database.url);
    let healthy = direct.serve().await;
    for (stays_down, told, ends_as, sends) in [
        (false, "refused ledger_unavailable", "failed", 0),
        (true, "unknown outcome_unknown", "succeeded", 1),
    ] {
        let faults = Arc::new(Faults::default());
        let port = link_to(database.port, faults.clone()).await;
        let linked = project(&backend, &database.url_at(port));
        let gateway = linked.serve().await;
        faults.stay_down.store(stays_down, Ordering::SeqCst);
        faults.lose_next_commit_reply.store(true, Ordering::SeqCst);

        let arguments = json!({ "order": told }).to_string();
        let answer = gateway.call("default", "recovered", &arguments).await;
        assert_eq!(verdict(&answer), told);
        assert_eq!(faults.replies_lost.load(Ordering::SeqCst), 1);
        assert!(outcome(&healthy, &answer).await.starts_with(ends_as));
        assert_eq!(backend.seen().len(), sends);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn gateways_work_behind_pgbouncer_in_transaction_mode() {
    let backend = Backend::start().await;
    let database = Postgres::start();
    let (_pooler, url) = database.behind_pgbouncer();
    let project = project(&backend, &url);
    let gateways = join_all([project.serve(), project.serve()]).await;

    let twin = async |number: usize| {
        let arguments = payment(number, number / 4);
        let in_run = [("Interlock-Run", "r")];
        let answer = gateways[number % 2].call_with(&in_run, "default", "pay", &arguments);
        assert_eq!(answer.await["status"], "succeeded");
    };
    join_all((0..80).map(twin)).await;
    let gated = payment("g", "g");
    let pending = gateways[0].call("default", "gated", &gated).await;
    let id = pending["id"].as_str().unwrap();
    assert_eq!(project.run(&["calls", "approve", id]).await.status, 0);
    assert_eq!(outcome(&gateways[1], &pending).await, "succeeded");

    assert_eq!(Vec::from_iter(effects(&backend).into_values()), [1; 21]);
    let run = project.json(&["runs", "show", "r"]).await;
    assert_eq!(run["calls_made"], 80);
    for gateway in gateways {
        let log = gateway.log();
        assert!(log.lines().all(|line| line.contains(" INFO ")), "{log}");
    }
}
