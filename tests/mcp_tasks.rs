//! A long tool behind `wrap`, as a task of either generation.

use serde_json::{Value, json};

use crate::support::peers::{module, node_program, python_client};
use crate::support::{BINARY, Project, Ran, Scripted, StdioSession, eventually, reply};

async fn statuses(project: &Project) -> Vec<Value> {
    let listed = project
        .json(&["calls", "list", "--store", "calls.db"])
        .await;
    listed["calls"]
        .as_array()
        .unwrap()
        .iter()
        .map(|call| call["status"].clone())
        .collect()
}

#[tokio::test]
async fn the_official_client_follows_a_task_through_wrap_as_it_does_without() {
    let project = Project::empty();
    let server = node_program("mcp-server-everything");
    let follow = async |command: &[&str]| {
        let mut client = project.program("node");
        Ran::of(client.arg(module(&project, "tasks.mjs")).args(command))
            .await
            .json()
    };
    let direct = follow(&[&server]).await;
    assert_eq!(
        direct["steps"],
        json!(["taskCreated", "taskStatus", "result"])
    );
    assert_eq!(
        follow(&[BINARY, "wrap", "--store", "calls.db", "--", &server]).await,
        direct
    );
    assert_eq!(statuses(&project).await, ["succeeded"]);
}

#[tokio::test]
async fn a_client_that_knows_no_tasks_gets_the_result_of_a_tool_that_needs_one() {
    let project = Project::empty();
    let server = json!([BINARY, "wrap", "--", node_program("mcp-server-everything")]);
    let seen = python_client(
        &project,
        server,
        "auto",
        json!([["simulate-research-query", { "topic": "tides" }]]),
    )
    .await;
    let text = seen["results"][0]["content"][0]["text"]
        .as_str()
        .unwrap_or_default();
    assert!(
        text.contains("Research Report: tides"),
        "{}",
        seen["results"]
    );
    assert!(
        !seen["tools"]
            .to_string()
            .contains(r#""taskSupport":"required""#)
    );
}

#[tokio::test]
async fn a_modern_task_is_recorded_when_it_ends_and_a_cancelled_write_is_unknown() {
    let tasks = json!({ "io.modelcontextprotocol/tasks": {} });
    let capabilities = json!({ "tools": {}, "extensions": tasks });
    let server = Scripted::start(move |seen| {
        let request: Value = serde_json::from_str(&seen.body).unwrap();
        let params = &request["params"];
        let result = match request["method"].as_str().unwrap() {
            "server/discover" => json!({ "supportedVersions": ["2026-07-28"], "capabilities": capabilities }),
            "tools/list" => json!({ "tools": [{ "name": "job", "inputSchema": { "type": "object" } }] }),
            "tools/call" => json!({ "resultType": "task", "taskId": params["arguments"]["end"], "status": "working" }),
            _ => json!({ "taskId": params["taskId"], "status": params["taskId"], "result": { "content": [] } }),
        };
        let answer = json!({ "jsonrpc": "2.0", "id": request["id"], "result": result });
        reply(200, &[("content-type", "application/json")], answer.to_string())
    })
    .await;
    let project = Project::empty();
    let mut session =
        StdioSession::start(project.command(&["wrap", "--store", "calls.db", &server.url]));
    let mut ask = async |method: &str, mut params: Value| {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": { "extensions": tasks },
        });
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        session.ask(&request.to_string()).await["result"].clone()
    };
    for end in ["completed", "cancelled"] {
        let handle = ask(
            "tools/call",
            json!({ "name": "job", "arguments": { "end": end } }),
        )
        .await;
        assert_eq!([&handle["resultType"], &handle["taskId"]], ["task", end]);
        assert_eq!(
            ask("tasks/get", json!({ "taskId": end })).await["status"],
            end
        );
    }
    eventually(async || statuses(&project).await == ["unknown", "succeeded"]).await;
}

#[tokio::test]
async fn a_write_whose_cancellation_crossed_its_handle_is_not_run_again() {
    let project = Project::empty();
    let server = node_program("mcp-server-everything");
    let mut session =
        StdioSession::start(project.command(&["wrap", "--store", "calls.db", "--", &server]));
    let mut ask = async |id: u32, method: &str, params: Value, then: &str| {
        session
            .write(
                &json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
                    .to_string(),
            )
            .await;
        while serde_json::from_str::<Value>(&session.read().await).unwrap()["id"] != id {}
        session
            .write(
                &json!({ "jsonrpc": "2.0", "method": then, "params": { "requestId": id } })
                    .to_string(),
            )
            .await;
    };
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "c", "version": "1" } });
    ask(0, "initialize", hello, "notifications/initialized").await;
    let call =
        json!({ "name": "simulate-research-query", "arguments": { "topic": "tides" }, "task": {} });
    ask(1, "tools/call", call.clone(), "notifications/cancelled").await;
    eventually(async || statuses(&project).await == ["succeeded"]).await;
    ask(2, "tools/call", call, "notifications/none").await;
    assert_eq!(statuses(&project).await, ["succeeded"]);
}
