//! Many tools, many reloads, many calls, and a long time.

use std::time::Instant;

use crate::gateway::{self, OPERATOR, catalog, target};
use crate::load::{CONNECTIONS, Door, in_turn};
use crate::neighbours::make_pending;
use crate::upstream::INPUT;
use crate::wire::{Wire, request};
use crate::{heading, median, milliseconds};

pub async fn tools(upstream: u16) {
    let (mut gateways, mut facts) = (Vec::new(), Vec::new());
    for count in [10, 1000, 10_000] {
        let tool = |number| {
            let input = INPUT.replace("note", &format!("note_{number}"));
            format!(
                "  get_t{number}: {{ effect: read, description: Get thing {number}., input: {input}, checks: [{{ that: size(args.order) < {number}, else: Shorter. }}], run: {{ plugin: api, http: POST /echo }} }}\n"
            )
        };
        let (catalog, mut starts) = (
            catalog(upstream, &(4..count).map(tool).collect::<String>()),
            Vec::new(),
        );
        for _ in 0..5 {
            starts.push(milliseconds(gateway::serve(&catalog).await.start));
        }
        let gateway = gateway::serve(&catalog).await;
        facts.push(format!(
            "| {count} | {:.0} | {:.0}",
            median(starts),
            gateway.megabytes("VmRSS")
        ));
        gateways.push(gateway);
    }
    let targets: Vec<_> = gateways
        .iter()
        .map(|gateway| target("Interlock", Door::Mcp("echo"), &[gateway]))
        .collect();
    let figures = in_turn(&targets).await;
    heading(&["tools", "start, ms", "MB idle", "reads/s", "CPU a call, µs"]);
    facts.iter().zip(figures).for_each(|(facts, (loaded, _))| {
        println!(
            "{facts} | {:.0} | {:.0} |",
            loaded.rate, loaded.cpu_microseconds
        )
    });
}

/// Each reload replaces both plugins.
pub async fn reloads(upstream: u16) {
    let gateway = gateway::serve(&catalog(upstream, "")).await;
    let (reads, mut wire) = (
        target("Interlock", Door::Mcp("echo"), &[&gateway]),
        Wire::to(gateway.port).await,
    );
    heading(&["reloads", "MB resident"]);
    for hundreds in 1..=5 {
        let reload = async {
            for number in 0..100 {
                let changed = catalog(upstream, "")
                    .replace("' } }", &format!("', headers: {{ X-N: n{number} }} }} }}"));
                std::fs::write(gateway.folder.path().join("interlock.yaml"), changed).unwrap();
                wire.ask(&request("POST /v1/admin/reload", OPERATOR, ""))
                    .await
                    .unwrap();
                assert!(wire.first_line.contains(" 200"), "{}", wire.first_line);
                tokio::time::sleep(std::time::Duration::from_millis(30)).await;
            }
        };
        tokio::join!(reload, reads.run(CONNECTIONS, 5.0));
        println!("| {} | {:.0} |", 100 * hundreds, gateway.megabytes("VmRSS"));
    }
}

pub async fn million(upstream: u16) {
    let gated = "  gated: { <<: *write, approval: always }";
    let (full, mut made) = (gateway::serve(&catalog(upstream, gated)).await, 0);
    let writes = |gateway| target("Interlock", Door::Calls("pay_api"), &[gateway]);
    let oldest = format!("/calls?q={}", crate::load::next_order());
    while made < 1_000_000 {
        made += writes(&full).run(128, 5.0).await.calls;
    }
    let mut rates = [Vec::new(), Vec::new()];
    for _ in 0..7 {
        let empty = gateway::serve(&catalog(upstream, "")).await;
        for (gateway, rates) in [&empty, &full].into_iter().zip(&mut rates) {
            rates.push(
                target("Interlock", Door::Calls("pay_api"), &[gateway])
                    .run(CONNECTIONS, 3.0)
                    .await
                    .rate,
            );
        }
    }
    let [empty, large] = rates.map(median);
    println!(
        "Writes a second: {empty:.0} on a new ledger, {large:.0} on one of {} calls: {:.2}.\n",
        gateway::calls_in_ledger(&full),
        large / empty
    );
    make_pending(&full, 2000).await;
    heading(&["console page, with 2,000 waiting", "ms"]);
    let mut wire = Wire::to(full.port).await;
    for page in [
        "",
        "/calls",
        &oldest,
        "/calls?q=nothing",
        "/calls?q=12500",
        "/calls?subject=rare",
        "/calls?until=2020-01-01",
        "/calls?status=failed",
        "/calls?status=running",
        "/calls?tool=rare",
        "/calls?tenant=rare",
        "/calls?run=rare",
        "/calls?tenant=default&status=refused",
        "/calls?tenant=default&tool=rare",
    ] {
        let asked = Instant::now();
        let asking = request(&format!("GET /console{page}"), OPERATOR, "");
        let reply = wire.ask(&asking).await.unwrap();
        let proof = match page {
            "" => "(2000) Needs you",
            _ if page == oldest => ">pay_api<",
            _ => "Sign out",
        };
        assert!(reply.contains(proof), "{page}");
        println!(
            "| `/console{page}` | {:.1} |",
            milliseconds(asked.elapsed())
        );
    }
}

pub async fn soak(upstream: u16) {
    let gateway = gateway::serve(&catalog(upstream, "")).await;
    let [reads, writes] = [Door::Mcp("echo"), Door::Calls("pay_api")]
        .map(|door| target("Interlock", door, &[&gateway]));
    let size = |name: &str| {
        gateway
            .folder
            .path()
            .join(".interlock")
            .join(name)
            .metadata()
            .unwrap()
            .len() as f64
            / 1e6
    };
    heading(&[
        "minute",
        "reads/s",
        "writes/s",
        "MB resident",
        "largest log, MB",
        "ledger, MB",
    ]);
    for minute in 1..=30 {
        let watch = async {
            let (mut console, mut log, mut memory) = (Wire::to(gateway.port).await, 0.0, 0.0);
            for _ in 0..59 {
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                console
                    .ask(&request("GET /console", OPERATOR, ""))
                    .await
                    .unwrap();
                (log, memory) = (
                    size("ledger.db-wal").max(log),
                    gateway.megabytes("VmRSS").max(memory),
                );
            }
            (log, memory)
        };
        let (read, written, (log, memory)) = tokio::join!(
            reads.run(CONNECTIONS / 2, 60.0),
            writes.run(CONNECTIONS / 2, 60.0),
            watch
        );
        println!(
            "| {minute} | {:.0} | {:.0} | {memory:.0} | {log:.0} | {:.0} |",
            read.rate,
            written.rate,
            size("ledger.db")
        );
    }
}
