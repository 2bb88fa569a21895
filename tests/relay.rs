//! What is not a plain tool call: between the generations, from several upstreams, and only where granted.

use serde_json::{Value, json};

use crate::mcp_door::mcp_verdict;
use crate::support::peers::{first_line, module, node_program, python, script, typescript_client};
use crate::support::{BINARY, Gateway, Project, Ran, StdioSession, WRITE, verdict};

async fn assert_relayed(generation: &str) {
    let fixture = [
        python(),
        script("fixture.py"),
        "--only".into(),
        generation.into(),
    ];
    for (mode, on_http) in [
        ("legacy", false),
        ("auto", false),
        ("legacy", true),
        ("auto", true),
    ] {
        let (project, mut gateway) = (Project::empty(), None);
        let mut server =
            json!([&[BINARY.into(), "wrap".into(), "--".into()], &fixture[..]].concat());
        if on_http {
            let mut command = project.command(&["wrap", "--listen", "127.0.0.1:0", "--"]);
            command.args(&fixture);
            server = json!(format!(
                "{}/mcp",
                gateway.insert(Gateway::start(command).await).url
            ));
        }
        let ran = Ran::of(project.program(python()).args([
            &script("relay.py"),
            &server.to_string(),
            mode,
            generation,
        ]))
        .await;
        assert_eq!(ran.status, 0, "{mode}, on HTTP: {on_http}: {}", ran.stderr);
    }
}

#[tokio::test]
async fn clients_of_both_generations_lose_nothing_of_an_old_server() {
    assert_relayed("old").await;
}

#[tokio::test]
async fn clients_of_both_generations_lose_nothing_of_a_new_server() {
    assert_relayed("new").await;
}

fn catalog(generation: &str) -> String {
    let fixture = json!([python(), script("fixture.py"), "--only", generation]);
    format!(
        "version: 1
plugins:
  fixture: {{ mcp: {{ command: {fixture} }} }}
  all: {{ mcp: {{ command: ['{}'] }} }}
  dead: {{ mcp: {{ command: ['false'] }} }}
tools:
  ask: {{ <<: {WRITE}, timeout: 30s, run: {{ plugin: fixture, tool: test_input_required_result_request_state }} }}
  elicit: {{ <<: *write, run: {{ plugin: fixture, tool: test_elicitation }} }}
  hang: {{ <<: *write, run: {{ plugin: fixture }} }}
agents:
  plain: {{ tools: ['*'] }}
  rich: {{ tools: [ask], resources: [dead, fixture, all], prompts: [fixture, all] }}",
        node_program("mcp-server-everything")
    )
}

#[tokio::test]
async fn several_upstreams_stand_behind_one_endpoint_where_they_are_granted() {
    let project = Project::with_catalog(&catalog("new"));
    let gateway = project.serve().await;
    let requests = json!([
        ["listResources"], ["listPrompts"],
        ["readResource", { "uri": "test://template/5/data" }],
        ["readResource", { "uri": "demo://resource/dynamic/text/3" }],
        ["getPrompt", { "name": "all.simple-prompt" }],
        ["complete", { "ref": { "type": "ref/prompt", "name": "fixture.test_prompt_with_arguments" }, "argument": { "name": "arg1", "value": "par" } }],
        ["readResource", { "uri": "other://x" }],
    ]);
    for mode in ["legacy", "auto"] {
        let plan = json!({ "server": format!("{}/mcp/rich", gateway.url), "mode": mode, "requests": requests });
        let seen: Vec<_> = typescript_client(&project, plan).await[2..]
            .iter()
            .map(Value::to_string)
            .collect();
        let expected = [
            &["test://static-text", "demo://resource/static"][..],
            &["fixture.test_simple_prompt", "all.simple-prompt"],
            &["Data for ID: 5"],
            &["Resource 3"],
            &["messages"],
            &["paris"],
            &["not found"],
        ];
        for (seen, expected) in seen.iter().zip(expected) {
            assert!(expected.iter().all(|part| seen.contains(part)), "{seen}");
        }
    }
    for method in [
        "resources/list",
        "resources/read",
        "resources/subscribe",
        "prompts/list",
        "prompts/get",
        "completion/complete",
    ] {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": { "uri": "test://static-text", "name": "test_simple_prompt" } });
        assert_eq!(
            gateway
                .send("POST /mcp/plain", &[], request.to_string())
                .await
                .json()["error"]["code"],
            -32601
        );
    }
}

async fn modern_call(gateway: &Gateway, tenant: &str, tool: &str, mut params: Value) -> Value {
    params["name"] = json!(tool);
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} } });
    let headers = [
        ("MCP-Protocol-Version", "2026-07-28"),
        ("Mcp-Method", "tools/call"),
        ("Mcp-Name", tool),
        ("Interlock-Tenant", tenant),
    ];
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
    gateway
        .send("POST /mcp/plain", &headers, request.to_string())
        .await
        .json()
}

