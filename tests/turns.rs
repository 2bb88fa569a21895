//! The `turns` route, and the tool lists that go with it.

use serde_json::{Value, json};

use crate::support::{Backend, Gateway, Project, eventually, verdict};

const TOOLS: &str = r#"
  admin.list:
    effect: read
    description: L.
    input: { type: object, properties: { $top: { type: integer }, note: { type: string } } }
    run: { plugin: web, http: POST /list }
  waiting_read: { effect: read, description: R., input: { type: object }, run: { plugin: web, http: GET /wait } }
  waiting_write: { <<: *write, run: { plugin: web, http: POST /wait } }
"#;
const TURNS: &str = "POST /v1/agents/default/turns?format=openai-chat";

async fn start() -> (Backend, Project, Gateway) {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(TOOLS));
    let gateway = project.serve().await;
    (backend, project, gateway)
}

fn chat(calls: &[(&str, &str)], stop: &str) -> String {
    let call = |(at, (name, arguments))| json!({ "id": format!("c{at}"), "function": { "name": name, "arguments": arguments } });
    let message =
        json!({ "tool_calls": calls.iter().copied().enumerate().map(call).collect::<Vec<_>>() });
    json!({ "choices": [{ "message": message, "finish_reason": stop }], "usage": { "completion_tokens": 50 } }).to_string()
}

fn verdicts(turn: &Value) -> Vec<String> {
    turn["calls"]
        .as_array()
        .unwrap_or_else(|| panic!("{turn}"))
        .iter()
        .map(verdict)
        .collect()
}

fn bodies(backend: &Backend) -> Vec<String> {
    backend.seen().into_iter().map(|seen| seen.body).collect()
}

