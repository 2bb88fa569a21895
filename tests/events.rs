//! The events feed, through the route, the command and the webhook.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::peers::first_line;
use crate::support::{Backend, Gateway, Postgres, Project, eventually};

const OPERATOR: [(&str, &str); 1] = [("Authorization", "Bearer operators-token")];

fn project(backend: &Backend, more: &str) -> Project {
    let tools = "
  gated: { <<: *write, approval: always, sensitive: [card], input: { properties: { card: {}, n: {} } },
    run: { plugin: web, http: POST /echo } }
  broken: { <<: *write, run: { plugin: web, http: POST /blurt } }\n";
    Project::with_catalog(&(backend.catalog(tools) + more))
        .with_env("INTERLOCK_OPERATOR_TOKEN", "operators-token")
}

async fn decide(gateway: &Gateway, call: &Value, action: &str, body: &str) {
    let id = call["id"].as_str().unwrap();
    let route = format!("POST /v1/admin/calls/{id}/{action}");
    assert_eq!(gateway.send(&route, &OPERATOR, body).await.status, 200);
}

async fn page(gateway: &Gateway, query: &str) -> Value {
    let route = format!("GET /v1/admin/events?{query}");
    gateway.send(&route, &OPERATOR, "").await.json()
}

fn outline(event: &Value) -> String {
    let parts = [
        &event["type"],
        &event["call"]["tool"],
        &event["call"]["status"],
    ];
    parts.map(|part| part.as_str().unwrap()).join(" ")
}

#[tokio::test]
async fn the_feed_tells_of_calls_that_waited_as_they_stood_then() {
    let project = project(&Backend::start().await, "");
    let gateway = project.serve().await;
    gateway.call("default", "echo", "{}").await;
    let card = r#"{"card": "4111-1111-1111-1111"}"#;
    let gated = gateway.call("default", "gated", card).await;
    decide(&gateway, &gated, "approve", "").await;
    eventually(async || page(&gateway, "").await["events"][2].is_object()).await;
    let broken = gateway.call("default", "broken", "{}").await;
    decide(&gateway, &broken, "resolve", r#"{"happened": false}"#).await;

    let all = page(&gateway, "").await;
    let events = all["events"].as_array().unwrap();
    let expected = [
        "call.pending gated pending",
        "call.decided gated pending",
        "call.settled gated succeeded",
        "call.unknown broken unknown",
        "call.decided broken failed",
        "call.settled broken failed",
    ];
    assert_eq!(Vec::from_iter(events.iter().map(outline)), expected);
    assert!(!all.to_string().contains("4111-"), "{all}");

    let rest = format!("after={}", events[4]["cursor"].as_str().unwrap());
    assert_eq!(page(&gateway, &rest).await["events"], json!([events[5]]));
    let nothing = json!({ "events": [], "next": all["next"] });
    assert_eq!(page(&gateway, "after=latest").await, nothing);
    assert_eq!(page(&gateway, "after=soon").await["status"], 400);
    let printed = project.run(&["events"]).await.stdout;
    assert_eq!(printed.lines().count(), expected.len(), "{printed}");
}

#[tokio::test]
async fn the_command_follows_what_another_process_does() {
    let project = project(&Backend::start().await, "");
    project.run(&["call", "echo", "{}"]).await;
    let following = first_line(project.command(&["events", "--follow", "--json"]));
    let ((_reader, line), _) = tokio::join!(following, project.run(&["call", "gated", "{}"]));
    let event = serde_json::from_str(&line).unwrap();
    assert_eq!(outline(&event), "call.pending gated pending");
}

async fn a_reader_misses_nothing_while_two_gateways_write(store: &str) {
    const CALLS: usize = 300;
    let project = project(&Backend::start().await, &format!("store: '{store}'"));
    let gateways = [project.serve().await, project.serve().await];
    let writer = async |first: usize| {
        for n in (first..CALLS).step_by(30) {
            let arguments = json!({ "n": n }).to_string();
            gateways[n % 2].call("default", "gated", &arguments).await;
        }
    };
    let reading = async {
        let mut after = "0".to_owned();
        let mut seen = Vec::new();
        loop {
            let page = page(&gateways[0], &format!("after={after}&wait=20s")).await;
            let events = page["events"].as_array().unwrap();
            seen.extend(events.iter().map(|event| event["call"]["id"].to_string()));
            after = page["next"].as_str().unwrap().into();
            if events.is_empty() || seen.len() >= CALLS {
                return seen;
            }
        }
    };
    let (seen, _) = tokio::join!(reading, join_all((0..30).map(writer)));
    assert_eq!(seen.len(), CALLS);
    assert_eq!(BTreeSet::from_iter(seen).len(), CALLS);
}

#[tokio::test]
async fn a_reader_misses_nothing_on_sqlite() {
    a_reader_misses_nothing_while_two_gateways_write("ledger.db").await;
}

#[tokio::test]
async fn a_reader_misses_nothing_on_postgresql() {
    let server = Postgres::start();
    a_reader_misses_nothing_while_two_gateways_write(&server.url).await;
}

#[tokio::test]
async fn the_webhook_gets_the_events_that_it_chose() {
    let hook = Backend::start().await;
    let webhook = format!(
        "webhook: {{ url: '{}', secret: sixteen-bytes-or-more, events: [call.decided, call.settled] }}",
        hook.url
    );
    let project = project(&Backend::start().await, &webhook);
    let gateway = project.serve().await;
    let gated = gateway.call("default", "gated", "{}").await;
    decide(&gateway, &gated, "deny", "").await;
    eventually(async || hook.seen().len() >= 2).await;
    let posted = hook.seen().into_iter();
    let posted = posted.map(|seen| outline(&serde_json::from_str(&seen.body).unwrap()));
    let expected = ["call.decided gated refused", "call.settled gated refused"];
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(posted)), expected);
}
