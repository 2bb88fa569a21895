//! The guard on paths and replies beyond the usual four.

use serde_json::{Value, json};

use crate::support::{Gateway, Project, Scripted, reply};

const WITH_TOOLS: &str = r#"{"tools":[{"name":"pay"}]}"#;
const JSON: (&str, &str) = ("content-type", "application/json");

async fn guard(project: &Project, model: &Scripted) -> Gateway {
    Gateway::start(project.command(&["guard", &model.url, "--listen", "127.0.0.1:0"])).await
}

#[tokio::test]
async fn on_an_unknown_path_a_known_shape_is_judged_and_any_other_is_not_passed_in_silence() {
    let call = json!({ "function": { "name": "pay", "arguments": "{\"cents\": 125" } });
    let cut =
        json!({ "choices": [{ "message": { "tool_calls": [call] }, "finish_reason": "length" }] });
    let model = Scripted::start(move |seen| match &*seen.line {
        "POST /predict" => reply(200, &[JSON], cut.to_string()),
        _ => reply(200, &[JSON], r#"{"input_tokens":7}"#),
    })
    .await;
    let project = Project::empty();
    let guard = guard(&project, &model).await;
    let judged = guard.send("POST /predict", &[], WITH_TOOLS).await.text;
    assert!(
        judged.contains("was withheld") && !judged.contains("125"),
        "{judged}"
    );

    for (route, request, is_warned) in [
        ("POST /v2/chat", WITH_TOOLS, true),
        ("POST /v2/chat", "{}", false),
        ("POST /v1/messages/count_tokens", WITH_TOOLS, false),
    ] {
        let response = guard.send(route, &[], request).await;
        assert_eq!(response.text, r#"{"input_tokens":7}"#);
        assert_eq!(
            response.headers.contains_key("interlock-warning"),
            is_warned,
            "{route}"
        );
    }
    let metrics = guard.send("GET /metrics", &[], "").await.text;
    assert!(
        metrics.contains(r#"unjudged_replies_total{model="default"} 1"#),
        "{metrics}"
    );
}

#[tokio::test]
async fn a_websocket_is_refused_in_words() {
    let (project, model) = (
        Project::empty(),
        Scripted::start(|_| reply(200, &[], "")).await,
    );
    let upgrade = [("Connection", "Upgrade"), ("Upgrade", "WebSocket")];
    let response = guard(&project, &model)
        .await
        .send("GET /v1/responses", &upgrade, "")
        .await;
    assert!(
        response.status == 426 && response.text.contains("WebSockets"),
        "{response:?}"
    );
    assert!(model.seen().is_empty());
}

#[tokio::test]
async fn the_providers_headers_outlive_a_refusal_and_nginx_is_told_not_to_buffer() {
    let model = Scripted::start(|seen| {
        let headers = [
            ("x-request-id", "req_7"),
            ("x-ratelimit-remaining-tokens", "5"),
        ];
        let body = if seen.body == "{}" {
            r#"{"choices":[{"message":{"tool_calls":[{"#
        } else {
            "data: [DONE]\n\n"
        };
        reply(200, &headers, body)
    })
    .await;
    let project = Project::empty();
    let guard = guard(&project, &model).await;
    let refused = guard.send("POST /chat/completions", &[], "{}").await;
    assert_eq!(refused.status, 502);
    assert_eq!(refused.headers["x-request-id"], "req_7");
    assert_eq!(refused.headers["x-ratelimit-remaining-tokens"], "5");
    let streamed = guard
        .send("POST /chat/completions", &[], r#"{"stream":true}"#)
        .await;
    assert_eq!(streamed.headers["x-accel-buffering"], "no");
}

#[tokio::test]
async fn a_notice_goes_back_to_responses_without_its_id_or_the_reasoning_of_its_call() {
    let reasoning = json!({ "type": "reasoning", "id": "rs_1", "summary": [] });
    let call = json!({ "type": "function_call", "call_id": "a", "name": "pay", "arguments": "{\"cents\": 125" });
    let cut = json!({ "status": "incomplete", "output": [reasoning, call] });
    let model = Scripted::start(move |_| reply(200, &[JSON], cut.to_string())).await;
    let project = Project::empty();
    let guard = guard(&project, &model).await;
    let first = guard.send("POST /responses", &[], WITH_TOOLS).await.json();

    let asked = json!({ "role": "user", "content": "Pay." });
    let input = [
        std::slice::from_ref(&asked),
        first["output"].as_array().unwrap(),
    ]
    .concat();
    guard
        .send(
            "POST /responses",
            &[],
            json!({ "input": input }).to_string(),
        )
        .await;
    let sent: Value = serde_json::from_str(&model.seen()[1].body).unwrap();
    let notice = &first["output"][1]["content"][0]["text"];
    assert!(notice.as_str().unwrap().contains("was withheld"));
    assert_eq!(
        sent["input"],
        json!([asked, { "type": "message", "role": "assistant", "content": notice }])
    );
}
