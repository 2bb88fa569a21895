//! MCP servers that restart, compress, redirect, page oddly or list schemas of other drafts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use axum::response::Response;
use serde_json::{Value, json};

use crate::mcp_door::mcp_verdict;
use crate::support::peers::{
    python, python_client, python_client_in_run, script, typescript_client,
};
use crate::support::{
    BINARY, Gateway, Project, Scripted, Seen, StdioSession, WRITE, gzip, reply, verdict,
};

const JSON: (&str, &str) = ("content-type", "application/json");

/// A server of one revision with the tool `pay`. `own` may answer a request in its place.
fn answer(seen: &Seen, revision: &str, own: impl Fn(&Value) -> Option<Value>) -> Option<String> {
    let request: Value = serde_json::from_str(&seen.body).ok()?;
    let is_modern = revision >= "2026";
    let capabilities = json!({ "tools": {} });
    let mut outcome = own(&request).unwrap_or_else(|| match request["method"].as_str().unwrap_or_default() {
        "server/discover" if is_modern => json!({ "result": { "supportedVersions": [revision], "capabilities": capabilities } }),
        "initialize" if !is_modern => {
            let info = json!({ "name": "quirky", "version": "1" });
            json!({ "result": { "protocolVersion": revision, "capabilities": capabilities, "serverInfo": info } })
        }
        "tools/list" => json!({ "result": { "tools": [tool("pay")] } }),
        "tools/call" => json!({ "result": { "content": [{ "type": "text", "text": "paid" }] } }),
        "ping" => json!({ "result": {} }),
        _ => json!({ "error": { "code": -32601, "message": "no such method" } }),
    });
    outcome["jsonrpc"] = "2.0".into();
    outcome["id"] = request.get("id")?.clone();
    Some(outcome.to_string())
}

fn tool(name: &str) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object" } })
}

fn as_json(answer: Option<String>) -> Response {
    answer.map_or(reply(202, &[], ""), |text| reply(200, &[JSON], text))
}

fn catalog(url: &str) -> Project {
    Project::with_catalog(&format!(
        "version: 1\nplugins: {{ bank: {{ mcp: {{ url: '{url}' }} }} }}\ntools: {{ pay: {{ <<: {WRITE}, run: {{ plugin: bank }} }} }}"
    ))
}

async fn wrapped(server: &Scripted) -> (Project, Gateway, Value) {
    let project = Project::empty();
    let gateway =
        Gateway::start(project.command(&["wrap", &server.url, "--listen", "127.0.0.1:0"])).await;
    let url = format!("{}/mcp", gateway.url).into();
    (project, gateway, url)
}

/// A client on stdio, of any legacy revision.
async fn greeted(project: &Project, server: &[&str], revision: &str) -> StdioSession {
    let mut session = StdioSession::start(project.command(&[&["wrap"], server].concat()));
    let params = json!({ "protocolVersion": revision, "capabilities": {}, "clientInfo": { "name": "old", "version": "1" } });
    session
        .ask(
            &json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params })
                .to_string(),
        )
        .await;
    session
}

