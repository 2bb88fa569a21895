//! A key that names the user for whom it calls.

use serde_json::{Value, json};

use crate::support::{Team, verdict};

const TOOLS: &str = "  who: { <<: *write, bind: { subject: caller.subject, tenant: caller.tenant, claims: caller.claims }, run: { plugin: web, http: POST /who } }
  shared: { <<: *write, input: { required: [key] }, idempotency: { key: key }, run: { plugin: web, http: POST /shared } }
  own: { <<: *write, input: { required: [key] }, idempotency: { key: key, scope: subject }, run: { plugin: web, http: POST /own } }";

#[tokio::test]
async fn only_a_delegate_names_a_user_and_only_one_without_a_tenant_names_that() {
    let team = Team::start(TOOLS).await;
    let ask = async |key: &str, headers: &[(&str, &str)]| {
        let bearer = format!("Bearer {key}");
        let headers = [&[("Authorization", bearer.as_str())], headers].concat();
        team.gateway
            .send(
                "POST /v1/agents/default/calls",
                &headers,
                r#"{"tool":"who","arguments":{}}"#,
            )
            .await
    };
    let all = [
        ("Interlock-Subject", "ann"),
        ("Interlock-Tenant", "globex"),
        ("Interlock-Claims", r#"{"vip":true}"#),
    ];
    let answer = ask("platform", &all).await.json();
    assert_eq!(
        answer["result"],
        json!({ "subject": "ann", "tenant": "globex", "claims": { "vip": true } })
    );
    assert_eq!(answer["warnings"], Value::Null);
    for (key, headers) in [("web-app", &all[..]), ("bot", &all[1..2])] {
        let answer = ask(key, headers).await.json();
        assert_eq!(answer["result"]["tenant"], "acme");
        assert!(
            answer["warnings"][0]
                .as_str()
                .unwrap()
                .contains("Interlock-Tenant")
        );
    }
    assert_eq!(ask("bot", &all[..1]).await.status, 400);
    assert_eq!(ask("bot", &all[2..]).await.status, 400);
    assert_eq!(
        ask("web-app", &[("Interlock-Claims", "[1]")]).await.status,
        400
    );
}

#[tokio::test]
async fn a_user_gets_nothing_of_another_or_of_the_key_of_the_same_name() {
    let team = Team::start(TOOLS).await;
    let id = team.id_of("bot", "echo", "{}").await;
    let show = format!("GET /v1/agents/default/calls/{id}");
    assert_eq!(team.send("web-app@bot", &show, "").await.status, 404);
    for (name, subject) in [
        ("bot", "user:bot"),
        ("user:bot", "user:user:bot"),
        ("user:7", "user:7"),
    ] {
        assert_eq!(
            team.call(&format!("web-app@{name}"), "who", "{}").await["result"]["subject"],
            subject
        );
    }

    let key = r#"{"key":"k"}"#;
    for (who, tool, expected) in [
        ("web-app@ann", "shared", "succeeded"),
        ("web-app@ann", "shared", "succeeded replayed"),
        ("web-app@bob", "shared", "refused idempotency_conflict"),
        ("bot", "shared", "refused idempotency_conflict"),
        ("web-app@ann", "own", "succeeded"),
        ("web-app@bob", "own", "succeeded"),
        ("web-app@bob", "own", "succeeded replayed"),
    ] {
        assert_eq!(
            verdict(&team.call(who, tool, key).await),
            expected,
            "{who} {tool}"
        );
    }
    // A key from before the scope was narrowed still counts, for its own user.
    team.project
        .edit("{ key: key }", "{ key: key, scope: subject }");
    team.send("olga", "POST /v1/admin/reload", "").await;
    assert_eq!(
        verdict(&team.call("web-app@ann", "shared", key).await),
        "succeeded replayed"
    );
    assert_eq!(
        verdict(&team.call("web-app@bob", "shared", key).await),
        "succeeded"
    );
}
