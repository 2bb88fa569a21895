//! A long time, and a large ledger. Both parts add to one file, which stays for the next run.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::gateway::{self, OPERATOR, target};
use crate::load::{CONNECTIONS, Door, Figures};
use crate::neighbours::make_pending;
use crate::process::{Process, given};
use crate::wire::{Wire, request};
use crate::{heading, milliseconds};

const CALLS: usize = 10_000_000;
/// Enough to fill the ledger in good time.
const MANY_CONNECTIONS: usize = 128;
/// Each has another new ledger.
const ROUNDS: u32 = 12;
/// Many short turns, so that the machine's drift falls on every ledger.
const TURNS: u32 = 5;
const TURN_SECONDS: f64 = 1.5;

fn ledger() -> PathBuf {
    PathBuf::from(given("BENCH_FOLDER")).join("large/ledger.db")
}

fn calls() -> usize {
    gateway::select(&ledger(), "count(*) FROM calls")
        .parse()
        .unwrap()
}

/// Its identities last a minute, since a call inside its window is never pruned.
fn catalog(upstream: u16, retention: &str) -> String {
    let more = format!(
        "  gated: {{ <<: *write, approval: always }}\nstore: {}\nretention: {retention}",
        ledger().display()
    );
    gateway::catalog(upstream, &more).replace("identity: [order]", "identity: [order], window: 1m")
}

async fn write(gateway: &Process, connections: usize, seconds: f64) -> Figures {
    let writes = target("Interlock", Door::Calls("pay_api"), &[gateway]);
    writes.run(connections, seconds).await
}

pub async fn soak(upstream: u16) {
    let gateway = gateway::serve(&catalog(upstream, "30d")).await;
    let reads = target("Interlock", Door::Mcp("echo"), &[&gateway]);
    let megabytes = |extension| {
        let file = ledger().with_extension(extension);
        file.metadata().unwrap().len() as f64 / 1e6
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
            let mut console = Wire::to(gateway.port).await;
            let (mut log, mut memory) = (0.0, 0.0);
            for _ in 0..55 {
                tokio::time::sleep(Duration::from_secs(1)).await;
                console
                    .ask(&request("GET /console", OPERATOR, ""))
                    .await
                    .unwrap();
                log = megabytes("db-wal").max(log);
                memory = gateway.megabytes("VmRSS").max(memory);
            }
            (log, memory)
        };
        let writing = write(&gateway, MANY_CONNECTIONS, 60.0);
        let (read, written, (log, memory)) = tokio::join!(reads.run(1, 60.0), writing, watch);
        println!(
            "| {minute} | {:.0} | {:.0} | {memory:.0} | {log:.0} | {:.0} |",
            read.rate,
            written.rate,
            megabytes("db")
        );
    }
}

pub async fn ten_million(upstream: u16) {
    let large = gateway::serve(&catalog(upstream, "30d")).await;
    println!("Idle, it takes {:.0} MB.", large.megabytes("VmRSS"));
    let new = gateway::serve(&gateway::catalog(upstream, "")).await;
    let first_of_new = write(&new, CONNECTIONS, 5.0).await.rate;
    let first = write(&large, CONNECTIONS, 5.0).await.rate;
    let ratio = first / first_of_new;
    println!(
        "Its first five seconds have {first:.0} writes/s, which is {ratio:.2} of a new one's."
    );
    drop(new);

    let mut made = calls();
    while made < CALLS {
        made += write(&large, MANY_CONNECTIONS, 5.0).await.calls;
    }
    compare_with_new(upstream, &large).await;
    println!();
    console(&large).await;
}

async fn compare_with_new(upstream: u16, large: &Process) {
    let calls_before = calls();
    let mut of_new = Vec::new();
    let mut kept = Vec::new();
    let mut while_pruned = Vec::new();
    let mut time_pruned = Duration::ZERO;
    for _ in 0..ROUNDS {
        let new = gateway::serve(&gateway::catalog(upstream, "")).await;
        // Its connections to the upstream are made by then, as the large one's are.
        write(&new, CONNECTIONS, 0.5).await;
        for _ in 0..TURNS {
            of_new.push(write(&new, CONNECTIONS, TURN_SECONDS).await);
            kept.push(write(large, CONNECTIONS, TURN_SECONDS).await);

            let started = Instant::now();
            gateway::reload(large, &catalog(upstream, "1m")).await;
            while_pruned.push(write(large, CONNECTIONS, TURN_SECONDS).await);
            gateway::reload(large, &catalog(upstream, "30d")).await;
            time_pruned += started.elapsed();
        }
    }
    let [of_new, kept, while_pruned] =
        [of_new, kept, while_pruned].map(|turns| Figures::of_all(&turns));
    let pruned = calls_before + kept.calls + while_pruned.calls - calls();
    assert!(pruned > 0, "nothing was pruned");
    let prune_rate = pruned as f64 / time_pruned.as_secs_f64();

    heading(&[
        "",
        "calls",
        "writes/s, new ledger",
        "this one",
        "ratio",
        "pruned/s",
    ]);
    let new = of_new.rate;
    for (name, rate, pruned) in [
        ("kept", kept.rate, 0.0),
        ("while pruned", while_pruned.rate, prune_rate),
    ] {
        let ratio = rate / new;
        println!("| {name} | {calls_before} | {new:.0} | {rate:.0} | {ratio:.2} | {pruned:.0} |");
    }
}

async fn console(gateway: &Process) {
    let oldest = "intent ->> '$.arguments.order' FROM calls WHERE tool = 'pay_api' ORDER BY seq";
    let oldest = format!("/calls?q={}", gateway::select(&ledger(), oldest));
    make_pending(gateway, 2000).await;
    let waiting = gateway::select(&ledger(), "count(*) FROM calls WHERE due_at IS NOT NULL");
    heading(&[&format!("console page, with {waiting} waiting"), "ms"]);
    let mut wire = Wire::to(gateway.port).await;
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
            "" => &format!("({waiting}) Needs you"),
            _ if page == oldest => ">pay_api<",
            _ => "Sign out",
        };
        let took = milliseconds(asked.elapsed());
        assert!(reply.contains(proof), "{page}");
        println!("| `/console{page}` | {took:.1} |");
    }
}
