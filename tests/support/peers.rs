//! The official clients and servers, where `scripts/test` has put them.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::{Project, Ran, bounded};

fn folder() -> PathBuf {
    let usual = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/peers");
    std::env::var_os("INTERLOCK_PEERS").map_or_else(usual, PathBuf::from)
}

pub fn installed(path: &str) -> String {
    let path = folder().join(path);
    assert!(
        path.exists(),
        "{} is missing: run scripts/test, which installs it",
        path.display()
    );
    path.to_str().unwrap().into()
}

pub fn search_path() -> String {
    format!(
        "{}:{}",
        folder().join("tools/bin").display(),
        std::env::var("PATH").unwrap()
    )
}

pub fn node_program(name: &str) -> String {
    installed(&format!("node/node_modules/.bin/{name}"))
}

pub fn gitea() -> String {
    installed("gitea/bin/gitea")
}

pub fn python() -> String {
    installed("python/bin/python")
}

pub fn script(name: &str) -> String {
    format!("{}/../../tests/peers/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn filesystem_server() -> String {
    node_program("mcp-server-filesystem")
}

/// Drives the official Python client. `server` is a URL, or a command as an array.
pub async fn python_client(project: &Project, server: Value, mode: &str, calls: Value) -> Value {
    python_client_in_run(project, server, mode, calls, None).await
}

pub async fn python_client_in_run(
    project: &Project,
    server: Value,
    mode: &str,
    calls: Value,
    run: Option<&str>,
) -> Value {
    let plan = json!({ "server": server, "mode": mode, "calls": calls, "meta": run.map(|run| json!({ "dev.interlock/run": run })) }).to_string();
    Ran::of(project.program(python()).args([script("client.py"), plan]))
        .await
        .json()
}

/// Starts the Python SDK's server on HTTP, and gives its port.
pub async fn python_http_server(project: &Project, options: &[&str]) -> (Child, String) {
    http_server(project, "server.py", options).await
}

pub async fn http_server(project: &Project, name: &str, options: &[&str]) -> (Child, String) {
    let mut server = project.program(python());
    server.arg(script(name)).arg("--http").args(options);
    first_line(server).await
}

/// Drives the official TypeScript client. The first two results are the server's name and instructions.
pub async fn typescript_client(project: &Project, plan: Value) -> Vec<Value> {
    let home = Project::empty();
    let ran = Ran::of(
        project
            .program("node")
            .arg(module(&home, "client.mjs"))
            .arg(plan.to_string()),
    )
    .await;
    ran.json().as_array().unwrap().clone()
}

/// Copies a script to `home`: a module finds its packages only from where it stands.
pub fn module(home: &Project, name: &str) -> String {
    std::os::unix::fs::symlink(installed("node/node_modules"), home.path("node_modules")).ok();
    std::fs::copy(script(name), home.path(name)).unwrap();
    home.path(name).to_str().unwrap().into()
}

pub async fn first_line(mut command: tokio::process::Command) -> (Child, String) {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let line = bounded(
        BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next_line(),
    )
    .await
    .unwrap()
    .unwrap();
    (child, line)
}
