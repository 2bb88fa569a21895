//! The MCP door in both generations: with the official client, and line by line.

use serde_json::{Value, json};

use crate::support::peers::python_client_in_run;
use crate::support::{BINARY, Backend, Project, StdioSession, eventually, verdict};
use crate::support_desk::Desk;

const ANSWER: &str = "dev.interlock/call";
const SLOW: &str = "  slow: { <<: *write, run: { plugin: web, http: POST /wait } }";

pub fn mcp_verdict(result: &Value) -> String {
    verdict(&result["_meta"][ANSWER])
}

#[tokio::test]
async fn the_official_client_works_on_both_transports_in_both_generations() {
    let desk = Desk::open().await;
    let url = json!(format!("{}/mcp/support", desk.gateway.url));
    let stdio = json!([
        BINARY, "serve", "--stdio", "--agent", "support", "--tenant", "acme"
    ]);
    let cases = [
        (&url, "auto", "2026-07-28", "A1002"),
        (&url, "legacy", "2025-11-25", "A1009"),
        (&stdio, "auto", "2026-07-28", "A1002"),
        (&stdio, "legacy", "2025-11-25", "A1009"),
    ];
    for (server, mode, version, order) in cases {
        let refund = json!(["refund_order", { "order_id": order, "amount_cents": 100, "idempotency_key": order }]);
        let calls = json!([["check_refund", { "order_id": order }], refund, refund, ["lookup_order", { "order_id": "none" }], ["refund_order", {}], ["refund", {}], ["finish_run", { "message": "RESOLVED: refunded" }]]);
        // A modern HTTP client has no session, so it names its run.
        let run = (server == &url && mode == "auto").then_some("named");
        let seen = python_client_in_run(&desk.project, server.clone(), mode, calls, run).await;
        assert_eq!(seen["version"], version);
        assert_eq!(seen["tools"], desk.project.json(&["tools"]).await["tools"]);

        let results = seen["results"].as_array().unwrap();
        let verdicts: Vec<_> = results[..5].iter().map(mcp_verdict).collect();
        assert_eq!(
            verdicts,
            [
                "succeeded",
                "succeeded",
                "succeeded replayed",
                "failed order_not_found",
                "refused arguments_invalid"
            ]
        );
        assert_eq!(results[0]["structuredContent"]["eligible"], true);
        assert!(
            results[2]["content"][1]["text"]
                .as_str()
                .unwrap()
                .contains("replay")
        );
        assert_eq!(
            (&results[3]["isError"], &results[3]["content"][0]["text"]),
            (
                &json!(true),
                &json!(
                    "order_not_found: Failed, with no effect. No such order. Ask the customer for its number."
                )
            )
        );
        assert_eq!(
            results[6]["structuredContent"],
            json!({ "accepted": true, "outcome": "RESOLVED" })
        );
        assert_eq!(results[5]["raised"]["code"], -32602);
        assert!(
            results[5]["raised"]["message"]
                .as_str()
                .unwrap()
                .contains("refund_order")
        );
    }
    assert_eq!(
        desk.shop
            .refunds()
            .unwrap()
            .into_iter()
            .map(|refund| refund.tenant)
            .collect::<Vec<_>>(),
        ["default", "default", "acme", "acme"]
    );
}

