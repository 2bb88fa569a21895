//! `observe: true` records what a rule would have done, and changes no answer.

use serde_json::{Value, json};

use crate::support::{Backend, Postgres, Project, verdict};

const TOOLS: &str = r#"
  look: { effect: read, description: L., input: { type: object }, rate_limit: { calls: 1, per: 1h }, run: { plugin: web, http: POST /echo } }
  down: { effect: read, description: D., input: { type: object }, run: { plugin: web, http: POST /blurt } }
  hangs: { effect: read, description: H., input: { type: object }, run: { plugin: web, http: POST /wait } }
  checked:
    <<: *write
    facts: { order: { tool: look, arguments: { most: 10 } } }
    checks:
      - { that: args.cents <= facts.order.most, else: Less., observe: true }
      - { that: "calls.exists(c, c.tool == 'look')", else: Look., observe: true }
      - { that: "!has(args.bad)", else: Never. }
    run: &echo { plugin: web, http: POST /echo }
  blind: { <<: *write, facts: { x: { tool: down } }, checks: { that: facts.x, else: No., observe: true }, run: *echo }
  slow: { <<: *write, facts: { x: { tool: hangs } }, checks: { that: facts.x, else: No., observe: true }, run: *echo }
  pay: { <<: *write, spends: { daily: args.cents }, checks: { that: "!has(args.bad)", else: Never. }, run: *echo }
  ruled: { <<: *write, idempotency: { identity: all }, run: *echo }
  held: { <<: *write, spends: { real: "5" }, run: *echo }
budgets:
  daily: { max: 10, per: 1h, observe: true }
  real: { max: 5, per: 1h }
policies:
  strict:
    match: { tools: [ruled] }
    observe: true
    available_when: caller.tenant == 'default'
    approval: { when: has(args.large) }
    rate_limit: { calls: 2, per: 1h }
  thrifty: { match: { tools: [ruled] }, observe: true, spends: { real: "has(args.large) ? 5 : 0" } }
"#;

async fn observed_rules_change_no_answer(store: &str) {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&format!("{}store: '{store}'\n", backend.catalog(TOOLS)));
    let gateway = project.serve().await;
    let in_run = [("Interlock-Run", "r")];
    let cases: [(&[_], _, _, _); 15] = [
        (&[], "checked", json!({ "cents": 1 }), "run_required"),
        (
            &in_run,
            "checked",
            json!({ "cents": 11 }),
            "check_failed check_failed",
        ),
        // Its one call an hour is still there.
        (&in_run, "look", json!({}), ""),
        (&in_run, "checked", json!({ "cents": 10 }), ""),
        (&in_run, "checked", json!({}), "check_failed"),
        (&[], "blind", json!({}), "fact_unavailable"),
        (&[], "slow", json!({}), "fact_unavailable"),
        (&[], "pay", json!({ "cents": 6 }), ""),
        (&[], "pay", json!({ "cents": 5 }), "budget_exceeded"),
        (&[], "ruled", json!({ "large": true }), "approval_required"),
        // A replay counts toward nothing.
        (&[], "ruled", json!({ "large": true }), "approval_required"),
        (&[], "ruled", json!({}), ""),
        (
            &[],
            "ruled",
            json!({ "large": 1 }),
            "approval_required rate_limited budget_exceeded",
        ),
        (
            &[("Interlock-Tenant", "other")],
            "ruled",
            json!({}),
            "unknown_tool",
        ),
        (&[], "held", json!({}), ""),
    ];
    for (headers, tool, arguments, would) in &cases {
        let answer = gateway
            .call_with(headers, "default", tool, &arguments.to_string())
            .await;
        assert_eq!(answer["status"], "succeeded", "{tool} {arguments}");
        assert!(
            answer.get("observed").is_none() && answer.get("warnings").is_none(),
            "{answer}"
        );
        let call = project
            .json(&["calls", "show", answer["id"].as_str().unwrap()])
            .await;
        let found = call["observed"].as_array().into_iter().flatten();
        let codes = Vec::from_iter(found.map(|one| one["code"].as_str().unwrap()));
        assert_eq!(codes.join(" "), *would, "{tool} {arguments}");
    }
    let enforced = gateway.call("default", "checked", r#"{"bad":1}"#).await;
    assert_eq!(verdict(&enforced), "refused check_failed");

    let listed: Value = project.json(&["calls", "list", "--observed"]).await;
    let noted = cases.iter().filter(|(.., would)| !would.is_empty()).count();
    let (replays, refusals) = (1, 1);
    assert_eq!(
        listed["calls"].as_array().unwrap().len(),
        noted - replays + refusals
    );
    let metrics = gateway.send("GET /metrics", &[], "").await.text;
    for line in [
        r#"interlock_observed_total{tool="pay",rule="the budget daily",code="budget_exceeded"} 1"#,
        r#"interlock_runs_total{agent="default"} 1"#,
        r#"interlock_run_calls_total{agent="default"} 4"#,
    ] {
        assert!(metrics.contains(line), "{line}\n{metrics}");
    }
}

#[tokio::test]
async fn on_sqlite() {
    observed_rules_change_no_answer("ledger.db").await;
}

#[tokio::test]
async fn on_postgres() {
    let database = Postgres::start();
    observed_rules_change_no_answer(&database.url).await;
}

#[tokio::test]
async fn to_observe_a_locked_check_loosens_it() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(TOOLS));
    assert_eq!(project.run(&["lock"]).await.status, 0);

    project.edit("else: Never. }\n", "else: Never., observe: true }\n");
    let changes = project
        .run(&["diff", "interlock.lock", "interlock.yaml"])
        .await
        .stdout;
    assert!(changes.contains("loosens"), "{changes}");
}
