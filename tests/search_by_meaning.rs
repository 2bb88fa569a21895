//! `search.embeddings`, with a scripted endpoint.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{Project, Scripted, reply};

const CATALOG: &str = r#"
version: 1
search: { embeddings: { url: "${API}/v1", model: small, headers: { Authorization: Bearer key } } }
plugins: { web: { http: { base_url: "${API}" } } }
defaults: { read: { input: {}, run: { plugin: web, http: GET / } } }
tools:
  weather: { effect: read, description: Tells the forecast. }
  refund: { effect: read, description: Pays back. }
  hidden: { effect: read, description: Pays back too., available_when: "false" }
"#;

#[tokio::test]
async fn meaning_finds_what_words_miss_and_words_answer_while_it_is_down() {
    let is_down = Arc::new(AtomicBool::new(false));
    let is_seen_down = is_down.clone();
    let api = Scripted::start(move |request| {
        assert_eq!(
            (&*request.line, request.headers["authorization"].as_bytes()),
            ("POST /v1/embeddings", &b"Bearer key"[..])
        );
        let body: Value = serde_json::from_str(&request.body).unwrap();
        let embed = |(index, text): (usize, &Value)| {
            let is_money = ["Pays", "money"]
                .iter()
                .any(|word| text.as_str().unwrap().contains(word));
            json!({ "index": index, "embedding": if is_money { [1, 0] } else { [0, 1] } })
        };
        let data = Vec::from_iter(
            body["input"]
                .as_array()
                .unwrap()
                .iter()
                .enumerate()
                .map(embed)
                .rev(),
        );
        reply(
            if is_seen_down.load(Ordering::SeqCst) {
                503
            } else {
                200
            },
            &[],
            json!({ "data": data }).to_string(),
        )
    })
    .await;
    let project = Project::with_catalog(CATALOG).with_env("API", &api.url);
    let gateway = project.serve().await;
    let found = async |query: &str| {
        let tools = gateway
            .send(&format!("GET /v1/agents/default/tools?q={query}"), &[], "")
            .await
            .json();
        Vec::from_iter(
            tools["tools"]
                .as_array()
                .unwrap()
                .iter()
                .map(|tool| tool["name"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(found("money").await, ["refund"]);
    assert_eq!(found("money").await, ["refund"]);
    assert_eq!(api.seen().len(), 2);

    project.edit("Tells the forecast.", "Tells tomorrow's forecast.");
    gateway.reload(&project).await;
    assert_eq!(found("umbrella").await, ["weather"]);
    let embedded: Value = serde_json::from_str(&api.seen().pop().unwrap().body).unwrap();
    assert_eq!(
        embedded,
        json!({ "model": "small", "input": ["weather\nTells tomorrow's forecast."] })
    );
    assert_eq!(
        project.json(&["tools", "--query", "money"]).await["tools"][0]["name"],
        "refund"
    );

    is_down.store(true, Ordering::SeqCst);
    assert_eq!(found("forecast").await, ["weather"]);
    assert!(found("my+money").await.is_empty());
}
