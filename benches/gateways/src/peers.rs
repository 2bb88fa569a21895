//! The other gateways, each in the fastest setting that we know of.

use std::process::Command;
use std::time::Duration;

use crate::load::{Door, Target};
use crate::process::{Process, free_port, given};
use crate::wire::{Wire, request};

pub fn nginx(upstream: u16) -> Process {
    let port = free_port();
    let settings = format!(
        "daemon off; worker_processes auto; pid pid; error_log stderr; events {{}}
        http {{ access_log off; keepalive_requests 100000000; client_body_temp_path a; proxy_temp_path b; fastcgi_temp_path c; uwsgi_temp_path d; scgi_temp_path e;
            upstream tool {{ server 127.0.0.1:{upstream}; keepalive 64; keepalive_requests 100000000; }}
            server {{ listen 127.0.0.1:{port} reuseport; location / {{ proxy_pass http://tool; proxy_http_version 1.1; proxy_set_header Connection ''; }} }} }}"
    );
    Process::start(
        Command::new("nginx").args(["-p", ".", "-c", "nginx.conf", "-e", "stderr"]),
        port,
        &[("nginx.conf", &settings)],
    )
}

pub fn fastmcp(upstream: u16) -> Process {
    let (port, mut command) = (free_port(), Command::new(given("BENCH_PYTHON")));
    command.args([
        "-c",
        include_str!("../peers/proxy.py"),
        &upstream.to_string(),
        &port.to_string(),
    ]);
    Process::start(
        command
            .env("FASTMCP_CHECK_FOR_UPDATES", "off")
            .env("OTEL_SDK_DISABLED", "true"),
        port,
        &[],
    )
}

pub fn proxy<'a>(name: &'static str, process: &'a Process) -> Target<'a> {
    Target {
        name,
        door: Door::Mcp("echo"),
        ports: vec![process.port],
        processes: vec![process],
        proof: r#""isError":false"#,
    }
}

/// The server, and the service that stands in for the upstream.
pub async fn restate() -> [Process; 2] {
    let ([ingress, admin, node, handlers], home) =
        ([(); 4].map(|()| free_port()), given("BENCH_NODE"));
    let service = Process::start(
        Command::new("node")
            .args([&format!("{home}/service.mjs"), &handlers.to_string()])
            .env("RESTATE_LOGGING", "ERROR"),
        handlers,
        &[],
    );
    let partitions = std::env::var("PARTITIONS").unwrap_or("1".into());
    let settings = format!(
        "disable-telemetry = true\nlog-filter = 'error'\nlisten-mode = 'tcp'\ndefault-num-partitions = {partitions}\nbind-address = '127.0.0.1:{node}'
advertised-address = 'http://127.0.0.1:{node}'\n[ingress]\nbind-address = '127.0.0.1:{ingress}'\n[admin]\nbind-address = '127.0.0.1:{admin}'"
    );
    let binary = std::fs::read_dir(format!("{home}/node_modules/@restatedev"))
        .unwrap()
        .flatten()
        .map(|package| package.path().join("bin/restate-server"))
        .find(|path| path.exists());
    let server = Process::start(
        Command::new(binary.unwrap()).args(["--config-file", "restate.toml"]),
        ingress,
        &[("restate.toml", &settings)],
    );
    let register = request(
        "POST /deployments",
        "",
        &format!(r#"{{"uri":"http://127.0.0.1:{handlers}"}}"#),
    );
    tokio::time::sleep(Duration::from_secs(3)).await;
    let registered = Wire::to(admin)
        .await
        .ask(&register)
        .await
        .unwrap()
        .to_owned();
    assert!(registered.contains("\"shop\""), "{registered}");
    tokio::time::sleep(Duration::from_secs(1)).await;
    [server, service]
}
