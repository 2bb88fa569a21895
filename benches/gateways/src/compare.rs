//! Interlock beside the others.

use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Instant;

use crate::gateway::{self, catalog, target};
use crate::load::{Door, Target, in_turn};
use crate::process::{Process, free_port, given};
use crate::wire::{Wire, request};
use crate::{heading, median, milliseconds, peers, postgres, upstream};

/// The first target is nginx.
async fn table(name: &str, targets: &[Target<'_>]) {
    let memory = |target: &Target| target.processes[0].megabytes("VmRSS");
    let idle: Vec<_> = targets.iter().map(memory).collect();
    let figures = in_turn(targets).await;
    let rates = targets
        .iter()
        .zip(&figures)
        .map(|(target, (loaded, _))| (target.name, loaded.rate));
    crate::chart::draw(name, &Vec::from_iter(rates));
    heading(&[
        "",
        "calls/s",
        "of nginx's",
        "p99, ms",
        "p50 alone, ms",
        "of nginx's",
        "CPU a call, µs",
        "MB idle",
        "MB after",
    ]);
    for ((target, (loaded, alone)), idle) in targets.iter().zip(&figures).zip(idle) {
        let (rate, p50) = (
            loaded.rate / figures[0].0.rate,
            alone.p50 / figures[0].1.p50,
        );
        println!(
            "| {} | {:.0} | {rate:.3} | {:.1} | {:.3} | {p50:.2} | {:.0} | {idle:.0} | {:.0} |",
            target.name,
            loaded.rate,
            loaded.p99,
            alone.p50,
            loaded.cpu_microseconds,
            memory(target)
        );
    }
}

fn upstream_calls() -> usize {
    upstream::CALLS.load(Ordering::Relaxed) as usize
}

/// Shows that the ledger was on, and that no call was sent twice.
async fn assert_recorded(target: &Target<'_>) {
    let count = || {
        (
            gateway::calls_in_ledger(target.processes[0]),
            upstream_calls(),
        )
    };
    let ((recorded, sent), made) = (
        count(),
        target.run(crate::load::CONNECTIONS, 1.0).await.calls,
    );
    assert_eq!(count(), (recorded + made, sent + made));
}

pub async fn reads(upstream: u16) {
    let (nginx, fastmcp, ours) = (
        peers::nginx(upstream),
        peers::fastmcp(upstream),
        gateway::serve(&catalog(upstream, "")).await,
    );
    let guarded = gateway::serve(&gateway::catalog_for_agents(upstream)).await;
    let targets = [
        peers::proxy("nginx", &nginx),
        target("Interlock, MCP", Door::Mcp("echo"), &[&ours]),
        target(
            "Interlock, MCP, as an agent",
            Door::Mcp("echo_checked"),
            &[&guarded],
        ),
        target("Interlock, `calls`", Door::Calls("echo_api"), &[&ours]),
        target(
            "Interlock, `calls`, as an agent",
            Door::Calls("echo_checked_api"),
            &[&guarded],
        ),
        peers::proxy("FastMCP", &fastmcp),
    ];
    table("reads", &targets).await;
    assert_recorded(&targets[1]).await;
}

pub async fn writes(upstream: u16) {
    let (nginx, [restate, service], ours) = (
        peers::nginx(upstream),
        peers::restate().await,
        gateway::serve(&catalog(upstream, "")).await,
    );
    let guarded = gateway::serve(&gateway::catalog_for_agents(upstream)).await;
    let targets = [
        peers::proxy("nginx", &nginx),
        target("Interlock, MCP", Door::Mcp("pay"), &[&ours]),
        target(
            "Interlock, MCP, as an agent",
            Door::Mcp("pay_checked"),
            &[&guarded],
        ),
        target("Interlock, `calls`", Door::Calls("pay_api"), &[&ours]),
        target(
            "Interlock, `calls`, as an agent",
            Door::Calls("pay_checked_api"),
            &[&guarded],
        ),
        Target {
            name: "Restate",
            door: Door::Restate,
            ports: vec![restate.port],
            processes: vec![&restate],
            proof: "12500",
        },
    ];
    table("writes", &targets).await;
    assert_recorded(&targets[1]).await;
    drop(service);
}

pub async fn postgres(upstream: u16) {
    let (nginx, database) = (peers::nginx(upstream), postgres::Postgres::start());
    let catalog = catalog(upstream, &format!("store: {}", database.url));
    let (one, two) = (
        gateway::serve(&catalog).await,
        gateway::serve(&catalog).await,
    );
    table(
        "postgres",
        &[
            peers::proxy("nginx", &nginx),
            target("reads, one gateway", Door::Mcp("echo"), &[&one]),
            target("writes, one gateway, MCP", Door::Mcp("pay"), &[&one]),
            target(
                "writes, one gateway, `calls`",
                Door::Calls("pay_api"),
                &[&one],
            ),
            target("writes, two gateways, MCP", Door::Mcp("pay"), &[&one, &two]),
            target(
                "writes, two gateways, `calls`",
                Door::Calls("pay_api"),
                &[&one, &two],
            ),
        ],
    )
    .await;
}

/// This build beside the binary that `BENCH_OTHER` names, such as the last release.
pub async fn other_build(upstream: u16) {
    let catalog = catalog(upstream, "");
    let other = gateway::serve_by(Command::new(given("BENCH_OTHER")), &catalog).await;
    let ours = gateway::serve(&catalog).await;
    heading(&[
        "",
        "calls/s, other",
        "this",
        "p50 alone, ms, other",
        "this",
        "CPU a call, µs, other",
        "this",
    ]);
    for (name, door) in [
        ("reads, MCP", Door::Mcp("echo")),
        ("reads, `calls`", Door::Calls("echo_api")),
        ("writes, MCP", Door::Mcp("pay")),
        ("writes, `calls`", Door::Calls("pay_api")),
    ] {
        let targets = [&other, &ours].map(|gateway| target(name, door, &[gateway]));
        // Many short turns, in both orders, since the machine's own speed drifts by more than builds differ.
        let mut rounds = [Vec::new(), Vec::new()];
        for round in 0..16 {
            for which in [round % 2, 1 - round % 2] {
                let loaded = targets[which].run(crate::load::CONNECTIONS, 0.4).await;
                let alone = targets[which].run(1, 0.15).await;
                rounds[which].push([loaded.rate, alone.p50, loaded.cpu_microseconds]);
            }
        }
        let of =
            |which: usize, figure: usize| median(rounds[which].iter().map(|round| round[figure]));
        println!(
            "| {name} | {:.0} | {:.0} | {:.3} | {:.3} | {:.0} | {:.0} |",
            of(0, 0),
            of(1, 0),
            of(0, 1),
            of(1, 1),
            of(0, 2),
            of(1, 2),
        );
    }
}

pub async fn guard(upstream: u16) {
    let (port, mut command) = (free_port(), Command::new(given("BENCH_INTERLOCK")));
    let guard = Process::start(
        command.args([
            "guard",
            &format!("http://127.0.0.1:{upstream}"),
            "--listen",
            &format!("127.0.0.1:{port}"),
        ]),
        port,
        &[],
    );
    heading(&[
        "prompt",
        "first text, direct, ms",
        "guarded, ms",
        "added, ms",
    ]);
    for kilobytes in [1, 100] {
        let body = format!(
            r#"{{"stream":true,"max_tokens":99,"messages":[{{"role":"user","content":"{}"}}]}}"#,
            "word ".repeat(200 * kilobytes)
        );
        let (request, mut times) = (
            request("POST /chat/completions", "", &body),
            [Vec::new(), Vec::new()],
        );
        let mut wires = [Wire::to(upstream).await, Wire::to(guard.port).await];
        for turn in 0..1000 {
            let (wire, sent) = (&mut wires[turn % 2], Instant::now());
            wire.send(&request).await.unwrap();
            while !wire.read_line().await.unwrap().contains("First") {}
            times[turn % 2].push(milliseconds(sent.elapsed()));
            while wire.read_line().await.unwrap() != "0\r\n" {}
        }
        let [direct, guarded] = times.map(median);
        println!(
            "| {kilobytes} kB | {direct:.3} | {guarded:.3} | {:.3} |",
            guarded - direct
        );
    }
}

/// One tool under `perf record`, which leaves its data in the benchmark's folder.
pub async fn profile(upstream: u16, tool: &'static str) {
    let catalog = if tool.contains("checked") {
        gateway::catalog_for_agents(upstream)
    } else {
        catalog(upstream, "")
    };
    let ours = gateway::serve(&catalog).await;
    let target = target(
        tool,
        if tool.ends_with("_api") {
            Door::Calls(tool)
        } else {
            Door::Mcp(tool)
        },
        &[&ours],
    );
    for connections in [1, crate::load::CONNECTIONS] {
        let crate::load::Figures {
            rate,
            p50,
            cpu_microseconds,
            ..
        } = target.run(connections, 3.0).await;
        println!(
            "{connections} at once: {rate:.0} a second, p50 {p50:.3} ms, {cpu_microseconds:.0} µs of CPU a call"
        );
    }
    let (data, id) = (
        format!("{}/{tool}.data", given("BENCH_FOLDER")),
        ours.id().to_string(),
    );
    let mut perf = Command::new("perf")
        .args([
            "record", "--quiet", "-g", "-o", &data, "-p", &id, "sleep", "3",
        ])
        .spawn()
        .unwrap();
    target.run(crate::load::CONNECTIONS, 3.0).await;
    perf.wait().unwrap();
}
