//! Official SDKs and real agent frameworks, on a model that cuts its calls. The scripts do the asserting.

use crate::support::peers::{python, script};
use crate::support::{BINARY, Project};

async fn run(name: &str, more: &[&str]) -> String {
    let project = Project::empty();
    project.run(&["init"]).await;
    let mut command = project.program(python());
    let running = command
        .arg(script(&format!("models/{name}")))
        .arg(BINARY)
        .args(more)
        .output();
    let output = tokio::time::timeout(std::time::Duration::from_secs(600), running)
        .await
        .unwrap()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

#[tokio::test]
async fn langchain_and_agentscope_run_cut_writes_without_the_guard_and_none_with_it() {
    let table = run("cuts.py", &["85"]).await;
    assert_eq!(
        table
            .lines()
            .filter(|row| row.ends_with("| 0 | 0 |"))
            .count(),
        16,
        "{table}"
    );
}

#[tokio::test]
async fn the_official_sdks_read_guarded_replies_and_take_our_lists_and_results() {
    run("sdks.py", &[]).await;
}

#[tokio::test]
async fn the_sdks_of_vertex_bedrock_interactions_and_ollama_read_guarded_replies() {
    run("clouds.py", &[]).await;
}

#[tokio::test]
async fn every_recipe_of_the_docs_runs() {
    let printed = run(
        "recipes.py",
        &[concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../docs/recipes.md"
        )],
    )
    .await;
    assert_eq!(
        printed
            .lines()
            .filter(|line| line.starts_with("ran: "))
            .count(),
        6,
        "{printed}"
    );
}
