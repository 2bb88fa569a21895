//! `interlock backtest`, on transcripts, on a store and on its export.

use serde_json::{Value, json};

use crate::support::{Backend, Project};

const TOOLS: &str = r#"
  look: { effect: read, description: L., input: { type: object }, run: &echo { plugin: web, http: POST /echo } }
  pay:
    <<: *write
    idempotency: { identity: [order] }
    facts: { order: { tool: look, arguments: { order: args.order } } }
    checks: [{ that: "!has(facts.order.closed)", else: Closed. }]
    approval: { when: has(args.large) }
    spends: { daily: "1" }
    run: *echo
  close:
    <<: *write
    checks: [{ that: "calls.exists(c, c.tool == 'pay' && c.status == 'succeeded')", else: Pay first. }]
    run: *echo
budgets: { daily: { max: 3, per: 24h } }
"#;

fn verdicts(report: &Value) -> Vec<String> {
    let one = |call: &Value| {
        let parts = ["run", "index", "verdict", "code"]
            .map(|key| call[key].to_string().replace(['"'], "").replace("null", ""));
        parts.join(" ").trim().to_owned()
    };
    report["calls"]
        .as_array()
        .unwrap()
        .iter()
        .map(one)
        .collect()
}

fn openai(tool: &str, arguments: &str, result: &str) -> [Value; 2] {
    let call = json!({ "id": "c", "type": "function", "function": { "name": tool, "arguments": arguments } });
    [
        json!({ "role": "assistant", "tool_calls": [call] }),
        json!({ "role": "tool", "tool_call_id": "c", "content": result }),
    ]
}

fn anthropic(tool: &str, arguments: &str, result: &str) -> [Value; 2] {
    let input = serde_json::from_str(arguments).unwrap_or(json!(arguments));
    let content = json!([{ "type": "text", "text": result }]);
    [
        json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": "c", "name": tool, "input": input }] }),
        json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "c", "content": content }] }),
    ]
}

#[tokio::test]
async fn transcripts_of_either_shape_get_every_verdict_and_nothing_is_sent() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(TOOLS));
    let calls = [
        ("close", "{}", "{}", "refused check_failed"),
        ("pay", r#"{"order":1}"#, "{}", "undecided fact_unavailable"),
        ("close", "{}", "{}", "allowed"),
        ("pay", r#"{"order":1}"#, "{}", "replayed"),
        ("look", r#"{"order":2}"#, "{}", "allowed"),
        ("look", r#"{ "order": 2 }"#, r#"{"closed":true}"#, "allowed"),
        ("pay", r#"{"order":2}"#, "{}", "refused check_failed"),
        ("look", r#"{"order":3}"#, "{}", "allowed"),
        (
            "pay",
            r#"{"order":3,"large":true}"#,
            "{}",
            "gated approval_required",
        ),
        ("look", r#"{"order":4}"#, "Error: busy", "allowed"),
        ("pay", r#"{"order":4}"#, "{}", "undecided fact_unavailable"),
        ("pay", r#"{"order":"#, "{}", "refused arguments_truncated"),
        ("paid", "{}", "{}", "refused unknown_tool"),
        ("look", r#"{"order":5}"#, "{'closed': False}", "allowed"),
        ("pay", r#"{"order":5,"large":true}"#, "{}", "undecided"),
    ];
    let line = |id: &str, shape: fn(&str, &str, &str) -> [Value; 2]| {
        let messages = Vec::from_iter(
            calls
                .iter()
                .flat_map(|(tool, arguments, result, _)| shape(tool, arguments, result)),
        );
        json!({ "id": id, "at": "2024-05-15T15:00:00Z", "messages": messages })
    };
    let bad = "{\"messages\": [\r\n\r\n{\"at\":\"noon\",\"messages\":[]}";
    project.write(
        "runs.jsonl",
        &format!(
            "\u{feff}{}\r\n{bad}\r\n{}",
            line("a", openai),
            line("b", anthropic)
        ),
    );
    let ran = project.run(&["backtest", "runs.jsonl", "--json"]).await;
    let expected = ["a", "b"].iter().flat_map(|run| {
        calls
            .iter()
            .enumerate()
            .map(move |(index, call)| format!("{run} {index} {}", call.3))
    });
    assert_eq!(verdicts(&ran.json()), Vec::from_iter(expected));
    assert_eq!(ran.json()["calls"][6]["rule"], "!has(facts.order.closed)");
    assert!(
        ran.stderr.contains("line 2 is")
            && ran.stderr.contains("line 4 is")
            && !ran.stderr.contains("line 3"),
        "{ran:?}"
    );
    let table = project.run(&["backtest", "runs.jsonl"]).await.stdout;
    assert!(
        table.contains("30 calls, 12 allowed, 2 replayed, 6 undecided, 2 gated, 8 refused."),
        "{table}"
    );
    assert!(backend.seen().is_empty() && !project.path(".interlock").exists());
}

#[tokio::test]
async fn a_budget_over_all_tenants_adds_up_over_a_long_file() {
    let backend = Backend::start().await;
    let tools = "  pay: { <<: *write, spends: { all: '1' } }\nbudgets: { all: { max: 1100, per: 24h, scope: global } }";
    let project = Project::with_catalog(&backend.catalog(tools));
    let line = json!({ "at": 1_700_000_000, "messages": openai("pay", "{}", "{}") });
    project.write("runs.jsonl", &format!("{line}\n").repeat(1102));
    let table = project.run(&["backtest", "runs.jsonl"]).await.stdout;
    assert!(
        table.contains("1100 allowed, 2 refused") && table.contains("the budget all"),
        "{table}"
    );
}

#[tokio::test]
async fn a_store_and_its_export_are_judged_alike_on_the_facts_that_were_recorded() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(TOOLS));
    for order in 1..=3 {
        let paid = project
            .run(&[
                "call",
                "pay",
                &json!({ "order": order }).to_string(),
                "--run",
                "r",
            ])
            .await;
        assert_eq!(paid.status, 0, "{paid:?}");
    }
    project.write(
        "export.jsonl",
        &project.run(&["calls", "export"]).await.stdout,
    );
    let sent = backend.seen().len();
    project.edit("!has(facts.order.closed)", "facts.order.order != 1");
    project.edit("max: 3", "max: 1");
    for source in [&["backtest"][..], &["backtest", "export.jsonl"]] {
        let expected = [
            "r 0 refused check_failed",
            "r 1 allowed",
            "r 2 refused budget_exceeded",
        ];
        assert_eq!(
            verdicts(&project.json(source).await),
            expected,
            "{source:?}"
        );
    }
    assert_eq!(backend.seen().len(), sent);
}
