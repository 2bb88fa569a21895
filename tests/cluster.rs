//! Gateways on one PostgreSQL.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tokio::task::block_in_place;
use tokio::time::{sleep, timeout};

use crate::crashes::{effects, paying, payment};
use crate::support::{Backend, Postgres, Project, eventually, send, verdict};

fn project(backend: &Backend, url: &str) -> Project {
    let more = "\n  scarce: { <<: *write, idempotency: { identity: all }, rate_limit: [{ calls: 25, per: 1h }], run: { plugin: web, http: POST /scarce } }
  gated: { <<: *write, approval: always, output: { max_bytes: 4 }, run: { plugin: web, http: POST /gated } }
agents: { default: { tools: ['*'] }, brief: { tools: ['*'], max_calls: 1 } }
store: ${STORE}";
    Project::with_catalog(&backend.catalog(&(paying("/slow") + more))).with_env("STORE", url)
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_twins_double_nothing_while_gateways_are_killed_and_the_database_crashes() {
    let (backend, database) = (Backend::start().await, Postgres::start());
    let project = project(&backend, &database.url);
    let mut gateways = join_all((0..3).map(|_| project.serve())).await;
    let urls = Mutex::new(
        gateways
            .iter()
            .map(|gateway| gateway.url.clone())
            .collect::<Vec<_>>(),
    );
    let (done, acknowledged) = (AtomicBool::new(false), Mutex::new(HashMap::new()));
    let attempt = async |node: usize, tool: &str, order: &str| {
        let body = json!({ "tool": tool, "arguments": payment(if tool == "pay" { format!("{order}-{node}") } else { String::new() }, order) });
        let url = urls.lock().unwrap()[node].clone();
        // A twin of a killed call would wait for its lease.
        let reply = timeout(
            Duration::from_secs(1),
            send(&url, "POST /v1/agents/default/calls", &[], body.to_string()),
        )
        .await;
        let answer = reply.ok()?.ok()?.json();
        let earlier = (answer["status"] == "succeeded").then(|| {
            acknowledged
                .lock()
                .unwrap()
                .insert(order.to_owned(), answer["id"].clone())
        })?;
        assert!(earlier.is_none_or(|earlier| earlier == answer["id"]));
        Some(())
    };
    let writer = async |writer: usize| {
        for order in (0..)
            .map(|number| format!("{writer}-{number}"))
            .take_while(|_| !done.load(Ordering::SeqCst))
        {
            join_all(
                (0..3)
                    .map(|node| attempt(node, if writer == 0 { "scarce" } else { "pay" }, &order)),
            )
            .await;
            sleep(Duration::from_millis(10)).await;
        }
    };
    let trouble = async {
        for round in 0..12 {
            let before = acknowledged.lock().unwrap().len();
            eventually(async || acknowledged.lock().unwrap().len() > before + 30).await;
            if round % 4 == 1 {
                block_in_place(|| database.control("restart"));
            } else {
                gateways[round % 3].process.kill().await.unwrap();
                gateways[round % 3] = project.serve().await;
                urls.lock().unwrap()[round % 3].clone_from(&gateways[round % 3].url);
            }
        }
        done.store(true, Ordering::SeqCst);
    };
    tokio::join!(join_all((0..12).map(writer)), trouble);

    let acknowledged = acknowledged.into_inner().unwrap();
    for (order, id) in acknowledged
        .iter()
        .filter(|(order, _)| !order.starts_with("0-"))
    {
        let answer = gateways[0]
            .call("default", "pay", &payment(format!("last-{order}"), order))
            .await;
        assert_eq!(
            (verdict(&answer).as_str(), &answer["id"]),
            ("succeeded replayed", id)
        );
    }
    let effects = effects(&backend);
    assert!(
        effects.values().all(|times| *times == 1)
            && acknowledged.keys().all(|order| effects.contains_key(order))
    );
    for order in 0..25 {
        gateways[order % 3]
            .call("default", "scarce", &payment("", format!("0-late-{order}")))
            .await;
    }
    assert_eq!(
        database.sql(
            "SELECT count(*) FROM interlock_calls WHERE tool = 'scarce' AND status != 'refused'"
        ),
        "25"
    );
    assert!(
        backend
            .seen()
            .iter()
            .filter(|seen| seen.line == "POST /scarce")
            .count()
            <= 25
    );
    let failed = database.sql(
        "SELECT intent::json->'arguments'->>'order' FROM interlock_calls WHERE status = 'failed'",
    );
    assert!(
        failed
            .lines()
            .all(|order| !effects.contains_key(order) || acknowledged.contains_key(order))
    );
    println!(
        "{} effects, {} acknowledged",
        effects.len(),
        acknowledged.len()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn approvals_pages_and_runs_are_shared_and_a_lost_database_refuses_writes_until_it_is_back() {
    let (backend, database) = (Backend::start().await, Postgres::start());
    let project = project(&backend, &database.url);
    let (a, b) = tokio::join!(project.serve(), project.serve());
    let pending = a.call("default", "gated", r#"{"n":10.10}"#).await;
    let id = pending["id"].as_str().unwrap();
    project.run(&["calls", "approve", id]).await;
    let page = b
        .send(
            &format!("GET /v1/agents/default/calls/{id}?wait=30s&offset=5"),
            &[],
            "",
        )
        .await
        .json();
    assert_eq!(
        (page["result"].as_str(), backend.seen().len()),
        (Some("10.1"), 1)
    );
    let in_run = [("Interlock-Run", "r")];
    assert_eq!(
        verdict(&a.call_with(&in_run, "brief", "echo", "{}").await),
        "succeeded"
    );
    assert_eq!(
        verdict(&b.call_with(&in_run, "brief", "nul\0", "{}").await),
        "refused run_budget_spent"
    );

    database.control("stop");
    for tool in ["echo", "echo", "gated"] {
        assert_eq!(
            verdict(&a.call("default", tool, "{}").await),
            "refused ledger_unavailable"
        );
    }
    let refused = project.run(&["calls", "list"]).await;
    assert!(
        refused.status == 2
            && refused.stderr.contains("127.0.0.1")
            && !refused.stderr.contains("hunter2"),
        "{refused:?}"
    );
    database.control("start");
    eventually(async || a.send("GET /readyz", &[], "").await.status == 200).await;
    assert_eq!(
        (
            verdict(&a.call("default", "echo", "{}").await).as_str(),
            backend.seen().len()
        ),
        ("succeeded", 3)
    );
}

#[tokio::test]
async fn tls_is_verified() {
    let (backend, database) = (Backend::start().await, Postgres::start());
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    database.put("data/server.crt", &identity.cert.pem());
    database.put("data/server.key", &identity.signing_key.serialize_pem());
    database.sql("ALTER SYSTEM SET ssl = on");
    database.put("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 trust");
    database.control("restart");
    let root = format!(
        "sslmode=verify-full&sslrootcert={}/data/server.crt",
        database.folder.path().display()
    );
    for (options, status) in [
        ("sslmode=disable", 2),
        ("sslmode=verify-full", 2),
        (&root, 0),
    ] {
        let ran = project(&backend, &format!("{}?{options}", database.url))
            .run(&["calls", "list"])
            .await;
        assert_eq!(ran.status, status, "{ran:?}");
    }
}
