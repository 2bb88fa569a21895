//! Interlock, with its default settings.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use crate::load::{Door, Target};
use crate::process::{Process, free_port, given};
use crate::upstream::INPUT;
use crate::wire::{Wire, request};

pub const OPERATOR: &str = "Authorization: Bearer bench\r\n";

/// Four tools, and `more`. MCP calls go to an MCP server, and those of the `calls` route to an HTTP API.
pub fn catalog(upstream: u16, more: &str) -> String {
    let keyed = INPUT
        .replace(r#"["order"]"#, r#"["order","key"]"#)
        .replace(r#""note":"#, r#""key":{"type":"string"},"note":"#);
    format!(
        "version: 1
plugins:
  server: {{ mcp: {{ url: 'http://127.0.0.1:{upstream}/mcp' }} }}
  api: {{ http: {{ base_url: 'http://127.0.0.1:{upstream}' }} }}
tools:
  echo: &read {{ effect: read, description: Repeat., input: {INPUT}, run: {{ plugin: server }} }}
  echo_api: &read_api {{ <<: *read, run: {{ plugin: api, http: POST /echo }} }}
  pay: &write {{ effect: write, description: Pay., input: {keyed}, safe_in: [loop], approval: never, idempotency: {{ key: key, identity: [order] }},
    retry: none, rate_limit: none, on_unknown: hold, rollback: irreversible, run: {{ plugin: server, tool: echo }} }}
  pay_api: {{ <<: *write, run: {{ plugin: api, http: POST /echo }} }}
{more}"
    )
}

/// As [`catalog`], where the key `agent` is needed, and each tool has a twin with a check.
pub fn catalog_for_agents(upstream: u16) -> String {
    let more = "  echo_checked: { <<: *read, checks: &check [{ that: args.cents <= 50000, else: Less. }], run: &mcp { plugin: server, tool: echo } }
  echo_checked_api: { <<: *read_api, checks: *check }
  pay_checked: { <<: *write, checks: *check, run: *mcp }
  pay_checked_api: { <<: *write, checks: *check, run: { plugin: api, http: POST /echo } }
auth: { keys: [{ name: agent, sha256: d4f0bc5a29de06b510f9aa428f1eedba926012b591fef7a518e776a7c9bd1824, tenant: acme }] }";
    catalog(upstream, more)
}

pub async fn serve(catalog: &str) -> Process {
    serve_by(Command::new(given("BENCH_INTERLOCK")), catalog).await
}

/// Its start counts until it has recorded a write.
pub async fn serve_by(mut command: Command, catalog: &str) -> Process {
    let port = free_port();
    command
        .args(["serve", "--listen", &format!("127.0.0.1:{port}")])
        .env("INTERLOCK_OPERATOR_TOKEN", "bench");
    let mut process = Process::start(&mut command, port, &[("interlock.yaml", catalog)]);
    let listening = Instant::now();
    assert!(
        Wire::to(port)
            .await
            .ask(&request("GET /readyz", "", ""))
            .await
            .unwrap()
            .contains("\"ok\"")
    );
    process.start += listening.elapsed();
    process
}

pub async fn reload(gateway: &Process, catalog: &str) {
    std::fs::write(gateway.folder.path().join("interlock.yaml"), catalog).unwrap();
    let mut wire = Wire::to(gateway.port).await;
    let asking = request("POST /v1/admin/reload", OPERATOR, "");
    wire.ask(&asking).await.unwrap();
    assert!(wire.first_line.contains(" 200"), "{}", wire.first_line);
}

pub fn target<'a>(name: &'static str, door: Door, gateways: &[&'a Process]) -> Target<'a> {
    let ports = gateways.iter().map(|gateway| gateway.port).collect();
    Target {
        name,
        door,
        ports,
        processes: gateways.into(),
        proof: r#""status":"succeeded","replayed":false"#,
    }
}

pub fn calls_in_ledger(gateway: &Process) -> usize {
    let ledger = gateway.folder.path().join(".interlock/ledger.db");
    select(&ledger, "count(*) FROM calls").parse().unwrap()
}

/// The first value that the query gives.
pub fn select(ledger: &Path, query: &str) -> String {
    let program = "import sqlite3, sys; print(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchone()[0])";
    let mut python = Command::new("python3");
    python
        .args(["-c", program])
        .arg(ledger)
        .arg(format!("SELECT {query}"));
    let printed = python.output().unwrap().stdout;
    String::from_utf8(printed).unwrap().trim().into()
}
