//! A cut or invalid call never reaches a tool.

use interlock_engine::{CallRequest, Caller};

use crate::bench::{Bench, read, request, verdict, write};

async fn bench() -> Bench {
    let tools = [
        write(
            "write_file",
            "input: { required: [path, content], properties: { path: {}, content: {} } }",
        ),
        write(
            "drop_table",
            "input: { properties: { table: {}, dry_run: { default: false } } }",
        ),
        write("anything", "title: Anything"),
        read("nothing", "input: { properties: {} }"),
    ];
    Bench::new(&(tools.concat() + "limits: { argument_bytes: 200, argument_depth: 3 }")).await
}

#[tokio::test(start_paused = true)]
async fn cut_and_malformed_calls_are_told_apart_and_never_sent() {
    let bench = bench().await;
    let long = format!(r#"{{"a":"{}"}}"#, "x".repeat(200));
    let cases = [
        (
            "write_file",
            r#"{"path":"a.md","content":"one\ntw"#,
            None,
            "arguments_truncated",
        ),
        (
            "anything",
            r#"{"order_id":"A1","idempotency_key":"k","amount_cents":125"#,
            Some("tool_calls"),
            "arguments_truncated",
        ),
        (
            "drop_table",
            r#"{"table":"orders""#,
            None,
            "arguments_truncated",
        ),
        (
            "write_file",
            r#"{"path":"a.md"}"#,
            Some("max_tokens"),
            "arguments_truncated",
        ),
        (
            "anything",
            r#"{"a":1}"#,
            Some("a reason from next year"),
            "arguments_truncated",
        ),
        (
            "anything",
            r#"{"a":1,}"#,
            Some("length"),
            "arguments_truncated",
        ),
        ("drop_table", "", None, "arguments_truncated"),
        ("write_file", " ", None, "arguments_truncated"),
        ("nothing", "", Some("length"), "arguments_truncated"),
        (
            "anything",
            r#"{"a":1,}"#,
            Some("stop"),
            "arguments_malformed",
        ),
        (
            "anything",
            r#"{"amount":1,"amount":9999}"#,
            None,
            "arguments_malformed",
        ),
        (
            "anything",
            r#"{"a":{"amount":1,"amount":9999}}"#,
            None,
            "arguments_malformed",
        ),
        ("anything", "[]", None, "arguments_malformed"),
        (
            "write_file",
            r#"{"path":"a.md"}"#,
            Some("tool_use"),
            "arguments_invalid",
        ),
        ("anything", &long, None, "arguments_too_large"),
        ("anything", r#"{"a":[[[]]]}"#, None, "arguments_too_large"),
    ];
    for (tool, text, stop, code) in cases {
        let answer = bench
            .engine
            .call(CallRequest {
                stop_reason: stop.map(String::from),
                ..request(tool, text)
            })
            .await;
        assert_eq!(
            (verdict(&answer), answer.attempts),
            (format!("refused {code}"), 0),
            "{text}"
        );
        assert!(answer.error.unwrap().message.starts_with("Not executed. "));
        assert_eq!(
            bench.status_of(&answer.id).await,
            answer.status,
            "a refusal is audited"
        );
    }
    assert!(bench.backend.sent().is_empty());
}

#[tokio::test(start_paused = true)]
async fn empty_text_runs_after_a_stated_clean_stop_or_where_there_is_nothing_to_say() {
    let bench = bench().await;
    for stop in [
        "tool_calls",
        "function_call",
        "stop",
        "tool_use",
        "completed",
        "STOP",
    ] {
        let answer = bench
            .engine
            .call(CallRequest {
                stop_reason: Some(stop.into()),
                ..request("drop_table", "")
            })
            .await;
        assert_eq!(verdict(&answer), "succeeded");
    }
    assert_eq!(bench.verdict("nothing", "").await, "succeeded");
    assert!(
        bench
            .backend
            .sent()
            .iter()
            .all(|sent| sent.arguments == "{}")
    );
}

#[tokio::test(start_paused = true)]
async fn another_agents_tool_is_unknown_and_is_not_suggested() {
    let tools = [
        read("find_order", "title: A"),
        read("find_orders", "title: B"),
    ]
    .concat();
    let bench =
        Bench::new(&(tools + "agents: { a: { tools: [find_order] }, b: { tools: ['find_*'] } }"))
            .await;
    let answer = bench
        .engine
        .call(CallRequest::new(
            Caller::anonymous("acme", "a"),
            "find_orders",
            "{}",
        ))
        .await;
    assert_eq!(verdict(&answer), "refused unknown_tool");
    assert_eq!(
        answer.error.unwrap().details.unwrap().as_str(),
        r#"{"nearest":["find_order"]}"#
    );
}
