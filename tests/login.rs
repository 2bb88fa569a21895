//! Signing in to an MCP server that has the official SDK's own OAuth.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use crate::support::peers::http_server;
use crate::support::{Project, StdioSession, WRITE, bounded, eventually, send, verdict};

/// Does what a person's browser would, with the address that `command` prints.
async fn sign_in(command: &mut Child) {
    let mut lines = BufReader::new(command.stderr.as_mut().unwrap()).lines();
    let mut address = String::new();
    while !address.starts_with("http") {
        address = bounded(lines.next_line()).await.unwrap().unwrap();
    }
    let sent_back = send(&address, "GET ", &[], "").await.unwrap();
    let callback = sent_back.headers["location"].to_str().unwrap();
    assert_eq!(
        send(&callback.replace("state=", "state=x"), "GET ", &[], "")
            .await
            .unwrap()
            .status,
        400
    );
    assert_eq!(send(callback, "GET ", &[], "").await.unwrap().status, 200);
}

#[tokio::test]
async fn a_token_that_expires_under_load_is_renewed_once_and_is_kept_nowhere_else() {
    let home = Project::empty();
    let (_server, port) = http_server(&home, "oauth_server.py", &[]).await;
    let server = format!("http://127.0.0.1:{port}");
    let project = Project::with_catalog(&format!(
        "version: 1\nplugins: {{ bank: {{ mcp: {{ url: '{server}/mcp', auth: {{ login: {{}} }} }} }} }}
tools:\n  pay: {{ <<: {WRITE}, run: {{ plugin: bank, tool: pay }} }}"
    ));
    let project = project
        .with_env("BROWSER", "true")
        .with_env("INTERLOCK_LOG_FORMAT", "text");
    let answer = project.json(&["call", "pay", r#"{"n":0}"#]).await;
    assert!(
        answer["error"]["message"]
            .as_str()
            .unwrap()
            .contains("interlock login"),
        "{answer}"
    );

    let mut login = project.command(&["login", "bank", "--json"]);
    let mut login = login
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    sign_in(&mut login).await;
    let kept: Value =
        serde_json::from_slice(&login.wait_with_output().await.unwrap().stdout).unwrap();
    let mode = std::fs::metadata(kept["file"].as_str().unwrap())
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);

    let gateways = [project.serve().await, project.serve().await];
    let state = async |route: &str| send(&server, route, &[], "").await.unwrap().json();
    let caller = async |number: usize| {
        for turn in 0..4 {
            let arguments = json!({ "n": 4 * number + turn }).to_string();
            let answer = gateways[number % 2]
                .call("default", "pay", &arguments)
                .await;
            assert_eq!(verdict(&answer), "succeeded", "{answer}");
        }
    };
    join_all((0..64).map(caller)).await;
    let state = state("GET /state").await;
    assert_eq!(state["renewals"], 1);
    assert_eq!(state["paid"], json!(Vec::from_iter(0..256)));

    let mut written = project.run(&["calls", "export"]).await.stdout;
    assert!(written.contains("paid with [masked]"));
    for gateway in gateways {
        written += &gateway.log();
        gateway.stop().await;
    }
    for file in std::fs::read_dir(project.path(".interlock")).unwrap() {
        written += &String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap());
    }
    assert!(!written.contains("sesame-"));
}

#[tokio::test]
async fn wrap_signs_in_by_itself_and_its_ledger_is_found_by_the_servers_name() {
    let project = Project::empty().with_env("BROWSER", "true");
    let (_server, port) = http_server(&project, "oauth_server.py", &[]).await;
    let url = format!("http://127.0.0.1:{port}/mcp");
    for is_first in [true, false] {
        let mut wrap = StdioSession::start(project.command(&["wrap", &url]));
        wrap.write(&StdioSession::tool_call(
            1,
            "pay",
            &format!(r#"{{"n":{}}}"#, u8::from(is_first)),
        ))
        .await;
        if is_first {
            sign_in(&mut wrap.process).await;
        }
        assert!(wrap.read().await.contains("paid with [masked]"));
        wrap.end().await;
    }
    assert_eq!(
        project.json(&["ledgers"]).await["ledgers"][0]["server"],
        "bank"
    );
    let calls = project.json(&["calls", "list", "--server", "bank"]).await;
    assert_eq!(calls["calls"].as_array().unwrap().len(), 2);

    let console = project.command(&["console", "--server", "bank", "--json"]);
    let (_console, line) = crate::support::peers::first_line(console).await;
    let link: Value = serde_json::from_str(&line).unwrap();
    let (address, token) = link["url"]
        .as_str()
        .unwrap()
        .split_once("/console#token=")
        .unwrap();
    let bearer = format!("Bearer {token}");
    let ask = async |route| {
        send(address, route, &[("Authorization", &bearer)], "")
            .await
            .unwrap()
    };
    eventually(async || ask("GET /console/calls").await.text.contains(">pay<")).await;
    assert_eq!(ask("POST /v1/agents/default/calls").await.status, 404);
}
