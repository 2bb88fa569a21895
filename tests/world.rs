//! Rules that see the world, through the binary: on several gateways, and in what people are shown.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};

use axum::response::Response;
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Postgres, Project, Scripted, Seen, eventually, reply, verdict};

const DEFAULTS: &str = "defaults:
  read: { description: R., input: { type: object } }
  write: { description: W., input: { type: object }, safe_in: [loop], approval: never, retry: none, rate_limit: none, on_unknown: hold, rollback: irreversible }";

fn project(backend: &Scripted, rest: &str) -> Project {
    let url = &backend.url;
    Project::with_catalog(&format!(
        "version: 1\nplugins: {{ web: {{ http: {{ base_url: '{url}' }} }}, down: {{ http: {{ base_url: '{url}/down' }} }} }}\n{DEFAULTS}\n{rest}"
    ))
}

fn json_reply(status: u16, body: &Value) -> Response {
    reply(
        status,
        &[("content-type", "application/json")],
        body.to_string(),
    )
}

fn body_of(request: &Seen) -> Value {
    serde_json::from_str(&request.body).unwrap_or_default()
}

async fn sixty_four_callers_spend_one_budget(store: &str) {
    let paid = Arc::new(AtomicI64::new(0));
    let total = paid.clone();
    let backend = Scripted::start(move |request| {
        let body = body_of(request);
        if body["declined"] == true {
            return json_reply(402, &json!({}));
        }
        total.fetch_add(body["cents"].as_i64().unwrap(), Ordering::SeqCst);
        json_reply(200, &json!({}))
    })
    .await;
    let rules = format!(
        "store: '{store}'
budgets: {{ pay: {{ max: 5000, per: 1h }} }}
tools:
  pay: {{ effect: write, idempotency: {{ identity: all }}, spends: {{ pay: args.cents }}, run: {{ plugin: web, http: POST /pay }} }}"
    );
    let project = project(&backend, &rules);
    let gateways = [project.serve().await, project.serve().await];
    let pay = async |caller: usize, order: String, cents: i64, declined: bool| {
        let arguments = json!({ "order": order, "cents": cents, "declined": declined });
        gateways[caller % 2]
            .call("default", "pay", &arguments.to_string())
            .await
    };
    let caller = async |caller: usize| {
        let mut verdicts = Vec::new();
        for turn in 0..6 {
            let answer = pay(
                caller,
                format!("{caller}-{turn}"),
                10 + caller as i64,
                (caller + turn).is_multiple_of(3),
            )
            .await;
            verdicts.push(verdict(&answer));
        }
        verdicts
    };
    let mut verdicts = join_all((0..64).map(caller)).await.concat();
    verdicts.sort();
    verdicts.dedup();
    assert_eq!(
        verdicts,
        [
            "failed upstream_error",
            "refused budget_exceeded",
            "succeeded"
        ]
    );
    // Exactly what was not paid is left, so all that failed has come back.
    let left = 5000 - paid.load(Ordering::SeqCst);
    assert!(left >= 0);
    assert_eq!(
        pay(0, "over".into(), left + 1, false).await["error"]["details"]["left"],
        left
    );
    assert_eq!(
        verdict(&pay(1, "rest".into(), left, false).await),
        "succeeded"
    );
    assert_eq!(paid.load(Ordering::SeqCst), 5000);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_gateways_on_sqlite_never_pass_a_budget() {
    sixty_four_callers_spend_one_budget("ledger.db").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn two_gateways_on_postgres_never_pass_a_budget() {
    let database = Postgres::start();
    sixty_four_callers_spend_one_budget(&database.url).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn two_gateways_take_turns_from_the_read_of_a_fact_to_the_write() {
    let balance = Mutex::new(10);
    let backend = Scripted::start(move |request| {
        let mut balance = balance.lock().unwrap();
        *balance -= i64::from(request.line.starts_with("POST"));
        json_reply(200, &json!({ "balance": *balance }))
    })
    .await;
    let database = Postgres::start();
    let rules = format!(
        "store: '{}'
tools:
  balance: {{ effect: read, run: {{ plugin: web, http: GET /balance }} }}
  take:
    effect: write
    idempotency: {{ identity: all }}
    one_at_a_time: \"'account'\"
    facts: {{ account: {{ tool: balance }} }}
    checks: [{{ that: facts.account.balance > 0, else: It is empty. }}]
    run: {{ plugin: web, http: POST /take }}",
        database.url
    );
    let project = project(&backend, &rules);
    let gateways = [project.serve().await, project.serve().await];
    let take = async |n: usize| {
        verdict(
            &gateways[n % 2]
                .call("default", "take", &format!(r#"{{"n":{n}}}"#))
                .await,
        )
    };
    let mut verdicts = join_all((0..16).map(take)).await;
    verdicts.sort();
    assert_eq!(
        verdicts,
        [vec!["refused check_failed"; 6], vec!["succeeded"; 10]].concat()
    );
    let in_turn = [
        ["GET /balance", "POST /take"].repeat(10),
        vec!["GET /balance"; 6],
    ];
    assert_eq!(backend.lines(), in_turn.concat());
}

#[tokio::test]
async fn an_accepted_call_is_followed_across_a_kill_and_undone_by_a_header() {
    let is_done = Arc::new(AtomicI64::new(0));
    let state = is_done.clone();
    let backend = Scripted::start(move |request| match request.line.as_str() {
        "POST /export" => reply(
            202,
            &[("Location", "/jobs/7"), ("Set-Cookie", "session=hush")],
            "{}",
        ),
        "POST /create" => reply(
            201,
            &[("X-Thing-Id", "9"), ("Set-Cookie", "session=hush")],
            "{}",
        ),
        _ => json_reply(200, &json!({ "done": state.load(Ordering::SeqCst) == 1 })),
    })
    .await;
    let rules = r#"tools:
  job: { effect: read, input: { required: [id] }, run: { plugin: web, http: "GET /jobs/{id}" } }
  export:
    effect: write
    idempotency: { identity: all }
    timeout: 1s
    follow: { when: response.status == 202, tool: job, arguments: { id: "response.headers.location.split('/')[2]" }, done: result.done, every: 100ms }
    run: { plugin: web, http: POST /export }
  create:
    effect: write
    idempotency: none
    rollback: { tool: delete, arguments: { id: "response.headers['x-thing-id']" } }
    run: { plugin: web, http: POST /create }
  delete: { effect: write, idempotency: none, input: { required: [id] }, run: { plugin: web, http: "DELETE /things/{id}" } }"#;
    let project = project(&backend, rules);
    let mut gateway = project.serve().await;
    let answer = gateway.call("default", "export", "{}").await;
    assert_eq!(verdict(&answer), "running still_running");
    gateway.process.kill().await.unwrap();
    is_done.store(1, Ordering::SeqCst);
    let gateway = project.serve().await;
    eventually(async || {
        verdict(&gateway.call("default", "export", "{}").await) == "succeeded replayed"
    })
    .await;
    let mut lines = backend.lines();
    lines.dedup();
    assert_eq!(lines, ["POST /export", "GET /jobs/7"]);

    let created = gateway.call("default", "create", "{}").await;
    project
        .run(&["calls", "rollback", created["id"].as_str().unwrap()])
        .await;
    assert_eq!(backend.lines().pop().unwrap(), "DELETE /things/9");
    let log = std::fs::read(project.path(".interlock/ledger.db-wal")).unwrap();
    let log = String::from_utf8_lossy(&log);
    assert!(log.contains("x-thing-id") && !log.contains("hush"));
}

#[tokio::test]
async fn operators_see_what_the_rules_saw_and_the_model_only_its_own_tools() {
    let backend = Scripted::start(|request| {
        let status = if request.line.contains("/down") {
            503
        } else {
            200
        };
        json_reply(status, &json!({ "price": 700, "passport": "X123" }))
    })
    .await;
    let rules = "budgets: { fares: { max: 1000, per: 1h } }
tools:
  booking:
    effect: read
    output: { omit: [passport] }
    run: { plugin: down, http: GET /booking }
    fallback: [{ errors: [upstream_error], run: { plugin: web, http: GET /booking } }]
  cancel:
    effect: write
    idempotency: none
    available_when: caller.tenant == 'default'
    facts: { trip: { tool: booking } }
    spends: { fares: facts.trip.price }
    approval: { shows: { Price: facts.trip.price } }
    run: { plugin: web, http: POST /cancel }";
    let project = project(&backend, rules);
    let gateway = project.serve().await;
    let read = gateway.call("default", "booking", "{}").await;
    assert_eq!(read["result"], json!({ "price": 700 }));
    assert!(
        read["warnings"][0]
            .as_str()
            .unwrap()
            .contains("fallback on the plugin web")
    );
    for query in ["", "?format=anthropic", "?q=cancel"] {
        for (tenant, is_listed) in [("default", true), ("other", false)] {
            let line = format!("GET /v1/agents/default/tools{query}");
            let listed = gateway
                .send(&line, &[("Interlock-Tenant", tenant)], "")
                .await;
            assert_eq!(
                listed.text.contains("\"cancel\""),
                is_listed,
                "{line}: {}",
                listed.text
            );
        }
    }
    let pending = gateway.call("default", "cancel", "{}").await;
    assert!(!pending.to_string().contains("X123"));
    let id = pending["id"].as_str().unwrap();
    let shown = project.run(&["calls", "show", id]).await.stdout;
    for part in [
        r#"{"trip":{"passport":"X123","price":700}}"#,
        r#"{"fares":700}"#,
        r#"{"Price":700}"#,
    ] {
        assert!(shown.contains(part), "{shown}");
    }
    project.run(&["calls", "approve", id]).await;
    let metrics = async || gateway.send("GET /metrics", &[], "").await.text;
    eventually(async || {
        metrics()
            .await
            .contains(r#"interlock_budget_reserved_total{budget="fares"} 700"#)
    })
    .await;
    for line in [
        r#"interlock_fact_reads_total{tool="booking",code=""} 2"#,
        r#"interlock_fallbacks_total{tool="booking"} 3"#,
    ] {
        assert!(metrics().await.contains(line), "{line}");
    }
    project.run(&["docs"]).await;
    let page = project.read("docs/tool-contracts.md");
    for row in [
        "| fares | 1000 in 1h for each tenant; more is refused |",
        "| fact | trip = booking() |",
    ] {
        assert!(page.contains(row), "{page}");
    }
}

#[tokio::test]
async fn a_loosened_rule_fails_the_strict_check_until_it_is_locked() {
    let backend = Scripted::start(|_| json_reply(200, &json!({}))).await;
    let rules = "tools: { get_order: { effect: read, allow: [description_sections], checks: [{ that: 'true', else: No. }] } }";
    let project = project(&backend, rules);
    project.run(&["lock"]).await;
    let locked = project.run(&["check", "--strict"]).await;
    assert_eq!(locked.status, 0, "{}", locked.stdout);
    project.edit(", checks: [{ that: 'true', else: No. }]", "");
    let report = project.run(&["check", "--strict", "--json"]).await;
    assert_eq!(
        (report.status, &report.json()["findings"][0]["rule"]),
        (1, &json!("rule_loosened"))
    );
    let diff = project
        .json(&["diff", "interlock.lock", "interlock.yaml"])
        .await;
    assert_eq!(diff["changes"][0]["loosens"], true);
    project.run(&["lock"]).await;
    assert_eq!(project.run(&["check", "--strict"]).await.status, 0);
}
