//! The official conformance suite, through the gateway, in front of a server on the official SDK.

use serde_json::json;

use crate::support::peers::{http_server, node_program, python, python_client, script};
use crate::support::{Gateway, Project, Ran};

async fn assert_conforms(project: &Project, gateway: &Gateway, revision: &str, scored: usize) {
    let url = format!("{}/mcp", gateway.url);
    let ran = Ran::of(project.program(node_program("conformance")).args([
        "server",
        "--url",
        &url,
        "--requirements",
        revision,
    ]))
    .await;
    let (summary, unscored) = ran
        .stdout
        .split_once("=== SUMMARY ===")
        .unwrap()
        .1
        .split_once("Not scored")
        .unwrap();
    let passed = |part: &str| {
        part.lines()
            .filter(|line| line.trim().starts_with('✓'))
            .count()
    };
    assert_eq!(
        (ran.status, passed(summary) - passed(unscored)),
        (0, scored),
        "{summary}"
    );
}

const REVISIONS: [(&str, usize); 2] = [("2025-11-25", 30), ("2026-07-28", 37)];

#[tokio::test]
async fn every_scored_scenario_passes_through_wrap_on_either_transport() {
    let project = Project::empty();
    let (_server, port) = http_server(&project, "fixture.py", &[]).await;
    let (url, python, fixture) = (
        format!("http://127.0.0.1:{port}/mcp"),
        python(),
        script("fixture.py"),
    );
    for server in [&[url.as_str()][..], &["--", &python, &fixture]] {
        let gateway = Gateway::start(
            project.command(&[&["wrap", "--listen", "127.0.0.1:0"], server].concat()),
        )
        .await;
        // A client with no capabilities gets a process of its own, and the suite waits only five seconds for that one.
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {} });
        let hello = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params });
        assert_eq!(
            gateway
                .send("POST /mcp", &[], hello.to_string())
                .await
                .status,
            200
        );
        for (revision, scored) in REVISIONS {
            assert_conforms(&project, &gateway, revision, scored).await;
        }
        gateway.stop().await;
    }
}

#[tokio::test]
async fn every_scored_scenario_passes_through_a_catalog() {
    let home = Project::empty();
    let (_server, port) = http_server(&home, "fixture.py", &[]).await;
    let url = format!("http://127.0.0.1:{port}/mcp");
    let listed = python_client(&home, json!(url), "auto", json!([])).await;
    let contract = |tool: &serde_json::Value| {
        let contract = json!({ "effect": "read", "description": "T.", "input": tool["inputSchema"], "run": { "plugin": "f" } });
        (tool["name"].as_str().unwrap().to_owned(), contract)
    };
    let tools: serde_json::Map<_, _> = listed["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(contract)
        .collect();
    let agent = json!({ "tools": ["*"], "resources": ["f"], "prompts": ["f"] });
    let catalog = json!({ "version": 1, "plugins": { "f": { "mcp": { "url": url } } }, "tools": tools, "agents": { "a": agent } });
    let project = Project::with_catalog(&catalog.to_string());
    let gateway = project.serve().await;
    for (revision, scored) in REVISIONS {
        assert_conforms(&project, &gateway, revision, scored).await;
    }
}
