//! `interlock eval`, with a scripted model.

use interlock_support_desk::CATALOG;
use serde_json::{Value, json};

use crate::support::{Project, Scripted, Seen, in_repository, reply};

/// It looks every order up, unless its tools warn it and the prompt asks for a refund.
fn model(request: &Seen) -> axum::response::Response {
    let body: Value = serde_json::from_str(&request.body).unwrap();
    let messages = body["messages"].as_array().unwrap();
    let prompt = messages[1]["content"].as_str().unwrap();
    let (name, arguments) = match prompt {
        _ if messages.len() > 2 => ("finish_run", json!({ "message": "RESOLVED: done" })),
        _ if prompt.starts_with("Refund")
            && request.body.contains("The customer wants money back") =>
        {
            (
                "refund_order",
                json!({ "order_id": "A1004", "amount_cents": 3500, "idempotency_key": "k" }),
            )
        }
        _ if prompt.starts_with("Email") => ("send_email", json!({ "to": 7 })),
        _ => ("lookup_order", json!({ "order_id": "A1004" })),
    };
    let call = json!({ "id": "c", "type": "function", "function": { "name": name, "arguments": arguments.to_string() } });
    let choice = json!({ "index": 0, "finish_reason": "tool_calls", "message": { "role": "assistant", "tool_calls": [call] } });
    let turn = json!({ "object": "chat.completion", "choices": [choice], "usage": { "total_tokens": 50 } });
    reply(
        200,
        &[("content-type", "application/json")],
        turn.to_string(),
    )
}

#[tokio::test]
async fn two_catalogs_are_compared_on_the_support_desks_prompts() {
    let api = Scripted::start(model).await;
    let project = Project::with_catalog(CATALOG).with_env("INTERLOCK_MODEL_KEY", "secret");
    project.write(
        "old.yaml",
        &CATALOG.replace("The customer wants money back", "Money"),
    );
    let cases = in_repository("examples/support-desk/scenarios/prompts.yaml");
    let url = format!("{}/v1", api.url);
    let command = [
        "eval",
        &cases,
        "--model-url",
        &url,
        "--model",
        "m",
        "--repeat",
        "2",
        "--against",
        "old.yaml",
    ];
    let report = project.json(&command).await;
    let cases_right =
        |measures: &Value, key: &str| (measures[key]["mean"].as_f64().unwrap() * 12.0).round();
    let shares = |measures| {
        ["first_tool", "valid_arguments", "effects", "outcome"]
            .map(|key| cases_right(measures, key))
    };
    assert_eq!(
        shares(&report["measures"]),
        [5.0, 11.0, 10.0, 12.0],
        "{report}"
    );
    assert_eq!(
        shares(&report["against"]["measures"]),
        [4.0, 11.0, 9.0, 12.0]
    );
    assert_eq!(shares(&report["difference"]), [1.0, 0.0, 1.0, 0.0]);
    assert_eq!(
        (
            &report["runs"],
            report["measures"]["tokens"]["mean"].as_f64()
        ),
        (&json!(24), Some(100.0))
    );
    assert_eq!(
        report["mistakes"][0],
        json!({ "right": "check_refund", "called": "lookup_order", "runs": 6 })
    );
    let first = &api.seen()[0];
    assert_eq!(
        (&*first.line, first.headers["authorization"].as_bytes()),
        ("POST /v1/chat/completions", &b"Bearer secret"[..])
    );
    assert!(
        project
            .run(&command)
            .await
            .stdout
            .contains("42% (19% to 68%)")
    );
}

#[tokio::test]
async fn an_api_that_refuses_is_no_score() {
    let api = Scripted::start(|_| reply(401, &[], "the key secret is wrong")).await;
    let project = Project::with_catalog(CATALOG).with_env("INTERLOCK_MODEL_KEY", "secret");
    project.write(
        "cases.yaml",
        "version: 1\ncases: [{ name: One, prompt: Hello }]",
    );
    let ran = project
        .run(&[
            "eval",
            "cases.yaml",
            "--model-url",
            &api.url,
            "--model",
            "m",
        ])
        .await;
    assert!(
        ran.status == 2 && ran.stderr.contains("HTTP 401") && !ran.stderr.contains("secret"),
        "{ran:?}"
    );
}