#[tokio::test]
async fn a_server_that_forgot_the_session_gets_a_new_one_and_the_write_is_not_in_doubt() {
    let (life, paid) = (Arc::new(AtomicU32::new(1)), Arc::new(AtomicU32::new(0)));
    let (own_life, own_paid) = (life.clone(), paid.clone());
    let server = Scripted::start(move |seen| {
        let session = own_life.load(Ordering::SeqCst).to_string();
        let is_known = seen
            .headers
            .get("mcp-session-id")
            .is_some_and(|id| *id == session);
        if !is_known && !seen.body.contains(r#""initialize""#) {
            return reply(400, &[], "Bad Request: No valid session ID provided");
        }
        own_paid.fetch_add(seen.body.contains("tools/call").into(), Ordering::SeqCst);
        let mut response = as_json(answer(seen, "2025-11-25", |_| None));
        response
            .headers_mut()
            .insert("mcp-session-id", session.parse().unwrap());
        response
    })
    .await;
    let project = catalog(&server.url);
    let gateway = project.serve().await;
    let pay = async |n| {
        verdict(
            &gateway
                .call("default", "pay", &format!(r#"{{"n":{n}}}"#))
                .await,
        )
    };
    assert_eq!(pay(1).await, "succeeded");
    life.store(2, Ordering::SeqCst);
    assert_eq!(
        [pay(2).await, pay(2).await],
        ["failed upstream_unreachable", "succeeded"]
    );
    assert_eq!(paid.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn a_gzipped_reply_is_read_as_json_or_as_a_stream() {
    for (kind, start, end) in [
        ("application/json", "", ""),
        ("text/event-stream", "data: ", "\n\n"),
    ] {
        let server = Scripted::start(move |seen| match answer(seen, "2026-07-28", |_| None) {
            Some(text) => reply(
                200,
                &[("content-type", kind), ("content-encoding", "gzip")],
                gzip(format!("{start}{text}{end}")),
            ),
            None => as_json(None),
        })
        .await;
        assert_eq!(
            verdict(&catalog(&server.url).json(&["call", "pay"]).await),
            "succeeded",
            "{kind}"
        );
    }
}

#[tokio::test]
async fn a_redirect_is_followed_within_the_origin_and_never_to_another() {
    let other = Scripted::start(|seen| as_json(answer(seen, "2026-07-28", |_| None))).await;
    let elsewhere = other.url.clone();
    let server = Scripted::start(move |seen| match &*seen.line {
        "POST /mcp/" => reply(307, &[("location", "/mcp")], ""),
        "POST /away" => reply(307, &[("location", &elsewhere)], ""),
        _ => as_json(answer(seen, "2026-07-28", |_| None)),
    })
    .await;
    let pay = async |path| {
        verdict(
            &catalog(&format!("{}{path}", server.url))
                .json(&["call", "pay"])
                .await,
        )
    };
    assert_eq!(
        [pay("/mcp/").await, pay("/away").await],
        ["succeeded", "failed upstream_unreachable"]
    );
    assert!(other.seen().is_empty());
}

#[tokio::test]
async fn an_empty_cursor_leads_on_only_from_a_modern_server_and_one_that_we_never_gave_is_an_error()
{
    for (revision, expected) in [("2026-07-28", 2), ("2025-11-25", 1)] {
        let page = |request: &Value| {
            let page = match request["params"]["cursor"].as_str() {
                None => json!({ "tools": [tool("first")], "nextCursor": "" }),
                Some(_) => json!({ "tools": [tool("second")] }),
            };
            (request["method"] == "tools/list").then(|| json!({ "result": page }))
        };
        let server = Scripted::start(move |seen| as_json(answer(seen, revision, page))).await;
        let project = Project::empty();
        let mut session = greeted(&project, &[&server.url], "2025-11-25").await;
        let listed = session
            .ask(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#)
            .await;
        assert_eq!(
            listed["result"]["tools"].as_array().unwrap().len(),
            expected,
            "{revision}"
        );
        let refused = session
            .ask(r#"{"jsonrpc":"2.0","id":2,"method":"tools/list","params":{"cursor":"x"}}"#)
            .await;
        assert_eq!(refused["error"]["code"], -32602);
    }
}

#[tokio::test]
async fn an_older_client_gets_only_what_its_revision_has() {
    let modern = |request: &Value| match request["method"].as_str()? {
        "tools/list" => {
            let mut listed = tool("list");
            listed["outputSchema"] = json!({ "type": "array" });
            Some(json!({ "result": { "tools": [listed] } }))
        }
        "tools/call" => {
            let link = json!({ "type": "resource_link", "uri": "file:///plan.md", "name": "plan" });
            let audio = json!({ "type": "audio", "mimeType": "audio/wav", "data": "AAAA" });
            Some(json!({ "result": { "content": [link, audio], "structuredContent": [1] } }))
        }
        _ => None,
    };
    let server = Scripted::start(move |seen| as_json(answer(seen, "2026-07-28", modern))).await;
    let (project, _gateway, url) = wrapped(&server).await;
    let requests = json!([["listTools", {}], ["callTool", { "name": "list", "arguments": {} }]]);
    let seen = typescript_client(
        &project,
        json!({ "server": url, "mode": "legacy", "requests": requests }),
    )
    .await;
    assert_eq!(seen[2]["tools"], json!([tool("list")]));
    assert!(
        seen[3]["content"][0]["uri"].is_string() && seen[3]["structuredContent"].is_null(),
        "{}",
        seen[3]
    );

    for (revision, second) in [("2025-03-26", "audio"), ("2024-11-05", "text")] {
        let mut session = greeted(&project, &[&server.url], revision).await;
        let content =
            &session.ask(&StdioSession::tool_call(1, "list", "{}")).await["result"]["content"];
        assert!(
            content[0]["text"]
                .as_str()
                .unwrap()
                .contains("file:///plan.md"),
            "{content}"
        );
        assert_eq!(content[1]["type"], second);
    }
}

#[tokio::test]
async fn a_url_that_the_user_must_open_reaches_each_client_in_a_form_that_it_declared() {
    let question = json!({ "mode": "url", "url": "https://bank.example/login", "message": "Sign in.", "elicitationId": "e" });
    let as_error = json!({ "error": { "code": -32042, "message": "Sign in first.", "data": { "elicitations": [question] } } });
    let requests = json!({ "login": { "method": "elicitation/create", "params": question } });
    let as_question =
        json!({ "result": { "resultType": "input_required", "inputRequests": requests } });
    for (revision, outcome) in [("2025-11-25", as_error), ("2026-07-28", as_question)] {
        let own =
            move |request: &Value| (request["method"] == "tools/call").then(|| outcome.clone());
        let server = Scripted::start(move |seen| as_json(answer(seen, revision, &own))).await;
        let project = Project::empty();
        let mut session = StdioSession::start(project.command(&["wrap", &server.url]));
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } },
        });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "pay", "_meta": meta } });
        let answered = session.ask(&call.to_string()).await;
        let asked = answered["result"]["inputRequests"]
            .as_object()
            .unwrap_or_else(|| panic!("{answered}"));
        let params = &asked.values().next().unwrap()["params"];
        assert!(
            params["url"].is_null() && params["requestedSchema"].is_object(),
            "{params}"
        );
        assert!(
            params["message"]
                .as_str()
                .unwrap()
                .contains("https://bank.example/login")
        );
        if revision == "2025-11-25" {
            let (mut again, sent) = (call, server.seen().len());
            let key = asked.keys().next().unwrap();
            again["params"]["inputResponses"] = json!({ key: { "action": "decline" } });
            assert_eq!(
                session.ask(&again.to_string()).await["result"]["isError"],
                true
            );
            assert!(
                server.seen()[sent..]
                    .iter()
                    .all(|seen| !seen.body.contains("tools/call"))
            );
        }
    }
}

