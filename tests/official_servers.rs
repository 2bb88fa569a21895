//! The official servers answer the official TypeScript client and the Inspector alike, wrapped or not.

use serde_json::{Value, json};

use crate::support::peers::{installed, node_program, typescript_client};
use crate::support::{BINARY, Project, Ran};

/// `prepare` is a shell script that puts the project's folder in its first state.
async fn assert_same(
    project: &Project,
    prepare: &str,
    server: &[&str],
    requests: Value,
    root: Option<String>,
) -> String {
    let mut seen = Vec::new();
    for command in [server.to_vec(), [&[BINARY, "wrap", "--"], server].concat()] {
        assert_eq!(
            Ran::of(project.program("sh").args(["-ec", prepare]))
                .await
                .status,
            0
        );
        let plan =
            json!({ "server": command, "mode": "legacy", "requests": requests, "root": root });
        let mut results = typescript_client(project, plan).await;
        for result in results.iter_mut().filter_map(Value::as_object_mut) {
            result
                .get_mut("_meta")
                .and_then(Value::as_object_mut)
                .and_then(|meta| meta.remove("dev.interlock/call"));
            result.retain(|name, value| name != "_meta" || *value != json!({}));
        }
        seen.push(results);
    }
    seen[0]
        .iter()
        .zip(&seen[1])
        .for_each(|(direct, wrapped)| assert_eq!(direct, wrapped));
    json!(seen[1]).to_string()
}

fn call(name: &str, arguments: Value) -> Value {
    json!(["callTool", { "name": name, "arguments": arguments }])
}

#[tokio::test]
async fn everything() {
    let project = Project::empty();
    let requests = json!([
        ["listTools"], ["listResources"], ["listResourceTemplates"], ["listPrompts"],
        ["readResource", { "uri": "demo://resource/static/document/features.md" }],
        ["readResource", { "uri": "demo://none" }],
        ["getPrompt", { "name": "args-prompt", "arguments": { "city": "Oslo" } }],
        ["complete", { "ref": { "type": "ref/prompt", "name": "completable-prompt" }, "argument": { "name": "department", "value": "E" } }],
        ["setLoggingLevel", "error"],
        call("echo", json!({ "message": "é" })),
        call("get-annotated-message", json!({ "messageType": "error", "includeImage": true })),
        call("get-structured-content", json!({ "location": "Chicago" })),
        call("get-resource-links", json!({ "count": 2 })),
        call("trigger-long-running-operation", json!({ "duration": 0.1, "steps": 2 })),
    ]);
    let server = [&*node_program("mcp-server-everything")];
    let plain = assert_same(&project, "", &server, requests, None).await;
    assert!(
        plain.contains("Engineering") && !plain.contains(r#""name":"trigger-sampling-request""#),
        "{plain}"
    );
    let asking = json!([
        ["listTools"],
        call("get-roots-list", json!({})),
        call("trigger-sampling-request", json!({ "prompt": "Which?" })),
        call("trigger-elicitation-request", json!({})),
    ]);
    let asked = assert_same(&project, "", &server, asking, Some("file:///given".into())).await;
    assert!(
        ["file:///given", "Paris", "Ada"]
            .iter()
            .all(|part| asked.contains(part)),
        "{asked}"
    );
}

#[tokio::test]
async fn memory() {
    let project = Project::empty();
    let file = project.path("memory.jsonl");
    let project = project.with_env("MEMORY_FILE_PATH", file.to_str().unwrap());
    let requests = json!([
        ["listTools"],
        call(
            "create_entities",
            json!({ "entities": [{ "name": "Köln", "entityType": "city", "observations": ["old"] }] })
        ),
        call(
            "add_observations",
            json!({ "observations": [{ "entityName": "none", "contents": ["x"] }] })
        ),
        call("read_graph", json!({})),
    ]);
    let seen = assert_same(
        &project,
        "rm -f memory.jsonl",
        &[&node_program("mcp-server-memory")],
        requests,
        None,
    )
    .await;
    assert!(
        seen.contains(r#""name":"Köln""#) && seen.contains(r#""isError":true"#),
        "{seen}"
    );
}

#[tokio::test]
async fn git() {
    let project = Project::empty();
    let prepare = "rm -rf repo; git init -qb main repo; cd repo; echo one > a; git add a
        GIT_COMMITTER_DATE=2020-01-01T00:00Z git -c user.name=test -c user.email=test@example.com commit -qm First --date 2020-01-01T00:00Z
        echo two > a";
    let at = json!({ "repo_path": project.path("repo") });
    let requests = json!([
        ["listTools"],
        call("git_diff_unstaged", at.clone()),
        call(
            "git_add",
            json!({ "repo_path": project.path("repo"), "files": ["a"] })
        ),
        call("git_status", at.clone()),
        call("git_log", at),
    ]);
    let seen = assert_same(
        &project,
        prepare,
        &[&installed("python/bin/mcp-server-git")],
        requests,
        None,
    )
    .await;
    assert!(
        seen.contains("+two") && seen.contains("Changes to be committed"),
        "{seen}"
    );
}

#[tokio::test]
async fn filesystem_with_the_clients_roots() {
    let project = Project::empty();
    let (note, root) = (
        project.path("given/note.md"),
        format!("file://{}", project.path("given").display()).replace(' ', "%20"),
    );
    let requests = json!([
        ["listTools"],
        call("write_file", json!({ "path": note, "content": "one ✓" })),
        call("read_text_file", json!({ "path": note })),
        call(
            "write_file",
            json!({ "path": project.path("outside.md"), "content": "" })
        ),
    ]);
    let seen = assert_same(
        &project,
        "rm -rf given; mkdir given",
        &[&node_program("mcp-server-filesystem")],
        requests,
        Some(root),
    )
    .await;
    assert!(
        seen.contains("one ✓") && seen.contains("Access denied"),
        "{seen}"
    );
}

#[tokio::test]
async fn the_inspector_works_in_both_generations() {
    let project = Project::empty();
    project.run(&["init"]).await;
    let gateway = project.serve().await;
    let inspect = async |era, more: &[&str]| {
        let mut inspector = project.program(node_program("mcp-inspector"));
        inspector.env("HOME", project.path("")).args([
            "--cli",
            &format!("{}/mcp", gateway.url),
            "--format",
            "json",
            "--protocol-era",
            era,
        ]);
        let ran = Ran::of(inspector.args(more)).await;
        assert_eq!(ran.status, 0, "{ran:?}");
        ran.stdout
    };
    for era in ["legacy", "modern"] {
        assert!(
            inspect(era, &["--method", "tools/list", "--strict"])
                .await
                .contains("add_note")
        );
        let arguments = json!({ "text": era, "idempotency_key": era }).to_string();
        inspect(
            era,
            &[
                "--method",
                "tools/call",
                "--tool-name",
                "add_note",
                "--tool-args-json",
                &arguments,
            ],
        )
        .await;
    }
    assert_eq!(project.read("notes.txt"), "legacy\nmodern\n");
}
