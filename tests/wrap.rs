//! `interlock wrap`, between official clients and official servers.

use std::process::Stdio;

use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, serve_client_with_lifecycle};
use serde_json::{Value, json};

use crate::mcp_door::mcp_verdict;
use crate::support::peers::{filesystem_server, python, python_client, python_http_server, script};
use crate::support::{BINARY, Gateway, Project, StdioSession, eventually, is_alive};

/// A good write, three that must leave the file alone, and a read.
fn file_calls(project: &Project) -> Value {
    let path = project.path("note.md");
    json!([
        ["write_file", { "path": path, "content": "one\ntwo ✓" }],
        ["write_file", { "path": path }],
        ["write_file", { "path": path, "content": 5 }],
        ["edit_file", { "path": path, "edits": [{ "oldText": "one", "newText": "1" }], "dry_run": true }],
        ["read_text_file", { "path": path }],
    ])
}

fn assert_file_results(project: &Project, results: &[Value]) {
    let invalid = "refused arguments_invalid";
    assert_eq!(
        results.iter().map(mcp_verdict).collect::<Vec<_>>(),
        ["succeeded", invalid, invalid, invalid, "succeeded"]
    );
    assert_eq!(
        (
            &results[4]["content"][0]["text"],
            project.read("note.md").as_str()
        ),
        (&json!("one\ntwo ✓"), "one\ntwo ✓")
    );
}

#[tokio::test]
async fn the_python_client_uses_the_filesystem_server() {
    let direct = python_client(
        &Project::empty(),
        json!([filesystem_server(), "."]),
        "legacy",
        json!([]),
    )
    .await;
    for (mode, version) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let project = Project::empty();
        let seen = python_client(
            &project,
            json!([BINARY, "wrap", "--", filesystem_server(), "."]),
            mode,
            file_calls(&project),
        )
        .await;
        assert_eq!(
            (&seen["version"], seen["tools"].as_array().unwrap().len()),
            (&json!(version), 14)
        );
        assert!(mode != "legacy" || seen["tools"] == direct["tools"]);
        assert_file_results(&project, seen["results"].as_array().unwrap());

        let store = std::fs::read_dir(project.path("state/interlock"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .find(|path| path.extension().unwrap() == "db");
        assert_eq!(
            project
                .json(&["calls", "list", "--store", store.unwrap().to_str().unwrap()])
                .await["calls"]
                .as_array()
                .unwrap()
                .len(),
            5
        );
    }
}

#[tokio::test]
async fn rmcp_uses_the_filesystem_server() {
    for lifecycle in [
        ClientLifecycleMode::Initialize,
        ClientLifecycleMode::Discover {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
        },
    ] {
        let project = Project::empty();
        let mut process = project
            .command(&["wrap", "--", &filesystem_server(), "."])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let client = serve_client_with_lifecycle(
            (),
            (
                process.stdout.take().unwrap(),
                process.stdin.take().unwrap(),
            ),
            lifecycle,
        )
        .await
        .unwrap();
        assert_eq!(client.list_all_tools().await.unwrap().len(), 14);
        let mut results = Vec::new();
        for call in file_calls(&project).as_array().unwrap() {
            let request = CallToolRequestParams::new(call[0].as_str().unwrap().to_owned())
                .with_arguments(call[1].as_object().unwrap().clone());
            results.push(serde_json::to_value(client.call_tool(request).await.unwrap()).unwrap());
        }
        assert_file_results(&project, &results);
        client.cancel().await.unwrap();
        assert!(process.wait().await.unwrap().success());
    }
}

#[tokio::test]
async fn a_url_can_be_wrapped_on_http_and_results_and_errors_stay_as_they_are() {
    let project = Project::empty();
    let (_server, port) = python_http_server(&project, &[]).await;
    let url = format!("http://127.0.0.1:{port}/mcp");
    let gateway = Gateway::start(project.command(&["wrap", &url, "--listen", "127.0.0.1:0"])).await;
    let calls = json!([["add", { "a": 1, "b": 2 }], ["fail", {}], ["picture", {}], ["locate", { "region": "eu" }]]);
    for mode in ["legacy", "auto"] {
        let mut wrapped = python_client(
            &project,
            json!(format!("{}/mcp", gateway.url)),
            mode,
            calls.clone(),
        )
        .await;
        assert_eq!(mcp_verdict(&wrapped["results"][1]), "failed upstream_error");
        for result in wrapped["results"].as_array_mut().unwrap() {
            result["_meta"]
                .as_object_mut()
                .unwrap()
                .remove("dev.interlock/call");
            result
                .as_object_mut()
                .unwrap()
                .retain(|name, value| name != "_meta" || *value != json!({}));
        }
        assert_eq!(
            wrapped,
            python_client(&project, json!(url), mode, calls.clone()).await
        );
    }
}

#[tokio::test]
async fn a_faulty_server_is_put_up_with_and_leaves_no_process_behind() {
    for quirk in ["--ignores-discovery", "--dies-of-discovery"] {
        let project = Project::empty();
        let mut session = StdioSession::start(project.command(&[
            "wrap",
            "--",
            &python(),
            &script("faulty_server.py"),
            quirk,
        ]));
        let listed = session
            .ask_text(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#)
            .await;
        assert!(
            listed.ends_with(
                r#"{"tools":[{"name":"echo","inputSchema":{"type":"object"},"from_next_year":10.10}]}}"#
            ),
            "{listed}"
        );

        let sent = r#""arguments":{"id":18446744073709551617},"_meta":{"traceparent":"00-1"}"#;
        let answer = session
            .ask_text(&format!(
                r#"{{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{{"name":"echo",{sent}}}}}"#
            ))
            .await;
        assert!(
            answer.contains(sent)
                && answer.contains(r#""extra":1e2,"_meta":{"theirs":1,"dev.interlock/call""#),
            "{answer}"
        );

        let ended = session.end().await;
        assert!(
            ended.stderr.contains(r#"the tool "odd" is left out"#)
                && ended.stderr.contains("skipped: Starting up!"),
            "{ended:?}"
        );
        let helper = project.read("helper.pid");
        eventually(async || !is_alive(&helper).await).await;
    }
}