#[tokio::test]
async fn three_calls_get_three_results_in_order_though_one_is_refused() {
    let (backend, _project, gateway) = start().await;
    let calls = [
        ("echo", r#"{"n":18446744073709551617}"#),
        ("echo", r#"{"a":1,}"#),
        ("echo", r#"{"n":2}"#),
    ];
    let turn = gateway
        .send(TURNS, &[], chat(&calls, "tool_calls"))
        .await
        .json();
    assert_eq!(
        verdicts(&turn),
        ["succeeded", "refused arguments_malformed", "succeeded"]
    );
    assert_eq!(bodies(&backend), [calls[0].1, calls[2].1]);
    assert_eq!(
        turn["messages"][0],
        json!({ "role": "tool", "tool_call_id": "c0", "content": calls[0].1 })
    );
    assert!(
        turn["messages"][1]["content"]
            .as_str()
            .unwrap()
            .starts_with("arguments_malformed: Not executed.")
    );
    assert_eq!(turn["messages"][2]["tool_call_id"], "c2");
}

#[tokio::test]
async fn no_call_of_a_cut_turn_runs_not_even_a_complete_one() {
    let (backend, _project, gateway) = start().await;
    let [whole, half] = [("echo", "{}"), ("echo", r#"{"amount":125"#)];
    let no_end = format!(
        "data: {}\n\n",
        chat(&[whole, whole], "").replace("message", "delta")
    );
    let cases = [
        ("", chat(&[whole, whole], "length")),
        ("", chat(&[whole, half], "tool_calls")),
        ("&max_tokens=50", chat(&[whole, whole], "tool_calls")),
        ("", no_end),
    ];
    for (query, body) in cases {
        let turn = gateway
            .send(&format!("{TURNS}{query}"), &[], body)
            .await
            .json();
        assert_eq!(verdicts(&turn), ["refused arguments_truncated"; 2]);
        assert!(turn["cut"].is_string() && turn["messages"].as_array().unwrap().len() == 2);
    }
    assert!(backend.seen().is_empty());
}

#[tokio::test]
async fn exported_names_map_back_and_a_strict_null_is_absent() {
    let (backend, project, gateway) = start().await;
    let list = gateway
        .send(
            "GET /v1/agents/default/tools?format=anthropic&strict=true",
            &[],
            "",
        )
        .await
        .json();
    assert_eq!(
        list,
        project
            .json(&["tools", "--format", "anthropic", "--strict"])
            .await
    );
    let (name, properties) = (
        list["tools"][1]["name"].as_str().unwrap(),
        &list["tools"][1]["input_schema"]["properties"],
    );
    let top = properties
        .as_object()
        .unwrap()
        .keys()
        .find(|name| name.starts_with("top_"))
        .unwrap();
    let call =
        json!({ "type": "tool_use", "id": "t1", "name": name, "input": { top: 5, "note": null } });
    let body = json!({ "content": [call], "stop_reason": "tool_use" }).to_string();

    let route = "POST /v1/agents/default/turns?format=anthropic";
    let refused = gateway.send(route, &[], body.clone()).await.json();
    assert_eq!(
        (
            verdicts(&refused),
            &refused["messages"][0]["content"][0]["is_error"]
        ),
        (vec!["refused arguments_invalid".into()], &json!(true))
    );
    let turn = gateway
        .send(&format!("{route}&strict=true"), &[], body)
        .await
        .json();
    assert_eq!(
        (verdicts(&turn), &turn["calls"][0]["tool"]),
        (vec!["succeeded".into()], &json!("admin.list"))
    );
    assert_eq!(
        verdict(
            &gateway
                .call("default", name, &json!({ top: 6 }).to_string())
                .await
        ),
        "succeeded"
    );
    assert_eq!(bodies(&backend), [r#"{"$top":5}"#, r#"{"$top":6}"#]);
}

#[tokio::test]
async fn reads_run_together_and_a_write_waits_for_them() {
    let (backend, _project, gateway) = start().await;
    let turn = gateway.send(
        TURNS,
        &[],
        chat(
            &[
                ("waiting_read", "{}"),
                ("waiting_read", "{}"),
                ("echo", "{}"),
            ],
            "stop",
        ),
    );
    let watch = async {
        eventually(async || backend.seen().len() >= 2).await;
        gateway
            .call("default", "echo", r#"{"overtakes":true}"#)
            .await;
        backend.release();
    };
    assert_eq!(
        verdicts(&tokio::join!(turn, watch).0.json()),
        ["succeeded"; 3]
    );
    assert_eq!(bodies(&backend), ["", "", r#"{"overtakes":true}"#, "{}"]);
}

#[tokio::test]
async fn a_turn_sent_again_under_its_key_sends_nothing_and_another_turn_cannot_borrow_it() {
    let (backend, _project, gateway) = start().await;
    let (key, calls) = ([("Idempotency-Key", "t-1")], [("echo", r#"{"a":1}"#); 3]);
    for expected in ["succeeded", "succeeded replayed"] {
        assert_eq!(
            verdicts(
                &gateway
                    .send(TURNS, &key, chat(&calls[..2], "stop"))
                    .await
                    .json()
            ),
            [expected; 2]
        );
    }
    let longer = gateway.send(TURNS, &key, chat(&calls, "stop")).await.json();
    assert_eq!(verdicts(&longer), ["refused idempotency_conflict"; 3]);
    assert_eq!(backend.seen().len(), 2);
}

#[tokio::test]
async fn a_turn_whose_caller_left_is_not_run_twice_by_its_retry() {
    let (backend, project, gateway) = start().await;
    let body = chat(
        &[
            ("echo", r#"{"first":1}"#),
            ("waiting_write", r#"{"second":1}"#),
            ("echo", r#"{"third":1}"#),
        ],
        "stop",
    );
    tokio::select! {
        _ = gateway.send(TURNS, &[], body.clone()) => panic!("it was answered"),
        () = eventually(async || backend.seen().len() == 2) => {}
    }
    let store = rusqlite::Connection::open(project.path(".interlock/ledger.db")).unwrap();
    let owed = || {
        store.query_row(
            "SELECT count(*) FROM calls WHERE record LIKE '%\"owed\"%'",
            [],
            |row| row.get(0),
        )
    };
    eventually(async || owed() == Ok(2)).await;
    backend.release();
    let turn = gateway.send(TURNS, &[], body).await.json();
    assert_eq!(
        verdicts(&turn),
        ["succeeded replayed", "succeeded replayed", "succeeded"]
    );
    assert!(
        turn["messages"][0]["content"]
            .as_str()
            .unwrap()
            .contains("This is a replay")
    );
    assert_eq!(backend.seen().len(), 3);
}

#[tokio::test]
async fn a_request_that_is_no_turn_says_why() {
    let (_backend, _project, gateway) = start().await;
    let body = chat(&[("echo", "{}")], "stop");
    for (query, cure) in [
        ("format=openai", "openai-chat, openai-responses"),
        ("format=gemini", "not a response in the format"),
        ("format=gemini&strict=yes", "true or false"),
    ] {
        let response = gateway
            .send(
                &format!("POST /v1/agents/default/turns?{query}"),
                &[],
                body.clone(),
            )
            .await;
        assert!(
            response.status == 400 && response.text.contains(cure),
            "{response:?}"
        );
    }
    assert_eq!(
        gateway.send(TURNS, &[], chat(&[], "length")).await.json(),
        json!({ "calls": [], "messages": [] })
    );
}
