//! Results that are over their cap.

use serde_json::{Value, json};

use crate::mcp_door::mcp_verdict;
use crate::support::peers::{filesystem_server, python_client, typescript_client};
use crate::support::{BINARY, Gateway, Project, WRITE, verdict};

fn project(text: &str) -> Project {
    let project = Project::with_catalog(&format!(
        "version: 1
plugins: {{ p: {{ command: {{}} }} }}
tools:
  write: {{ <<: {WRITE}, idempotency: {{ identity: all }}, output: {{ max_bytes: 7 }}, run: &cat {{ plugin: p, command: [cat, text] }} }}
  read: &read {{ effect: read, description: R., input: {{}}, run: *cat }}
  tail: {{ <<: *read, output: {{ max_bytes: 7, keep: tail }} }}
  whole: {{ <<: *read, output: {{ max_bytes: none }} }}
  typed: {{ <<: *read, output: {{ max_bytes: 7, schema: {{ type: object }} }} }}"
    ));
    std::fs::write(project.path("text"), text).unwrap();
    project
}

async fn join_pages(gateway: &Gateway, id: &Value, cap: usize) -> String {
    let (mut whole, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let answer = gateway
            .call(
                "default",
                "get_result",
                &json!({ "call_id": id, "offset": offset }).to_string(),
            )
            .await;
        let page = answer["result"]
            .as_str()
            .unwrap_or_else(|| panic!("{answer}"));
        assert!(page.len() <= cap && answer["page"]["offset"] == whole.len());
        whole += page;
        offset = answer["page"]["next_offset"].clone();
    }
    whole
}

#[tokio::test]
async fn the_pages_of_twenty_megabytes_join_exactly() {
    let text: String = (0..1_000_000)
        .map(|number| format!("{number:07}é€😀\"\\\r\n"))
        .collect();
    let project = project(&text);
    let gateway = project.serve().await;
    let first = gateway.call("default", "read", "{}").await;
    assert!(
        text.starts_with(first["result"].as_str().unwrap())
            && first["page"]["total_bytes"] == 20_000_000
    );
    assert!(join_pages(&gateway, &first["id"], 32 << 10).await == text);
}

#[tokio::test]
async fn a_cap_cuts_between_characters_at_either_end_also_in_a_replay() {
    let project = project("one€€ two€€!");
    let gateway = project.serve().await;
    let call = async |tool| gateway.call("default", tool, "{}").await;
    for (tool, expected) in [("write", "one€"), ("write", "one€"), ("tail", "€€!")] {
        let answer = call(tool).await;
        assert_eq!(answer["result"], expected);
        assert_eq!(join_pages(&gateway, &answer["id"], 7).await, "one€€ two€€!");
    }
    let (cut, whole) = (call("write").await, call("whole").await);
    assert_eq!(
        (verdict(&cut).as_str(), &cut["page"]),
        (
            "succeeded replayed",
            &json!({ "offset": 0, "next_offset": 6, "total_bytes": 20 })
        )
    );
    assert!(whole.get("page").is_none());
    let route = |offset| {
        format!(
            "GET /v1/agents/default/calls/{}?offset={offset}",
            cut["id"].as_str().unwrap()
        )
    };
    assert_eq!(
        gateway.send(&route(6), &[], "").await.json()["result"],
        "€ two"
    );
    for (offset, tenant, status) in [(4, "default", 400), (20, "default", 400), (6, "other", 404)] {
        assert_eq!(
            gateway
                .send(&route(offset), &[("Interlock-Tenant", tenant)], "")
                .await
                .status,
            status
        );
    }
    assert_eq!(
        project
            .json(&["calls", "show", cut["id"].as_str().unwrap()])
            .await["result"],
        "one€€ two€€!"
    );
}

#[tokio::test]
async fn neither_official_client_raises_on_a_cut_result() {
    let project = project(r#"{"text":"more than seven bytes"}"#);
    let (files, path) = (filesystem_server(), project.path("text"));
    let cases = [
        (json!([BINARY, "serve", "--stdio"]), "typed", json!({})),
        (
            json!([BINARY, "wrap", "--max-output", "7", "--", files, "."]),
            "read_text_file",
            json!({ "path": path }),
        ),
    ];
    for (server, tool, arguments) in cases {
        let python =
            python_client(&project, server.clone(), "auto", json!([[tool, arguments]])).await;
        let requests =
            json!([["listTools"], ["callTool", { "name": tool, "arguments": arguments }]]);
        let typescript = typescript_client(
            &project,
            json!({ "server": server, "mode": "legacy", "requests": requests }),
        )
        .await;
        for result in [&python["results"][0], &typescript[3]] {
            assert_eq!(
                (mcp_verdict(result).as_str(), &result["content"][0]["text"]),
                ("succeeded", &json!(r#"{"text""#))
            );
            assert!(
                result["content"][1]["text"]
                    .as_str()
                    .unwrap()
                    .contains("the offset 7 has the next page")
            );
        }
        let listed = python["tools"].to_string();
        assert!(
            listed.contains("over 7 bytes")
                && listed.contains(r#""name":"get_result""#)
                && !listed.contains("outputSchema")
        );
    }
}
