//! The real binary, killed, starved of its store, and asked to stop.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::support::{BINARY, Backend, Gateway, Project, eventually, send, signal, verdict};

pub fn paying(path: &str) -> String {
    format!(
        "  pay: {{ <<: *write, input: {{ required: [key] }}, idempotency: {{ key: key, identity: [order] }}, run: {{ plugin: web, http: POST {path} }} }}"
    )
}

pub fn payment(key: impl ToString, order: impl ToString) -> String {
    json!({ "key": key.to_string(), "order": order.to_string() }).to_string()
}

pub fn effects(backend: &Backend) -> HashMap<String, usize> {
    let mut effects = HashMap::new();
    for seen in backend.seen() {
        *effects
            .entry(
                serde_json::from_str::<Value>(&seen.body).unwrap()["order"]
                    .as_str()
                    .unwrap()
                    .to_owned(),
            )
            .or_default() += 1;
    }
    effects
}

#[tokio::test(flavor = "multi_thread")]
async fn fifty_kills_under_thirty_two_writers_double_nothing_and_lose_nothing() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(&paying("/slow")));
    let (url, done, acknowledged) = (
        Mutex::new(String::new()),
        AtomicBool::new(false),
        Mutex::new(HashMap::new()),
    );
    let attempt = async |key: String, order: &str| {
        let (url, body) = (
            url.lock().unwrap().clone(),
            json!({ "tool": "pay", "arguments": payment(key, order) }).to_string(),
        );
        let answer = send(&url, "POST /v1/agents/default/calls", &[], body)
            .await
            .ok()
            .filter(|response| response.status == 200)?
            .json();
        assert_ne!(answer["status"], "failed", "{answer}");
        (answer["status"] == "succeeded").then(|| {
            acknowledged
                .lock()
                .unwrap()
                .insert(order.to_owned(), answer["id"].clone())
        })
    };
    // Each order is sent twice under fresh keys, as a model does. A twin of a killed call would wait for its lease.
    let writer = async |writer: usize| {
        for order in (0..)
            .map(|number| format!("{writer}-{number}"))
            .take_while(|_| !done.load(Ordering::SeqCst))
        {
            for key in ["first", "second"] {
                if !matches!(
                    tokio::time::timeout(
                        Duration::from_millis(400),
                        attempt(format!("{order}-{key}"), &order)
                    )
                    .await,
                    Ok(Some(_))
                ) {
                    sleep(Duration::from_millis(30)).await;
                }
            }
        }
    };
    let mut gateway = project.serve().await;
    url.lock().unwrap().clone_from(&gateway.url);
    let killer = async {
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let enough = backend.seen().len() + dice.usize(5..40);
            eventually(async || backend.seen().len() >= enough).await;
            gateway.process.kill().await.unwrap();
            gateway = project.serve().await;
            url.lock().unwrap().clone_from(&gateway.url);
        }
        done.store(true, Ordering::SeqCst);
    };
    tokio::join!(join_all((0..32).map(writer)), killer);
    eventually(async || {
        project
            .json(&["calls", "list", "--status", "running"])
            .await["calls"]
            == json!([])
    })
    .await;

    let (ran, acknowledged, mut unknown) =
        (effects(&backend), acknowledged.into_inner().unwrap(), 0);
    for order in ran.keys() {
        let again = gateway
            .call("default", "pay", &payment(format!("{order}-last"), order))
            .await;
        match acknowledged.get(order) {
            Some(id) => assert_eq!(
                (verdict(&again).as_str(), &again["id"]),
                ("succeeded replayed", id)
            ),
            None => assert!(
                again["replayed"] == true
                    && ["succeeded", "unknown"].contains(&again["status"].as_str().unwrap()),
                "{again}"
            ),
        }
        unknown += usize::from(again["status"] == "unknown");
    }
    println!(
        "50 kills: {} effects, {} acknowledged, {unknown} held as unknown",
        ran.len(),
        acknowledged.len()
    );
    assert!(
        effects(&backend).values().all(|times| *times == 1)
            && acknowledged.keys().all(|order| ran.contains_key(order))
    );
    assert!(
        unknown > 0 && !acknowledged.is_empty(),
        "the kills missed the calls"
    );
}

