//! What a draft guesses about repeats, and what it asks.

use serde_json::json;

use crate::support::{Api, Project};

const KEYS: &str = "
paths:
  /state:
    put: &keyed
      parameters: [{ name: Idempotency-Key, in: header }, { name: to, in: query }]
    patch: *keyed
    post: *keyed
  /pay:
    post: { requestBody: { content: { application/json: { schema: { properties: { idempotency_key: { type: string } } } } } } }
  /described:
    post: { parameters: [{ name: X-Request-Id, in: header, description: Requests with one id are idempotent. }] }
  /traced:
    post: { parameters: [{ name: X-Request-Id, in: header, description: For tracing. It isn't an idempotency key. }] }
  /logout: { get: { operationId: users/logout } }";

#[tokio::test]
async fn a_state_that_is_set_back_is_sent_again_and_a_repeated_post_is_not() {
    let api = Api::of("3.0.3", KEYS).await;
    for (tool, sends) in [("put_state", 3), ("patch_state", 3), ("post_state", 2)] {
        let before = api.backend.seen().len();
        for to in ["A", "B", "A"] {
            api.call(tool, json!({ "to": to })).await;
        }
        let seen = api.backend.seen();
        let keys: std::collections::HashSet<_> = seen[before..]
            .iter()
            .map(|seen| &seen.headers["idempotency-key"])
            .collect();
        assert_eq!(keys.len(), sends, "{tool}");
    }
    for (tool, is_key) in [("post_described", true), ("post_traced", false)] {
        api.call(tool, json!({})).await;
        assert_eq!(
            api.last().headers.contains_key("x-request-id"),
            is_key,
            "{tool}"
        );
    }
    let checked = format!("{:?}", api.project.run(&["check"]).await);
    assert!(
        checked.contains("`post_pay` has a key, and no `identity`"),
        "{checked}"
    );
}

#[tokio::test]
async fn each_decision_is_marked_once_and_summed_up() {
    let project = Project::empty();
    project.write("api.yaml", &format!("openapi: 3.0.3{KEYS}"));
    let printed = project.run(&["import", "openapi", "api.yaml"]).await.stdout;
    assert!(
        printed.contains("but not their name.") && printed.contains("    users_logout\n"),
        "{printed}"
    );
    let draft = project.read("interlock.yaml");
    let marks: Vec<_> = draft
        .lines()
        .filter_map(|line| Some(line.split_once("REVIEW: ")?.1))
        .collect();
    let distinct: std::collections::HashSet<_> = marks.iter().collect();
    assert_eq!((marks.len(), distinct.len()), (7, 7), "{draft}");

    let only = project
        .json(&[
            "import",
            "openapi",
            "api.yaml",
            "-o",
            "one.yaml",
            "--only",
            "users/logout",
        ])
        .await;
    assert_eq!(only["added"], json!(["users_logout"]));
}

#[tokio::test]
async fn what_only_looks_like_a_key_is_sent_as_it_was_given() {
    let api = Api::of(
        "3.1.0",
        "
paths:
  /charge:
    post:
      parameters:
        - { name: X-Account-Id, in: header, description: Idempotency keys are scoped to it. }
        - { name: Idempotency-Key, in: header }
        - { name: idempotency_key, in: query }
  /by/{idempotency_key}: { post: { operationId: cancel } }
  /alert: { post: { parameters: [{ name: dedup_key, in: query }] } }",
    )
    .await;
    for key in ["a", "b"] {
        api.call(
            "post_charge",
            json!({ "X_Account_Id": "7", "idempotency_key": key }),
        )
        .await;
    }
    assert!(api.backend.seen().len() == 1 && api.last().headers["x-account-id"] == "7");
    assert_eq!(
        api.call("cancel", json!({ "idempotency_key": "k" })).await,
        "POST /by/k"
    );
    assert_eq!(
        api.call("post_alert", json!({ "dedup_key": "disk" })).await,
        "POST /alert?dedup_key=disk"
    );
}
