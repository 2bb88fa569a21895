//! Child processes are looked after, and none is left behind.

use serde_json::json;

use crate::support::peers::{python, script};
use crate::support::{BINARY, Project, StdioSession, eventually, is_alive, signal, verdict};

#[tokio::test]
async fn a_killed_gateway_leaves_no_process_behind() {
    let project = Project::empty();
    let stubborn = format!(
        "trap '' TERM; echo $$ > server.pid; '{}' '{}'; sleep 600",
        python(),
        script("faulty_server.py")
    );
    let mut session = StdioSession::start(project.command(&["wrap", "--", "sh", "-c", &stubborn]));
    session
        .ask(r#"{"jsonrpc":"2.0","id":0,"method":"initialize"}"#)
        .await;
    let children = ["server.pid", "helper.pid"].map(|file| project.read(file));
    assert!(is_alive(&children[0]).await && is_alive(&children[1]).await);
    signal("KILL", session.process.id().unwrap()).await;
    eventually(async || !is_alive(&children[0]).await && !is_alive(&children[1]).await).await;
}

#[tokio::test]
async fn a_server_that_does_not_start_says_why_spoils_no_other_and_is_started_again() {
    let late = format!(
        "echo x >> starts; test -e ready || {{ echo 'no licence' >&2; exit 3; }}; exec '{BINARY}' sample-server n.txt"
    );
    let read = |plugin| json!({ "effect": "read", "description": "R.", "input": {}, "run": { "plugin": plugin, "tool": "list_notes" } });
    let plugins = json!({
        "late": { "mcp": { "command": ["sh", "-c", late] } },
        "mute": { "mcp": { "command": ["sleep", "600"], "start_timeout": "200ms" } },
        "fine": { "mcp": { "command": [BINARY, "sample-server", "n.txt"] } } });
    let tools = json!({ "late": read("late"), "mute": read("mute"), "fine": read("fine") });
    let project = Project::with_catalog(
        &json!({ "version": 1, "plugins": plugins, "tools": tools }).to_string(),
    );
    let gateway = project.serve().await;
    for (tool, said) in [
        ("late", "no licence"),
        ("mute", "did not answer within 200ms"),
    ] {
        let answer = gateway.call("default", tool, "{}").await;
        assert!(
            verdict(&answer) == "failed upstream_unreachable" && answer.to_string().contains(said),
            "{answer}"
        );
    }
    assert_eq!(
        verdict(&gateway.call("default", "fine", "{}").await),
        "succeeded"
    );

    // With no call to prompt it.
    let starts = project.read("starts").len();
    eventually(async || project.read("starts").len() > starts).await;
    std::fs::write(project.path("ready"), "").unwrap();
    eventually(async || verdict(&gateway.call("default", "late", "{}").await) == "succeeded").await;
}

#[tokio::test]
async fn a_server_that_dies_in_a_call_is_quoted_and_one_that_keeps_dying_is_paused() {
    let plugin =
        json!({ "mcp": { "command": [python(), script("faulty_server.py"), "--dies-of-calls"] } });
    let tool =
        json!({ "effect": "read", "description": "R.", "input": {}, "run": { "plugin": "p" } });
    let project = Project::with_catalog(
        &json!({ "version": 1, "plugins": { "p": plugin }, "tools": { "echo": tool } }).to_string(),
    );
    let gateway = project.serve().await;
    let first = gateway.call("default", "echo", "{}").await;
    assert!(
        verdict(&first) == "failed upstream_error" && first.to_string().contains("out of cheese"),
        "{first}"
    );
    eventually(async || {
        gateway
            .call("default", "echo", "{}")
            .await
            .to_string()
            .contains("keeps ending")
    })
    .await;
}
