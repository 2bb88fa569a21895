//! The lock, `diff`, aliases, sunsets and drift.

use serde_json::{Value, json};

use crate::support::peers::{python, script};
use crate::support::{Backend, Project, outside_data, verdict};

const TOOLS: &str = "  pay: { <<: *write, idempotency: { identity: [order] }, input: { properties: { order: {}, note: {} } }, run: { plugin: web, http: POST /pay } }\n";

async fn errors(project: &Project, arguments: &[&str]) -> Vec<String> {
    let report = project.json(&[&["check"], arguments].concat()).await;
    let findings = report["findings"].as_array().unwrap().iter();
    let relevant =
        |found: &&Value| found["severity"] == "error" || found["rule"] == "upstream_change";
    findings
        .filter(relevant)
        .map(|found| format!("{} {}", found["rule"], found["tool"]).replace('"', ""))
        .collect()
}

#[tokio::test]
async fn a_breaking_change_fails_check_lock_start_and_reload_until_it_is_excused() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(TOOLS));
    assert_eq!(project.run(&["lock"]).await.status, 0);
    let (locked, gateway) = (project.read("interlock.lock"), project.serve().await);
    project.edit(", note: {}", "");
    assert_eq!(errors(&project, &[]).await, ["breaking_change pay"]);
    assert_eq!(
        (
            project.run(&["lock"]).await.status,
            project.read("interlock.lock")
        ),
        (1, locked)
    );
    assert_eq!(
        (
            project.run(&["serve", "--stdio"]).await.status,
            gateway.reload(&project).await.status
        ),
        (2, 422)
    );
    assert_eq!(
        project
            .run(&["diff", "interlock.lock", "interlock.yaml"])
            .await
            .status,
        1
    );

    assert_eq!(
        project
            .run(&[
                "lock",
                "--allow-breaking",
                "pay",
                "--reason",
                "Nobody sent it"
            ])
            .await
            .status,
        0
    );
    assert!(project.read("interlock.lock").contains("Nobody sent it"));
    assert_eq!(gateway.reload(&project).await.status, 200);
}