#[tokio::test]
async fn stdio_agrees_on_a_version_and_survives_bad_lines() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog("limits: { argument_bytes: 1000 }"));
    let mut session = StdioSession::start(project.command(&["serve", "--stdio"]));
    for (asked, agreed) in [
        ("2024-11-05", "2024-11-05"),
        ("2025-03-26", "2025-03-26"),
        ("2025-06-18", "2025-06-18"),
        ("1999-01-01", "2025-11-25"),
    ] {
        let response = session.ask(&json!({ "jsonrpc": "2.0", "id": "a", "method": "initialize", "params": { "protocolVersion": asked } }).to_string()).await;
        assert_eq!(
            (&response["id"], &response["result"]["protocolVersion"]),
            (&json!("a"), &json!(agreed))
        );
    }
    for arguments in [
        r#"{"amount":1,"amount":9999}"#,
        r#"{"a":{"amount":1,"amount":9999}}"#,
        r#"{"a":"\ud83d"}"#,
        r#""{}""#,
    ] {
        let response = session
            .ask(&StdioSession::tool_call(1, "echo", arguments))
            .await;
        assert_eq!(
            mcp_verdict(&response["result"]),
            "refused arguments_malformed",
            "{arguments}"
        );
    }
    let errors = [
        (
            r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"a":125"#
                .into(),
            json!([null, -32700]),
        ),
        (
            r#"{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"x","name":"echo"}}"#.into(),
            json!([2, -32602]),
        ),
        (r#"{"jsonrpc":"2.0","id":3,"method":"resources/list"}"#.into(), json!([3, -32601])),
        (
            StdioSession::tool_call(4, "echo", &format!(r#"{{"a":"{}"}}"#, "x".repeat(100_000))),
            json!([4, -32602]),
        ),
    ];
    for (line, expected) in errors {
        let response = session.ask(&line).await;
        assert_eq!(json!([response["id"], response["error"]["code"]]), expected);
    }
    assert!(backend.seen().is_empty());
    let batch = session.ask(r#"[{"jsonrpc":"2.0","id":5,"method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"}]"#).await;
    assert_eq!(batch, json!([{ "jsonrpc": "2.0", "id": 5, "result": {} }]));

    session
        .write(&StdioSession::tool_call(6, "echo", r#"{"last":10.10}"#))
        .await;
    let ended = session.end().await;
    assert!(
        ended.status == 0
            && ended
                .stdout
                .contains(r#""structuredContent":{"last":10.10}"#),
        "{ended:?}"
    );
}

#[tokio::test]
async fn a_cancelled_write_has_one_effect_and_its_repeat_gets_the_result() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(SLOW));
    let mut session = StdioSession::start(project.command(&["serve", "--stdio"]));
    session
        .write(&StdioSession::tool_call(1, "slow", "{}"))
        .await;
    eventually(async || backend.seen().len() == 1).await;
    session
        .write(r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#)
        .await;
    session
        .ask(r#"{"jsonrpc":"2.0","id":9,"method":"ping"}"#)
        .await;
    backend.release();
    let response = session.ask(&StdioSession::tool_call(2, "slow", "{}")).await;
    assert_eq!(
        (
            &response["id"],
            mcp_verdict(&response["result"]).as_str(),
            backend.seen().len()
        ),
        (&json!(2), "succeeded replayed", 1)
    );
}

#[tokio::test]
async fn on_http_only_its_own_session_can_cancel_a_request() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(SLOW));
    let gateway = project.serve().await;
    let begin = async || {
        gateway
            .send(
                "POST /mcp",
                &[],
                r#"{"jsonrpc":"2.0","id":0,"method":"initialize"}"#,
            )
            .await
            .headers["mcp-session-id"]
            .to_str()
            .unwrap()
            .to_owned()
    };
    let post = async |session: &str, body: String| {
        gateway
            .send("POST /mcp", &[("Mcp-Session-Id", session)], body)
            .await
    };
    let (ours, theirs) = (begin().await, begin().await);
    let cancel = async {
        eventually(async || backend.seen().len() == 2).await;
        let accepted = post(
            &ours,
            r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#
                .into(),
        )
        .await;
        backend.release();
        accepted.status
    };
    let (cancelled, other, status) = tokio::join!(
        post(&ours, StdioSession::tool_call(1, "slow", r#"{"a":1}"#)),
        post(&theirs, StdioSession::tool_call(1, "slow", "{}")),
        cancel
    );
    assert_eq!(
        (
            status,
            &cancelled.json()["error"]["code"],
            mcp_verdict(&other.json()["result"]).as_str()
        ),
        (202, &json!(-32800), "succeeded")
    );
    assert_eq!(
        mcp_verdict(
            &post(&ours, StdioSession::tool_call(2, "slow", r#"{"a":1}"#))
                .await
                .json()["result"]
        ),
        "succeeded replayed"
    );
}

#[tokio::test]
async fn a_modern_request_must_agree_with_its_headers() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(""));
    let gateway = project.serve().await;
    let meta = |version: &str| json!({ "io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {} });
    let modern = "2026-07-28";
    let cases = [
        (
            "tools/call",
            meta(modern),
            [modern, "tools/call", "other"],
            (400, json!(-32020)),
        ),
        (
            "tools/call",
            meta(modern),
            [modern, "tools/list", "echo"],
            (400, json!(-32020)),
        ),
        (
            "tools/call",
            meta(modern),
            ["2025-11-25", "tools/call", "echo"],
            (400, json!(-32020)),
        ),
        (
            "tools/call",
            meta("2099-01-01"),
            ["2099-01-01", "tools/call", "echo"],
            (400, json!(-32022)),
        ),
        (
            "tools/call",
            json!({}),
            [modern, "tools/call", "echo"],
            (400, json!(-32602)),
        ),
        (
            "ping",
            meta(modern),
            [modern, "ping", ""],
            (404, json!(-32601)),
        ),
        (
            "tools/call",
            meta(modern),
            [modern, "tools/call", "=?base64?ZWNobw==?="],
            (200, Value::Null),
        ),
    ];
    for (method, meta, [version, method_header, name], expected) in cases {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": { "name": "echo", "_meta": meta } }).to_string();
        let response = gateway
            .send(
                "POST /mcp",
                &[
                    ("MCP-Protocol-Version", version),
                    ("Mcp-Method", method_header),
                    ("Mcp-Name", name),
                ],
                body,
            )
            .await;
        assert_eq!(
            (response.status, response.json()["error"]["code"].clone()),
            expected,
            "{response:?}"
        );
    }
    assert_eq!(
        (
            backend.seen().len(),
            gateway.send("GET /mcp", &[], "").await.status
        ),
        (1, 405)
    );
}
