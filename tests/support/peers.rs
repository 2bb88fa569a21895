//! The official clients and servers, where `scripts/test` has put them.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::{Project, Ran, bounded};

fn installed(path: &str) -> String {
    let usual = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/peers");
    let path = std::env::var_os("INTERLOCK_PEERS").map_or_else(usual, PathBuf::from).join(path);
    assert!(path.exists(), "{} is missing: run scripts/test, which installs it", path.display());
    path.to_str().unwrap().into()
}

pub fn python() -> String {
    installed("python/bin/python")
}

pub fn script(name: &str) -> String {
    format!("{}/../../tests/peers/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn filesystem_server() -> String {
    installed("node/node_modules/.bin/mcp-server-filesystem")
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
    Ran::of(project.program(python()).args([script("client.py"), plan])).await.json()
}

/// Starts the Python SDK's server on HTTP, and gives its port.
pub async fn python_http_server(project: &Project, options: &[&str]) -> (Child, String) {
    let mut server = project
        .program(python())
        .arg(script("server.py"))
        .arg("--http")
        .args(options)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let port =
        bounded(BufReader::new(server.stdout.take().unwrap()).lines().next_line()).await.unwrap().unwrap();
    (server, port)
}