#[tokio::test]
async fn a_renamed_tool_keeps_its_operations_and_a_retired_one_its_replays_and_its_name() {
    let backend = Backend::start().await;
    let project = Project::with_catalog(&backend.catalog(TOOLS));
    let call = async |tool, order| {
        verdict(
            &project
                .json(&["call", tool, &json!({ "order": order }).to_string()])
                .await,
        )
    };
    project.run(&["lock"]).await;
    assert_eq!(call("pay", 1).await, "succeeded");
    project.edit("pay: {", "settle: { aliases: [pay],");
    assert_eq!(
        [call("settle", 1).await, call("pay", 1).await],
        ["succeeded replayed"; 2]
    );
    assert!(
        !project
            .run(&["--json", "tools"])
            .await
            .stdout
            .contains(r#""pay""#)
    );

    project.edit(
        "aliases:",
        "deprecated: { sunset: 2999-01-01, use: echo }, aliases:",
    );
    let warned = project.json(&["call", "pay", r#"{"order":2}"#]).await;
    assert!(
        warned["warnings"][0]
            .as_str()
            .unwrap()
            .contains("Use echo instead")
    );
    project.edit("2999", "2020");
    assert_eq!(
        [call("pay", 2).await, call("pay", 3).await],
        ["succeeded replayed", "refused tool_retired"]
    );
    assert_eq!(backend.seen().len(), 2);

    project.run(&["lock"]).await;
    project.edit("2020", "2999");
    project.edit(", note: {}", "");
    assert_eq!(
        errors(&project, &[]).await,
        ["breaking_change settle"],
        "one that is brought back must be what it was"
    );
    project.write("interlock.yaml", &backend.catalog(""));
    assert_eq!(project.run(&["lock"]).await.status, 0);
    project.write("interlock.yaml", &backend.catalog(TOOLS));
    assert_eq!(errors(&project, &[]).await, ["breaking_change pay"]);
}

async fn imported(list: &str) -> Project {
    let project = Project::empty();
    project.write("tools.json", list);
    let ran = project
        .run(&[
            "import",
            "mcp",
            "--",
            &python(),
            &script("listed_server.py"),
            "tools.json",
        ])
        .await;
    assert_eq!(
        (ran.status, project.run(&["lock"]).await.status),
        (0, 0),
        "{ran:?}"
    );
    project
}

#[tokio::test]
async fn drift_quarantines_one_tool_at_a_list_change_and_at_a_start_and_a_compatible_change_only_warns()
 {
    let list = |first: Value, second: Value| {
        let tool = |name, properties| json!({ "name": name, "annotations": { "readOnlyHint": true }, "inputSchema": { "type": "object", "properties": properties } });
        json!({ "tools": [tool("first", first), tool("second", second)] }).to_string()
    };
    let project = imported(&list(json!({ "path": {} }), json!({}))).await;
    let gateway = project.serve().await;
    assert_eq!(
        verdict(&gateway.call("default", "first", "{}").await),
        "succeeded"
    );
    // In one step, since the server may be reading it for the list that follows each call.
    project.write("next.json", &list(json!({}), json!({ "more": {} })));
    std::fs::rename(project.path("next.json"), project.path("tools.json")).unwrap();
    assert_eq!(
        verdict(&gateway.call("default", "second", "{}").await),
        "succeeded"
    );
    for gateway in [&gateway, &project.serve().await] {
        assert_eq!(
            verdict(&gateway.call("default", "first", "{}").await),
            "refused tool_quarantined"
        );
        assert_eq!(
            verdict(&gateway.call("default", "second", "{}").await),
            "succeeded"
        );
    }
    project.run(&["lock"]).await;
    assert_eq!(
        errors(&project, &["--upstream"]).await,
        ["upstream_drift first", "upstream_change second"]
    );
    project.run(&["lock", "--upstream"]).await;
    assert_eq!(errors(&project, &["--upstream"]).await, [""; 0]);
}

#[tokio::test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
async fn a_release_whose_schemas_became_empty_is_caught_by_content() {
    let read = |name| std::fs::read_to_string(outside_data(name)).unwrap();
    let project = imported(&read("catalogs/old/filesystem@2025.8.21.json")).await;
    project.write(
        "tools.json",
        &read("catalogs/broken/filesystem@2025.8.21+zod4.json"),
    );
    assert!(
        errors(&project, &["--upstream"])
            .await
            .contains(&"upstream_drift write_file".into())
    );
}

#[tokio::test]
#[ignore = "needs INTERLOCK_TEST_DATA"]
async fn diff_finds_the_real_breaks_and_none_between_a_file_and_itself() {
    let project = Project::empty();
    let [a, b, c] = [
        "old/playwright@0.0.41",
        "old/playwright@0.0.68",
        "playwright",
    ]
    .map(|name| outside_data(&format!("catalogs/{name}.json")));
    let count = async |old: &str, new: &str, what: &str| {
        let changes = project.json(&["diff", old, new]).await["changes"]
            .as_array()
            .unwrap()
            .clone();
        changes
            .iter()
            .filter(|change| {
                change["breaking"] == true && change["message"].as_str().unwrap().contains(what)
            })
            .count()
    };
    assert_eq!(
        [
            count(&a, &b, "now a write").await,
            count(&a, &b, "now required").await
        ],
        [4, 3]
    );
    assert_eq!(
        [
            count(&b, &c, "It was removed").await,
            count(&b, &c, " /ref was removed").await
        ],
        [2, 6]
    );
    for file in glob::glob(&outside_data("catalogs/**/*.json")).unwrap() {
        let file = file.unwrap().display().to_string();
        assert_eq!(
            project.json(&["diff", &file, &file]).await,
            json!({ "changes": [] })
        );
    }
}