fn listing(project: &Project, tools: Value) -> [String; 3] {
    project.write("tools.json", &json!({ "tools": tools }).to_string());
    [python(), script("listed_server.py"), "tools.json".into()]
}

fn wrapping(flags: &[&str], server: &[String]) -> Value {
    let server: Vec<_> = server.iter().map(String::as_str).collect();
    json!([&[BINARY, "wrap"], flags, &["--"], &server].concat())
}

fn verdicts(seen: &Value) -> Vec<String> {
    seen["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(mcp_verdict)
        .collect()
}

#[tokio::test]
async fn schemas_of_other_drafts_and_javascripts_patterns_cost_no_tool_and_are_enforced() {
    let (good, bad) = ("succeeded", "refused arguments_invalid");
    let cases = [
        (
            json!({ "type": "string", "required": true }),
            json!("a"),
            json!(1),
        ),
        (
            json!({ "minimum": 0, "exclusiveMinimum": true }),
            json!(1),
            json!(0),
        ),
        (
            json!({ "items": [{ "type": "string" }] }),
            json!(["a"]),
            json!([1]),
        ),
        (
            json!({ "pattern": r"^[\w-.]+$" }),
            json!("a-b.c"),
            json!("é"),
        ),
        (
            json!({ "pattern": r"^\d\/\-[^\S]$" }),
            json!("1/- "),
            json!("١/- "),
        ),
        (
            json!({ "pattern": r"^\u00e9{1}[^]\cJ$" }),
            json!("é\n\n"),
            json!("e\n\n"),
        ),
        (
            json!({ "pattern": "(", "maxLength": 1 }),
            json!("a"),
            json!("ab"),
        ),
    ];
    let mut tools = Vec::new();
    let mut calls = Vec::new();
    for (number, (schema, valid, invalid)) in cases.iter().enumerate() {
        let name = format!("t{number}");
        let mut listed = tool(&name);
        listed["inputSchema"]["properties"] = json!({ "x": schema });
        listed["outputSchema"] = json!({ "type": "object", "$ref": "#/$defs/gone" });
        tools.push(listed);
        calls.extend([
            json!([name, { "x": valid }]),
            json!([name, { "x": invalid }]),
        ]);
    }
    let project = Project::empty();
    let server = wrapping(&[], &listing(&project, tools.into()));
    let seen = python_client(&project, server, "legacy", calls.into()).await;
    assert_eq!(verdicts(&seen), [good, bad].repeat(cases.len()));
    assert!(!seen["tools"].to_string().contains("outputSchema"));
}

#[tokio::test]
async fn wrap_coerces_when_it_is_told_to() {
    let project = Project::empty();
    let server = [python(), script("server.py")];
    for (flags, expected) in [
        (&[][..], "refused arguments_invalid"),
        (&["--coerce"], "succeeded"),
    ] {
        let calls = json!([["add", { "a": "5", "b": 1 }]]);
        let seen = python_client(&project, wrapping(flags, &server), "auto", calls).await;
        assert_eq!(verdicts(&seen), [expected]);
    }
}

#[tokio::test]
async fn wrap_keeps_reads_in_the_runs_record() {
    for named in [Some("ticket"), None] {
        let project = Project::empty();
        let server = wrapping(&["--store", "calls.db"], &[python(), script("server.py")]);
        let calls = json!([["add", { "a": 1, "b": 1 }], ["append", { "text": "x" }], ["add", { "a": 2, "b": 2 }]]);
        python_client_in_run(&project, server, "legacy", calls, named).await;
        let listed = project
            .json(&["calls", "list", "--store", "calls.db"])
            .await;
        let runs: Vec<_> = listed["calls"]
            .as_array()
            .unwrap()
            .iter()
            .map(|call| &call["run"])
            .collect();
        assert!(runs[0].is_string() && runs == [runs[0]; 3], "{listed}");
    }
}

#[tokio::test]
async fn an_apps_meta_comes_through_an_imported_catalog() {
    let project = Project::empty();
    let mut chart = tool("chart");
    chart["_meta"] = json!({ "ui": { "resourceUri": "ui://chart" } });
    let [python, script, file] = listing(&project, json!([chart]));
    let imported = project
        .run(&["import", "mcp", "--", &python, &script, &file])
        .await;
    assert!(imported.stdout.contains("`resources`"), "{imported:?}");
    let seen = python_client(
        &project,
        json!([BINARY, "serve", "--stdio"]),
        "legacy",
        json!([]),
    )
    .await;
    assert_eq!(seen["tools"][0]["_meta"]["ui"], chart["_meta"]["ui"]);
}

#[tokio::test]
async fn a_lock_without_its_pins_is_a_failure() {
    let server = Scripted::start(|seen| as_json(answer(seen, "2026-07-28", |_| None))).await;
    let broken = Scripted::start(|_| reply(503, &[], "")).await;
    let project = catalog(&broken.url);
    let locked = project.run(&["lock"]).await;
    assert!(
        locked.status != 0 && !project.path("interlock.lock").exists(),
        "{locked:?}"
    );

    assert_eq!(project.run(&["lock", "--offline"]).await.status, 0);
    project.edit(&broken.url, &server.url);
    let checked = project.run(&["check", "--upstream"]).await;
    assert!(
        checked.status != 0 && format!("{checked:?}").contains("upstream_unpinned"),
        "{checked:?}"
    );
}