#[tokio::test]
async fn a_write_that_asks_stays_one_open_call_which_only_its_own_continuation_joins() {
    let project = Project::with_catalog(&catalog("new"));
    let gateway = project.serve().await;
    let question = modern_call(&gateway, "acme", "ask", json!({})).await["result"].clone();
    assert_eq!(
        modern_call(&gateway, "acme", "ask", json!({})).await["result"],
        question
    );
    let calls = async || {
        project.json(&["calls", "list"]).await["calls"]
            .as_array()
            .unwrap()
            .clone()
    };
    assert!(matches!(&calls().await[..], [call] if call["status"] == "running"));

    let answer = json!({ "requestState": question["requestState"], "inputResponses": { "confirm": { "action": "accept" } } });
    let mut bent = answer.clone();
    bent["arguments"] = json!({ "amount": 9999 });
    for (tenant, params) in [("other", answer.clone()), ("acme", bent)] {
        assert_eq!(
            modern_call(&gateway, tenant, "ask", params).await["error"]["code"],
            -32602
        );
    }
    for _ in 0..2 {
        assert_eq!(
            mcp_verdict(&modern_call(&gateway, "acme", "ask", answer.clone()).await["result"]),
            "succeeded"
        );
    }
    assert!(matches!(&calls().await[..], [call] if call["attempts"] == 1));
    assert_eq!(
        verdict(&gateway.call("plain", "ask", "{}").await),
        "unknown outcome_unknown"
    );
}

#[tokio::test]
async fn a_question_that_could_be_anothers_is_put_to_nobody() {
    let project = Project::with_catalog(&catalog("old"));
    let gateway = project.serve().await;
    let alone = modern_call(&gateway, "acme", "elicit", json!({})).await;
    assert_eq!(alone["result"]["resultType"], "input_required");
    let beside_it = modern_call(&gateway, "other", "elicit", json!({})).await;
    assert_eq!(
        mcp_verdict(&beside_it["result"]),
        "failed upstream_error",
        "{beside_it}"
    );
}

#[tokio::test]
async fn unknown_methods_and_fields_pass_through_wrap() {
    let project = Project::empty();
    let mut session = StdioSession::start(project.command(&[
        "wrap",
        "--",
        &python(),
        &script("faulty_server.py"),
    ]));
    session
        .ask(r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}"#)
        .await;
    let sent = r#""params":{"n":10.10,"_meta":{"mine":1e2}}"#;
    let answer = session
        .ask_text(&format!(
            r#"{{"jsonrpc":"2.0","id":"a","method":"next/year",{sent}}}"#
        ))
        .await;
    assert!(
        answer.starts_with(r#"{"jsonrpc":"2.0","id":"a","result""#) && answer.contains(sent),
        "{answer}"
    );
}

#[tokio::test]
async fn a_question_is_put_to_nobody_once_the_server_has_served_two_tenants() {
    let project = Project::with_catalog(&catalog("old").replace("hang: {", "hang: { timeout: 1s,"));
    let gateway = project.serve().await;
    gateway
        .call_with(&[("Interlock-Tenant", "acme")], "plain", "elicit", "{}")
        .await;
    modern_call(&gateway, "acme", "hang", json!({})).await;
    let alone = modern_call(&gateway, "other", "elicit", json!({})).await;
    assert_eq!(
        mcp_verdict(&alone["result"]),
        "failed upstream_error",
        "{alone}"
    );
}

#[tokio::test]
async fn wrap_keeps_a_list_that_needs_roots_an_errors_data_and_the_small_part_of_a_cut_result() {
    let project = Project::empty();
    let server = json!([
        BINARY,
        "wrap",
        "--max-output",
        "10",
        "--",
        "node",
        module(&project, "awkward.mjs")
    ]);
    let call = |arguments| json!(["callTool", { "name": "job", "arguments": arguments }]);
    let requests = json!([
        ["listTools"],
        call(json!({ "fail": true })),
        call(json!({}))
    ]);
    let plan =
        json!({ "server": server, "mode": "legacy", "root": "file:///work", "requests": requests });
    for (seen, part) in typescript_client(&project, plan).await[2..].iter().zip([
        "file:///work",
        r#"retry\":5"#,
        r#"id\":7"#,
    ]) {
        assert!(seen.to_string().contains(part), "{seen}");
    }
}

#[tokio::test]
async fn a_stream_that_the_server_closes_early_is_resumed_and_the_call_is_not_sent_again() {
    let project = Project::empty();
    let mut server = project.program("node");
    server.args([&module(&project, "awkward.mjs"), "--http"]);
    let (_server, port) = first_line(server).await;
    let mut session =
        StdioSession::start(project.command(&["wrap", &format!("http://127.0.0.1:{port}/mcp")]));
    session
        .ask(r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}"#)
        .await;
    let answer = session.ask(&StdioSession::tool_call(1, "job", "{}")).await;
    assert_eq!(
        answer["result"]["content"][0]["text"],
        "job number 1 is done"
    );
}

#[tokio::test]
async fn a_client_too_many_is_refused_and_takes_no_others_process() {
    let project = Project::empty();
    project.write("tools.json", r#"{"tools":[]}"#);
    let command = [
        "wrap",
        "--listen",
        "127.0.0.1:0",
        "--",
        &python(),
        &script("listed_server.py"),
        "tools.json",
    ];
    let (gateway, mut streams) = (Gateway::start(project.command(&command)).await, Vec::new());
    let hello =
        r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"capabilities":{"roots":{}}}}"#;
    for _ in 0..8 {
        let begun = gateway.send("POST /mcp", &[], hello).await;
        assert!(begun.json()["result"].is_object());
        let origin = interlock_web::Origin::new(
            &gateway.url,
            begun
                .headers
                .into_iter()
                .filter_map(|(name, value)| {
                    Some((name.filter(|name| name == "mcp-session-id")?, value))
                })
                .collect(),
        )
        .unwrap();
        streams.push(
            origin
                .send(
                    origin.request("GET", "/mcp", "".into()).unwrap(),
                    false,
                    &|| true,
                )
                .await
                .unwrap(),
        );
    }
    assert!(
        gateway
            .send("POST /mcp", &[], hello)
            .await
            .text
            .contains("already serves 8")
    );
}