#[tokio::test]
async fn a_locked_store_refuses_writes_and_an_outcome_waits_for_it() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(&paying("/wait")));
    let gateway = project.serve().await;
    let lock = rusqlite::Connection::open(project.path(".interlock/ledger.db")).unwrap();
    let locking = async {
        eventually(async || backend.seen().len() == 1).await;
        lock.execute_batch("BEGIN IMMEDIATE").unwrap();
        backend.release();
    };
    let in_flight = payment("a", 1);
    assert_eq!(
        verdict(&tokio::join!(gateway.call("default", "pay", &in_flight), locking).0),
        "unknown outcome_unknown"
    );
    assert_eq!(
        verdict(&gateway.call("default", "pay", &payment("b", 2)).await),
        "refused ledger_unavailable"
    );
    assert_eq!(
        (
            gateway.send("GET /readyz", &[], "").await.status,
            backend.seen().len()
        ),
        (503, 1)
    );

    lock.execute_batch("ROLLBACK").unwrap();
    eventually(async || {
        verdict(&gateway.call("default", "pay", &in_flight).await) == "succeeded replayed"
    })
    .await;
    assert_eq!(
        (
            verdict(&gateway.call("default", "pay", &payment("b", 2)).await).as_str(),
            backend.seen().len()
        ),
        ("succeeded", 2)
    );
}

#[tokio::test]
async fn a_store_that_cannot_grow_sends_nothing_that_it_cannot_record() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(&paying("/echo")));
    // A cap on file size fails a write as a full disk does, and needs no privilege.
    let mut capped = project.program("sh");
    capped.args([
        "-c",
        r#"trap "" XFSZ; ulimit -f 1024; exec "$0" serve --listen 127.0.0.1:0"#,
        BINARY,
    ]);
    let gateway = Gateway::start(capped).await;
    let mut verdicts = Vec::new();
    for order in 0..60 {
        let answer = verdict(&gateway.call("default", "pay", &payment(order, order)).await);
        assert!(
            [
                "succeeded",
                "unknown outcome_unknown",
                "refused ledger_unavailable"
            ]
            .contains(&answer.as_str()),
            "{answer}"
        );
        assert_eq!(
            effects(&backend).contains_key(&order.to_string()),
            !answer.starts_with("refused")
        );
        verdicts.push(answer);
    }
    assert_eq!(
        [&verdicts[0], &verdicts[59]],
        ["succeeded", "refused ledger_unavailable"]
    );
}

#[tokio::test]
async fn sigterm_lets_a_call_in_flight_end_and_be_answered() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(&paying("/wait")));
    let mut gateway = project.serve().await;
    let stopping = async {
        eventually(async || backend.seen().len() == 1).await;
        signal("TERM", gateway.process.id().unwrap()).await;
        eventually(async || send(&gateway.url, "GET /healthz", &[], "").await.is_err()).await;
        backend.release();
    };
    let call = payment("a", 1);
    assert_eq!(
        verdict(&tokio::join!(gateway.call("default", "pay", &call), stopping).0),
        "succeeded"
    );
    assert!(
        crate::support::bounded(gateway.process.wait())
            .await
            .unwrap()
            .success()
    );
    assert_eq!(
        project.json(&["calls", "list"]).await["calls"][0]["status"],
        "succeeded"
    );
}

#[tokio::test]
async fn two_gateways_and_the_command_share_one_file() {
    let backend = Backend::start().await;
    let more = "\n  gated: { <<: *write, approval: always, run: { plugin: web, http: POST /echo } }
  limited: { <<: *write, rate_limit: [{ calls: 5, per: 1h }], run: { plugin: web, http: POST /echo } }";
    let project = Project::with_catalog(&backend.catalog(&(paying("/slow") + more)));
    let gateways = <[Gateway; 2]>::from(tokio::join!(project.serve(), project.serve()));
    let together = async |tool: &str, texts: Vec<String>| {
        join_all(
            texts
                .iter()
                .enumerate()
                .map(|(index, text)| gateways[index % 2].call("default", tool, text)),
        )
        .await
    };

    for order in 0..10 {
        let twins = together(
            "pay",
            (0..16)
                .map(|key| payment(format!("{order}-{key}"), order))
                .collect(),
        )
        .await;
        assert!(
            twins
                .iter()
                .all(|twin| twin["status"] == "succeeded" && twin["id"] == twins[0]["id"])
        );
    }
    let id = gateways[0]
        .call("default", "gated", r#"{"order":"gated"}"#)
        .await["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let approve = ["calls", "approve", &id];
    let mut exits: Vec<_> = join_all([project.run(&approve), project.run(&approve)])
        .await
        .into_iter()
        .map(|ran| ran.status)
        .collect();
    exits.sort_unstable();
    let answer = gateways[1]
        .send(
            &format!("GET /v1/agents/default/calls/{id}?wait=60s"),
            &[],
            "",
        )
        .await
        .json();
    assert_eq!(
        (exits, verdict(&answer).as_str()),
        (vec![0, 2], "succeeded")
    );
    assert_eq!(effects(&backend).into_values().collect::<Vec<_>>(), [1; 11]);

    let limited = together("limited", (0..16).map(|order| payment("", order)).collect()).await;
    assert_eq!(
        limited
            .iter()
            .filter(|answer| answer["status"] == "succeeded")
            .count(),
        5
    );
}
