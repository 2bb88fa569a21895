//! Whatever keeps the gateway from starting gets one clear message.

use serde_json::json;

use crate::support::{Backend, Project, Ran, eventually, verdict};

fn assert_one_message(ran: &Ran, says: &[&str]) {
    let own_lines = ran
        .stderr
        .lines()
        .filter(|line| !line.contains("The server says"))
        .count();
    assert_eq!(
        (ran.status, ran.stdout.as_str(), own_lines),
        (2, "", 1),
        "{ran:?}"
    );
    assert!(
        says.iter().all(|words| ran.stderr.contains(words)),
        "{ran:?}"
    );
}

#[tokio::test]
async fn a_bad_catalog() {
    let project = Project::with_catalog(
        "version: 1\ntools:\n  pay:\n    efect: read\n    description: P.\n    input: {}\n",
    );
    let served = project.run(&["serve"]).await;
    assert!(
        served.status == 2
            && served.stderr.contains("interlock.yaml:4:5")
            && served.stderr.ends_with("interlock.yaml has 1 fault.\n"),
        "{served:?}"
    );

    let checked = project.run(&["check", "--json"]).await;
    let message = "`efect` is not a key of `pay`. Did you mean `effect`?";
    let finding = json!({ "rule": "invalid_catalog", "severity": "error", "tool": "pay", "message": message, "file": "interlock.yaml", "line": 4 });
    assert_eq!(
        (checked.status, checked.json()),
        (1, json!({ "findings": [finding], "context": [] }))
    );

    let missing = Project::empty().run(&["check"]).await;
    assert!(
        missing.status == 2 && missing.stderr.contains("interlock init"),
        "{missing:?}"
    );
}

#[tokio::test]
async fn a_port_in_use_or_an_address_that_is_not_loopback() {
    let project = Project::with_catalog("version: 1");
    let first = project.serve().await;
    let address = first.url.trim_start_matches("http://");
    assert_one_message(
        &project.run(&["serve", "--listen", address]).await,
        &[address, "already in use", "--listen"],
    );
    assert_one_message(
        &project.run(&["serve", "--listen", "0.0.0.0:0"]).await,
        &["only loopback"],
    );
    assert_one_message(
        &project.run(&["serve", "--listen", "7700"]).await,
        &["127.0.0.1:7700"],
    );
}

#[tokio::test]
async fn a_store_that_cannot_be_written() {
    let keywords = Project::with_catalog("version: 1\nstore: host=db dbname=ledger")
        .run(&["serve", "--stdio"])
        .await;
    assert!(
        keywords.status == 2 && keywords.stderr.contains("looks like a database"),
        "{keywords:?}"
    );
    for (store, says) in [
        ("interlock.yaml/ledger.db", "writable"),
        (".", "writable"),
        ("interlock.yaml", "not an Interlock ledger"),
    ] {
        let project = Project::with_catalog(&format!("version: 1\nstore: {store}"));
        assert_one_message(
            &project.run(&["serve", "--stdio"]).await,
            &["The store", says],
        );
    }
}

#[tokio::test]
async fn an_upstream_that_will_not_start_ends_wrap() {
    let project = Project::empty();
    assert_one_message(
        &project.run(&["wrap", "--", "./no-such-program"]).await,
        &["no-such-program cannot be run", "installed"],
    );
    assert_one_message(
        &project
            .run(&["wrap", "--", "sh", "-c", "echo no API key >&2; exit 3"])
            .await,
        &["exit status: 3", "no API key"],
    );
    assert_one_message(
        &project
            .run(&["wrap", "--start-timeout", "300ms", "--", "sleep", "600"])
            .await,
        &["did not answer within 300ms"],
    );
    assert_one_message(
        &project.run(&["wrap", &Backend::start().await.url]).await,
        &["could not be reached", "streamable HTTP"],
    );
    assert_one_message(&project.run(&["wrap", "npx"]).await, &["put -- before it"]);
}

#[tokio::test]
async fn an_upstream_that_will_not_start_leaves_the_other_plugins_serving() {
    let backend = Backend::start().await;
    let catalog = backend
        .catalog("  broken: { <<: *write, run: { plugin: dead } }")
        .replace(
            "plugins: {",
            "plugins: { dead: { mcp: { command: [./missing] } },",
        );
    let project = Project::with_catalog(&catalog);
    let gateway = project.serve().await;
    eventually(async || gateway.log().contains("The plugin `dead` did not start")).await;
    assert_eq!(
        verdict(&gateway.call("default", "broken", "{}").await),
        "failed upstream_unreachable"
    );
    assert_eq!(
        verdict(&gateway.call("default", "echo", "{}").await),
        "succeeded"
    );
    assert_eq!(gateway.log().matches("did not start").count(), 1);
}
