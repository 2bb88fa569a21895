//! An operator of one tenant, on every route and page.

use serde_json::Value;

use crate::support::Team;

const TOOLS: &str = "  gated: { <<: *write, approval: always, spends: { all: '7', own: '7' }, run: { plugin: web, http: POST /gated } }
  done: { <<: *write, spends: { all: '4321', own: '4321' }, rollback: { tool: echo }, run: { plugin: web, http: POST /done } }
  lost: { <<: *write, run: { plugin: web, http: POST /half } }
budgets: { all: { max: 9000, per: 1h, scope: global }, own: { max: 9000, per: 1h } }";

#[tokio::test]
async fn an_operator_of_one_tenant_gets_nothing_of_anothers() {
    let team = Team::start(TOOLS).await;
    let own = team.id_of("bot", "gated", r#"{"order":"mine"}"#).await;
    let mut ids = Vec::new();
    for tool in ["gated", "done", "lost"] {
        ids.push(
            team.id_of("globex-bot", tool, r#"{"order":"theirs"}"#)
                .await,
        );
    }
    let pause = r#"{"tenant":"globex","tool":"lost","reason":"theirs"}"#;
    let pause = team
        .send("olga", "POST /v1/admin/pauses", pause)
        .await
        .json();
    ids.push(pause["id"].as_str().unwrap().into());
    let everything = async || {
        let calls = team
            .send("olga", "GET /v1/admin/export?tenant=globex", "")
            .await
            .text;
        calls + &team.send("olga", "GET /v1/admin/pauses", "").await.text
    };
    let before = everything().await;

    let document = team.send("olga", "GET /v1/openapi.json", "").await.json();
    let mut routes = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        routes.extend(
            methods
                .as_object()
                .unwrap()
                .keys()
                .map(|method| format!("{} {path}", method.to_uppercase())),
        );
    }
    let pages = [
        "calls",
        "calls/{id}",
        "run?id=r",
        "pauses",
        "budgets",
        "catalog",
    ];
    routes.extend(pages.map(|page| format!("GET /console/{page}")));
    assert!(routes.len() > 35);
    for route in &routes {
        for id in &ids {
            let route = route
                .replace("{id}", id)
                .replace("{run}", "r")
                .replace("{agent}", "default");
            let route = route.replace(['{', '}'], "") + if route.contains('?') { "&" } else { "?" };
            let queries = [
                "",
                "tenant=globex",
                "tenant=globex&subject=globex-bot",
                "q=theirs",
                "cursor=ID",
                "shown=ID",
                "after=ID",
            ];
            for query in queries.map(|query| query.replace("ID", id)) {
                let body = match route.split('?').next().unwrap().rsplit('/').next().unwrap() {
                    "resolve" => r#"{"happened":true}"#,
                    "pauses" if query.is_empty() => r#"{"reason":"all"}"#,
                    "pauses" => r#"{"tenant":"globex","reason":"r"}"#,
                    _ => "",
                };
                let asked = format!("{route}{query}");
                let reply = team.send("acme-admin", &asked, body).await;
                let secrets = ids.iter().map(String::as_str).chain([
                    "globex-bot",
                    "globex",
                    "theirs",
                    "4321 of 9000",
                ]);
                for secret in secrets.filter(|secret| !asked.contains(secret)) {
                    assert!(
                        !reply.text.contains(secret),
                        "{asked} shows {secret}: {}",
                        reply.text
                    );
                }
                assert!(
                    !route.contains(id.as_str()) || reply.status >= 400,
                    "{asked}"
                );
            }
        }
    }
    assert_eq!(everything().await, before);
    for route in ["GET /metrics", "POST /v1/admin/reload"] {
        assert_eq!(team.send("acme-admin", route, "").await.status, 403);
    }
    let found = team
        .send("acme-admin", "GET /v1/admin/calls?q=theirs", "")
        .await
        .json();
    assert_eq!(found["calls"], Value::Array(Vec::new()));
    for (who, title) in [("acme-admin", "(1) Needs you"), ("olga", "(3) Needs you")] {
        assert!(
            team.send(who, "GET /console", "")
                .await
                .text
                .contains(title)
        );
    }
    assert!(
        team.send("olga", "GET /console/budgets", "")
            .await
            .text
            .contains("4321 of 9000")
    );
    for route in [
        "GET /v1/admin/calls",
        "GET /v1/admin/events",
        "GET /v1/admin/runs/r",
    ] {
        assert!(
            team.send("acme-admin", route, "").await.text.contains(&own),
            "{route}"
        );
    }
}
