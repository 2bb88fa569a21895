//! An agent that searches for its tools.

use serde_json::{Value, json};

use crate::support::{Backend, Project, verdict};

const REST: &str = "
  refund_order: { <<: *write, description: Pay a customer back., idempotency: { identity: all }, run: { plugin: web, http: POST /refund } }
  find_refund: { effect: read, description: Look one up., input: { properties: { id: { type: integer } } }, run: { plugin: web, http: POST /find } }
agents:
  a: { discovery: search, tools: [refund_order, find_refund], max_calls: 8 }";

fn names(list: &Value) -> Vec<&str> {
    list["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["name"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn three_fixed_tools_stand_for_the_list_and_each_call_keeps_its_own_contract() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(REST));
    let gateway = project.serve().await;
    let list = async |query| {
        gateway
            .send(&format!("GET /v1/agents/a/tools{query}"), &[], "")
            .await
            .json()
    };
    assert_eq!(
        names(&list("").await),
        [
            "search_tools",
            "call_read_tool",
            "call_write_tool",
            "get_result"
        ]
    );
    assert_eq!(
        names(&list("?q=paying%20refunds&limit=1").await),
        ["refund_order"]
    );
    assert_eq!(
        list("?q=refund").await,
        project.json(&["tools", "--query", "refund"]).await
    );

    let call = async |tool, arguments: &str| {
        gateway
            .call_with(&[("Interlock-Run", "1")], "a", tool, arguments)
            .await
    };
    let found = call("search_tools", r#"{"query":"pay the refund, or echo"}"#).await;
    assert_eq!(
        (
            names(&found["result"]),
            &found["result"]["tools"][0]["call_with"]
        ),
        (
            vec!["refund_order", "find_refund"],
            &json!("call_write_tool")
        )
    );
    let refund = r#"{"tool":"refund_order","arguments":{"n":10.10}}"#;
    let cases = [
        ("call_read_tool", refund, "refused arguments_invalid"),
        (
            "call_write_tool",
            &refund[..refund.len() - 3],
            "refused arguments_truncated",
        ),
        ("call_write_tool", refund, "succeeded"),
        ("call_write_tool", refund, "succeeded replayed"),
        (
            "call_write_tool",
            r#"{"tool":"echo","arguments":{}}"#,
            "refused unknown_tool",
        ),
        (
            "call_read_tool",
            r#"{"tool":"find_refund","arguments":{"id":"x"}}"#,
            "refused arguments_invalid",
        ),
        (
            "call_read_tool",
            r#"{"tool":"find_refund","arguments":{"id":1}}"#,
            "succeeded",
        ),
        (
            "search_tools",
            r#"{"query":"a ninth call"}"#,
            "refused run_budget_spent",
        ),
    ];
    for (tool, arguments, expected) in cases {
        assert_eq!(
            verdict(&call(tool, arguments).await),
            expected,
            "{arguments}"
        );
    }
    assert_eq!(
        backend
            .seen()
            .into_iter()
            .map(|seen| seen.body)
            .collect::<Vec<_>>(),
        [r#"{"n":10.10}"#, r#"{"id":1}"#]
    );
}
