//! One tenant's writes, alone and beside another tenant that is in trouble.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use interlock_json::Members;

use crate::gateway::{self, catalog, target};
use crate::load::Door;
use crate::postgres::Postgres;
use crate::process::Process;
use crate::wire::{Wire, request};
use crate::{heading, median, milliseconds};

const NOISY: &str = "Interlock-Tenant: noisy\r\n";
const RUN_LENGTH: usize = 5000;
/// Short enough that the long run stays below its limit of 10,000 calls.
const SECONDS: f64 = 2.0;
const TOOLS: &str = r#"  open: &any_write { <<: *write, run: { plugin: api, http: POST /echo } }
  after_open: { <<: *any_write, checks: [{ that: "calls.exists(c, c.tool == 'open')", else: Open first. }] }
  once: { <<: *any_write, checks: [{ that: "calls.all(c, c.args.order != args.order)", else: Once. }] }
  silent: { <<: *any_write, timeout: 1m, run: { plugin: api, http: POST /silent } }
  gated: { <<: *any_write, approval: always }
"#;

#[derive(Clone, Copy)]
enum Neighbour {
    /// It goes on calling this tool.
    LongRun(&'static str),
    HangingBackend,
    HangingWebhook,
    LongPolls,
}

pub async fn all(upstream: u16) {
    heading(&[
        "beside",
        "store",
        "p50 alone, ms",
        "beside it",
        "times",
        "the neighbour",
    ]);
    for (name, neighbour) in [
        (
            "a run whose check reads one of its calls",
            Neighbour::LongRun("after_open"),
        ),
        (
            "a run whose check reads all of its calls",
            Neighbour::LongRun("once"),
        ),
        ("a hanging backend", Neighbour::HangingBackend),
        ("a hanging webhook", Neighbour::HangingWebhook),
        ("long polls", Neighbour::LongPolls),
    ] {
        for store in ["SQLite", "PostgreSQL"] {
            let database = (store == "PostgreSQL").then(Postgres::start);
            let mut more = TOOLS.to_owned();
            if let Some(database) = &database {
                more += &format!("store: {}\n", database.url);
            }
            if matches!(neighbour, Neighbour::HangingWebhook) {
                let url = format!("http://127.0.0.1:{upstream}/silent");
                more += &format!("webhook: {{ url: '{url}', secret: sixteen-bytes-or-more }}");
            }
            let gateway = gateway::serve(&catalog(upstream, &more)).await;
            quiet_writes(&gateway).await;
            let alone = quiet_writes(&gateway).await;
            let (beside, facts) = neighbour.beside(&gateway).await;
            let times = beside / alone;
            println!("| {name} | {store} | {alone:.2} | {beside:.2} | {times:.2} | {facts} |");
            gateway.kill();
        }
    }
}

/// Their median time.
async fn quiet_writes(gateway: &Process) -> f64 {
    let writes = target("the quiet tenant", Door::Calls("pay_api"), &[gateway]);
    writes.run(1, SECONDS).await.p50
}

impl Neighbour {
    /// Also says what the neighbour did.
    async fn beside(self, gateway: &Process) -> (f64, String) {
        match self {
            Neighbour::LongRun(tool) => beside_long_run(gateway, tool).await,
            Neighbour::HangingBackend => {
                let calls = (0..700).map(|number| call("silent", number, ""));
                beside_hanging(gateway, calls.collect()).await
            }
            Neighbour::HangingWebhook => {
                let pending = make_pending(gateway, 2000).await.len();
                (
                    quiet_writes(gateway).await,
                    format!("{pending} calls are pending"),
                )
            }
            Neighbour::LongPolls => {
                let poll = |id| {
                    let route = format!("GET /v1/agents/default/calls/{id}?wait=60s");
                    request(&route, NOISY, "")
                };
                let pending = make_pending(gateway, 800).await;
                beside_hanging(gateway, pending.into_iter().map(poll).collect()).await
            }
        }
    }
}

fn call(tool: &str, number: usize, headers: &str) -> String {
    let arguments = format!(r#"{{"order":"N{number}","key":"n{number}"}}"#);
    request(
        "POST /v1/agents/default/calls",
        &format!("{NOISY}{headers}"),
        &format!(r#"{{"tool":"{tool}","arguments":{arguments}}}"#),
    )
}

async fn beside_long_run(gateway: &Process, tool: &str) -> (f64, String) {
    let mut wire = Wire::to(gateway.port).await;
    let mut timed_call = async |tool: &str, number: usize| {
        let sent = Instant::now();
        let request = call(tool, number, "Interlock-Run: long\r\n");
        let reply = wire.ask(&request).await.unwrap();
        assert!(reply.contains(r#""status":"succeeded""#), "{reply}");
        milliseconds(sent.elapsed())
    };
    let mut times = vec![timed_call("open", 0).await];
    while times.len() < RUN_LENGTH {
        times.push(timed_call(tool, times.len()).await);
    }
    let is_measured = Cell::new(false);
    let going_on = async {
        let mut number = RUN_LENGTH;
        while !is_measured.get() {
            timed_call(tool, number).await;
            number += 1;
        }
    };
    let measuring = async {
        let beside = quiet_writes(gateway).await;
        is_measured.set(true);
        beside
    };
    let (beside, ()) = tokio::join!(measuring, going_on);
    let first = median(times[..200].iter().copied());
    let last = median(times[RUN_LENGTH - 200..].iter().copied());
    let facts = format!("its own calls take {first:.2} ms at first, and {last:.2} at {RUN_LENGTH}");
    (beside, facts)
}

/// No request may be answered while the writes are timed.
async fn beside_hanging(gateway: &Process, requests: Vec<String>) -> (f64, String) {
    let mut wires = Vec::new();
    for request in &requests {
        let mut wire = Wire::to(gateway.port).await;
        wire.send(request).await.unwrap();
        wires.push(wire);
    }
    tokio::time::sleep(Duration::from_secs(2)).await;
    let beside = quiet_writes(gateway).await;
    let still_hangs = async |wire: &mut Wire| {
        let answer = tokio::time::timeout(Duration::from_millis(50), wire.receive()).await;
        assert!(answer.is_err(), "{answer:?}");
    };
    join_all(wires.iter_mut().map(still_hangs)).await;
    (beside, format!("{} requests hang", requests.len()))
}

/// Gives their ids.
pub async fn make_pending(gateway: &Process, count: usize) -> Vec<String> {
    let mut wire = Wire::to(gateway.port).await;
    let mut ids = Vec::new();
    for number in 0..count {
        let reply = wire.ask(&call("gated", number, "")).await.unwrap();
        let answer = Members::parse(reply).unwrap();
        assert_eq!(answer.string("status").unwrap(), "pending");
        ids.push(answer.string("id").unwrap().into());
    }
    ids
}
